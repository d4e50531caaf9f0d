//! Standings as files, the same over HTTP and on the command line.

use std::borrow::Cow;

use futures_util::{Stream, StreamExt};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{
    engine::{Columns, Standing, Standings},
    error::Result,
};

const ROWS_PER_CHUNK: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Ndjson,
    /// One array.
    Json,
    Csv,
}

pub fn header(Columns { has_leagues, has_segments, has_lines }: Columns) -> Vec<&'static str> {
    let mut names = vec!["board", "period", "group_id", "rank", "user_id", "points"];
    names.extend(["league", "outcome"].into_iter().filter(|_| has_leagues));
    names.extend(has_segments.then_some("segment"));
    names.extend(["promote_points", "stay_points"].into_iter().filter(|_| has_lines));
    names
}

/// There is always a first chunk, and it is an error if the query failed to start.
pub fn encode(Standings { columns, rows }: Standings, format: Format) -> impl Stream<Item = Result<Vec<u8>>> {
    async_stream::try_stream! {
        let mut chunk = Vec::new();
        if format == Format::Csv {
            write_csv(&mut chunk, [header(columns)]);
        }
        let mut separator = b'[';
        for await rows in rows.ready_chunks(ROWS_PER_CHUNK) {
            let rows = rows.into_iter().collect::<Result<Vec<_>>>()?;
            match format {
                Format::Csv => write_csv(&mut chunk, rows.iter().map(|row| cells(row, spreadsheet_text))),
                Format::Json => rows.iter().for_each(|row| {
                    chunk.push(std::mem::replace(&mut separator, b','));
                    serde_json::to_writer(&mut chunk, row).expect("a standing is valid JSON");
                }),
                Format::Ndjson => rows.iter().for_each(|row| {
                    serde_json::to_writer(&mut chunk, row).expect("a standing is valid JSON");
                    chunk.push(b'\n');
                }),
            }
            yield std::mem::take(&mut chunk);
        }
        if format == Format::Json {
            chunk.extend(if separator == b'[' { "[]" } else { "]" }.as_bytes());
        }
        yield chunk;
    }
}

/// A row's values in the order of [`header`], with users' text passed through `text`.
pub fn cells(row: &Standing, text: fn(&str) -> Cow<'_, str>) -> Vec<String> {
    let Standing {
        board,
        period,
        group_id,
        rank,
        user_id,
        points,
        league,
        outcome,
        segment,
        promote_points,
        stay_points,
    } = row;
    let mut cells = vec![
        text(board).into(),
        period.clone(),
        group_id.to_string(),
        rank.to_string(),
        text(user_id).into(),
        points.to_string(),
    ];
    cells.extend(
        [league, outcome, segment].into_iter().flatten().map(|cell| text(cell.as_deref().unwrap_or_default()).into()),
    );
    let lines = [promote_points, stay_points].into_iter().flatten();
    cells.extend(lines.map(|line| line.map(|points| points.to_string()).unwrap_or_default()));
    cells
}

/// Keeps a spreadsheet from running text as a formula. Text that starts with an apostrophe gets
/// one too, so that removing one always gives the original back.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@', '\'']) { format!("'{text}").into() } else { text.into() }
}

pub fn write_csv<R: IntoIterator<Item: AsRef<str>>>(out: &mut Vec<u8>, records: impl IntoIterator<Item = R>) {
    // Semicolons must be quoted too: where they separate cells, one could start a formula. The writer quotes
    // whatever holds its comment character.
    let mut writer = csv::WriterBuilder::new().comment(Some(b';')).from_writer(out);
    for record in records {
        let cells: Vec<_> = record.into_iter().collect();
        writer.write_record(cells.iter().map(AsRef::<str>::as_ref)).expect("records are of one length");
    }
}
