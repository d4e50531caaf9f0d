//! Rows of CSV and TSV.

use std::io::Read;

use anyhow::{Context, anyhow, ensure};
use csv::StringRecord;

use super::{
    cells,
    columns::{self, Columns},
    rows::{Reading, Row, Sink},
    source::{MAX_ROW_BYTES, Source},
};
use crate::rules::event::{Draft, Field};

impl Reading {
    pub(super) fn read_table(
        &self,
        source: &Source,
        text: impl Read,
        columns: &Columns,
        sink: Sink<'_>,
    ) -> anyhow::Result<()> {
        let mut reader = columns::reader(columns.delimiter).from_reader(text.take(MAX_ROW_BYTES));
        for _ in 0..columns.skip {
            reader.read_byte_record(&mut csv::ByteRecord::new())?;
        }
        let (mut record, mut first_width) = (StringRecord::new(), None);
        let unreadable = |error: csv::Error| match error.kind() {
            csv::ErrorKind::Utf8 { .. } => anyhow!("the text is not UTF-8; save the file as CSV UTF-8"),
            _ => error.into(),
        };
        loop {
            let offset = reader.position().byte();
            let line = || source.line_at(offset);
            reader.get_mut().set_limit(MAX_ROW_BYTES);
            let found = reader.read_record(&mut record);
            ensure!(
                reader.get_ref().limit() > 0 && !self.swallows_a_row(&record, columns),
                "{}: a quote opens a cell that takes in the rows after it; close the quote, or double it",
                line()
            );
            if !found.map_err(unreadable).with_context(line)? {
                return Ok(());
            }
            if record.iter().any(|cell| !cell.trim().is_empty()) && !columns.is_header(&record) {
                check_width(&record, *first_width.get_or_insert(record.len()), columns).with_context(line)?;
                sink(self.table_row(&record, columns).with_context(line)?)?;
            }
        }
    }

    /// A cell may have several lines, but one that is a valid row has been swallowed by a stray quote.
    fn swallows_a_row(&self, record: &StringRecord, columns: &Columns) -> bool {
        record.iter().flat_map(|cell| cell.split(['\r', '\n']).skip(1)).any(|line| {
            let row: StringRecord = line.split(char::from(columns.delimiter)).take(columns.width()).collect();
            row.len() > 1 && self.table_row(&row, columns).is_ok()
        })
    }

    fn table_row(&self, record: &StringRecord, columns: &Columns) -> anyhow::Result<Row> {
        let mut draft = Draft::default();
        for (field, place) in Field::ALL.into_iter().filter_map(|field| Some((field, columns.place(field)?))) {
            let cell = record.get(place).or((field == Field::Metadata).then_some(""));
            let cell = cell.ok_or_else(|| field.fault("is missing, because the row ends early"))?.trim();
            let text = match field {
                _ if cell.is_empty() => continue,
                Field::EventId | Field::UserId | Field::Kind => Ok(cells::unguarded(cell).into()),
                // Where cells end in semicolons, the decimal mark is usually a comma.
                Field::Amount if self.scale.is_some() && columns.delimiter == b';' && cells::is_thousands(cell) => {
                    Err(format!("{cell:?} could be thousands or a fraction; save amounts without separators"))
                }
                Field::Amount if self.scale.is_some() => cells::fraction(cell),
                Field::Amount => cells::amount(cell),
                Field::OccurredAt | Field::Metadata => Ok(cell.into()),
            };
            draft.set(field, text.map_err(|cause| field.fault(cause))?);
        }
        self.finish(draft, |field| columns.place(field).is_some())
    }
}

/// Some tools end every row with a delimiter, so an empty cell too many is in order if the first row has it too. Otherwise
/// a delimiter inside a value has moved the later cells on.
fn check_width(record: &StringRecord, first_width: usize, columns: &Columns) -> anyhow::Result<()> {
    let after_amount = columns.place(Field::Amount).and_then(|place| record.get(place + 1));
    let is_split = after_amount.is_some_and(|cell| !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit()));
    let is_padding = record.len() == first_width
        && !is_split
        && record.iter().skip(columns.width()).all(|cell| cell.trim().is_empty());
    ensure!(
        record.len() <= columns.width() || is_padding,
        "it has {} cells, and the header has {}; is a quote missing?",
        record.len(),
        columns.width()
    );
    Ok(())
}
