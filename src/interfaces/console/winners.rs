//! The top three of every group, on a page and as a workbook.

use askama::Template;
use axum::{
    extract::{Path, Query, State},
    http::header,
    response::IntoResponse,
};
use rust_xlsxwriter::{Format, Workbook, XlsxError};

use super::{
    page::{Page, Pager, View, render},
    words,
};
use crate::{
    engine::{Board, BoardPeriod, Winner},
    error::Error,
    interfaces::http::App,
    rules::Number,
};

/// A workbook is made in memory. So many are the winners among about two million players.
const MAX_DOWNLOADED: usize = 200_000;
const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

#[derive(Template)]
#[template(path = "winners.html")]
struct WinnersPage {
    board: Board,
    period: BoardPeriod,
    state: &'static str,
    winners: Vec<Winner>,
    pager: Pager,
}

impl WinnersPage {
    fn points(&self, winner: &Winner) -> Number {
        Number(winner.points)
    }
}

pub async fn list(State(app): State<App>, Path(board): Path<String>, Query(view): Query<View>) -> Page {
    let (board, period) = app.engine.period(&board, &view.period).await?;
    let mut winners = app.engine.winners(&board, &period, view.rows()).await?;
    let pager = view.pager(&mut winners, "", period.label());
    let state = words::state(&board.status(period.bounds.clone()), app.engine.clock.now());
    Ok(render(&WinnersPage { board, period, state, winners, pager }))
}

/// Not CSV, from which a spreadsheet rounds long ids and guesses at the encoding.
pub async fn download(State(app): State<App>, Path(board): Path<String>, Query(view): Query<View>) -> Page {
    let (board, period) = app.engine.period(&board, &view.period).await?;
    let winners = app.engine.winners(&board, &period, 0..MAX_DOWNLOADED as i64 + 1).await?;
    if winners.len() > MAX_DOWNLOADED {
        let cause =
            format!("there are over {MAX_DOWNLOADED} winners; `weekboard export --max-rank 3` lists any number");
        return Err(Error::TooLarge(cause).into());
    }
    let has_segments = period.segment_by().is_some();
    let written = tokio::task::spawn_blocking(move || workbook(&winners, has_segments)).await;
    let bytes = written.ok().and_then(Result::ok).ok_or(Error::Panicked("writing the workbook"))?;
    let state = if board.is_final(period.label()) { "final" } else { "not-final" };
    let name = format!("attachment; filename=\"{}-{}-winners-{state}.xlsx\"", board.name, period.label());
    Ok(([(header::CONTENT_TYPE, XLSX), (header::CONTENT_DISPOSITION, &name)], bytes).into_response())
}

fn workbook(winners: &[Winner], has_segments: bool) -> Result<Vec<u8>, XlsxError> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    let columns = ["group_id", "league", "rank", "user_id", "name", "points"]
        .into_iter()
        .chain(has_segments.then_some("segment"));
    sheet.write_row_with_format(0, 0, columns, &Format::new().set_bold())?;
    sheet.set_column_range_width(3, 4, 36)?.set_freeze_panes(1, 0)?;
    for (row, Winner { group_id, league, segment, rank, user_id, name, points }) in (1..).zip(winners) {
        sheet.write(row, 0, *group_id)?.write(row, 1, league.as_deref())?.write(row, 2, *rank as f64)?;
        sheet.write_string(row, 3, user_id)?.write(row, 4, name.as_deref())?.write(row, 5, *points)?;
        sheet.write(row, 6, segment.as_deref())?;
    }
    workbook.save_to_buffer()
}
