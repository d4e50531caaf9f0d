//! The top three of every group, on a page and as a workbook.

use askama::Template;
use axum::{
    extract::{Path, Query, State},
    http::header,
    response::IntoResponse,
};
use rust_xlsxwriter::{Format, Workbook, XlsxError};
use serde::Deserialize;

use super::{
    page::{Page, Pager, View, render},
    words::{self, Named},
};
use crate::{
    engine::{Board, BoardPeriod, Winner},
    error::Error,
    interfaces::http::App,
};

/// A workbook is made in memory. So many are the winners among about two million players.
const MAX_DOWNLOADED: usize = 200_000;
const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

#[derive(Deserialize)]
pub struct Threshold {
    /// Empty for none.
    #[serde(default = "one")]
    min_points: String,
}

/// As in the documented export.
fn one() -> String {
    "1".to_owned()
}

impl Threshold {
    fn points(&self) -> Result<Option<f64>, Error> {
        let given = Some(self.min_points.trim()).filter(|text| !text.is_empty());
        let parse = |text: &str| text.parse().ok().filter(|points: &f64| points.is_finite());
        given.map(|text| parse(text).ok_or_else(|| Error::parameter("min_points", "must be a number"))).transpose()
    }
}

#[derive(Template)]
#[template(path = "winners.html")]
struct WinnersPage<'a> {
    board: Board,
    period: BoardPeriod,
    state: &'static str,
    min_points: &'a str,
    winners: Vec<Winner>,
    pager: Pager,
}

impl WinnersPage<'_> {
    fn by_group(&self) -> impl Iterator<Item = &[Winner]> {
        self.winners.chunk_by(|one, next| one.group_id == next.group_id)
    }
}

pub async fn list(
    State(app): State<App>,
    Path(board): Path<String>,
    Query(view): Query<View>,
    Query(least): Query<Threshold>,
) -> Page {
    let (board, period, mut winners) = app.engine.winners(&board, &view.period, least.points()?, view.rows()).await?;
    let min_points = least.min_points.trim();
    let pager = view.of(period.label()).pager(&mut winners, &[("min_points", min_points)]);
    let state = words::state(&board.status(period.bounds.clone()), app.engine.clock.now());
    Ok(render(&WinnersPage { board, period, state, min_points, winners, pager }))
}

/// Not CSV, from which a spreadsheet rounds long ids and guesses at the encoding.
pub async fn download(
    State(app): State<App>,
    Path(board): Path<String>,
    Query(view): Query<View>,
    Query(least): Query<Threshold>,
) -> Page {
    let rows = 0..MAX_DOWNLOADED as i64 + 1;
    let (board, period, winners) = app.engine.winners(&board, &view.period, least.points()?, rows).await?;
    if winners.len() > MAX_DOWNLOADED {
        let cause =
            format!("there are over {MAX_DOWNLOADED} winners; `weekboard export --max-rank 3` lists any number");
        return Err(Error::TooLarge(cause).into());
    }
    let version = board.is_final(period.label()).then(|| words::results_version(&period));
    let state = version.map_or_else(|| "not-final".to_owned(), |version| format!("final-v{version}"));
    let name = format!("attachment; filename=\"{}-{}-winners-{state}.xlsx\"", board.name, period.label());
    let written = tokio::task::spawn_blocking(move || workbook(&board, &period, version, &winners)).await;
    let bytes = written.ok().and_then(Result::ok).ok_or(Error::Panicked("writing the workbook"))?;
    Ok(([(header::CONTENT_TYPE, XLSX), (header::CONTENT_DISPOSITION, &name)], bytes).into_response())
}

/// Every row says which results it is from, so that it still does when it is pasted elsewhere.
fn workbook(
    board: &Board,
    period: &BoardPeriod,
    version: Option<i32>,
    winners: &[Winner],
) -> Result<Vec<u8>, XlsxError> {
    let mut workbook = Workbook::new();
    let (sheet, bold) = (workbook.add_worksheet(), Format::new().set_bold());
    let mut columns = vec!["group_id", "league", "rank", "user_id", "name", "points"];
    columns.extend(period.segment_by().map(|_| "segment"));
    let origin = columns.len() as u16;
    columns.extend(["board", "period", "results_version"]);
    sheet.write_row_with_format(0, 0, columns, &bold)?.set_freeze_panes(1, 0)?;
    sheet.set_column_range_width(3, 4, 36)?.set_column_range_width(origin, origin + 2, 16)?;
    for (row, Winner { group_id, league, segment, rank, user_id, name, points }) in (1..).zip(winners) {
        sheet.write(row, 0, *group_id)?.write(row, 1, league.as_deref())?.write(row, 2, *rank as f64)?;
        sheet.write_string(row, 3, user_id)?.write(row, 4, name.as_deref())?.write(row, 5, *points)?;
        sheet.write(row, 6, segment.as_deref())?.write_row(row, origin, [&board.name, period.label()])?;
        match version {
            Some(version) => sheet.write(row, origin + 2, version)?,
            None => sheet.write(row, origin + 2, "not final")?,
        };
    }
    workbook.save_to_buffer()
}
