//! Reads a source, row by row, as CSV, TSV, JSON or NDJSON.

use std::{
    fmt,
    io::{Cursor, Read},
};

use anyhow::{Context, anyhow, bail, ensure};
use chrono::{DateTime, Utc};
use csv::StringRecord;
use indicatif::ProgressBar;
use serde::{
    Deserializer,
    de::{self, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    cells,
    columns::{self, Columns},
    source::Source,
};
use crate::rules::{
    Fault,
    event::{Draft, Event, Field},
    event_json::Mapping,
    zone::Zone,
};

const SNIFFED_BYTES: u64 = 64 << 10;
/// Keeps a quote that is never closed from reading the rest of a file into memory.
const MAX_ROW_BYTES: u64 = 4 << 20;
/// Stands for the id of a row that has none, until one is derived.
const NO_ID: &str = "-";

/// How rows become events.
pub struct Reading {
    pub mapping: Mapping,
    pub zone: Option<Zone>,
    /// For rows without a time: the label of their period, and the time that they get.
    pub undated: Option<(String, DateTime<Utc>)>,
    pub now: DateTime<Utc>,
}

pub struct Row {
    pub event: Event,
    pub has_id: bool,
    pub has_time: bool,
    pub has_amount: bool,
}

type Sink<'a> = &'a mut dyn FnMut(Row) -> anyhow::Result<()>;

impl Reading {
    /// Passes every row to `sink`, or stops at the first bad one. Returns the columns it passed over.
    pub fn read(&self, source: &Source, progress: &ProgressBar, sink: Sink<'_>) -> anyhow::Result<Vec<String>> {
        let (mut text, mut start) = (source.text(progress)?, Vec::new());
        text.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start)?;
        let text = Cursor::new(&start).chain(text);
        let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
        match (marks.next(), marks.next()) {
            (None, _) => bail!("it is empty"),
            (Some(b'['), Some(b'{' | b']')) => self.read_array(text, sink)?,
            (Some(b'{'), _) => self.read_objects(source, text, sink)?,
            _ if start.starts_with(b"PK\x03\x04") => bail!("it is a workbook or an archive; save the sheet as CSV"),
            _ => {
                let columns = Columns::find(&start, &self.mapping)?;
                self.read_table(source, text, &columns, sink)?;
                return Ok(columns.unused().map(str::to_owned).collect());
            }
        }
        Ok(Vec::new())
    }

    fn read_table(&self, source: &Source, text: impl Read, columns: &Columns, sink: Sink<'_>) -> anyhow::Result<()> {
        let mut reader = columns::reader(columns.delimiter).from_reader(text.take(MAX_ROW_BYTES));
        for _ in 0..columns.skip {
            reader.read_byte_record(&mut csv::ByteRecord::new())?;
        }
        let mut record = StringRecord::new();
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
        let overflows = record.iter().skip(columns.width()).any(|cell| !cell.trim().is_empty());
        ensure!(
            !overflows,
            "it has {} cells, and the header has {}; is a quote missing?",
            record.len(),
            columns.width()
        );
        let mut draft = Draft::default();
        for (field, place) in Field::ALL.into_iter().filter_map(|field| Some((field, columns.place(field)?))) {
            let cell = record.get(place).or((field == Field::Metadata).then_some(""));
            let cell = cell.ok_or_else(|| field.fault("is missing, because the row ends early"))?.trim();
            let text = match field {
                _ if cell.is_empty() => continue,
                Field::EventId | Field::UserId => cells::id(cell),
                Field::Amount => cells::amount(cell),
                Field::Kind | Field::OccurredAt | Field::Metadata => Ok(cell.into()),
            };
            draft.set(field, text.map_err(|cause| field.fault(cause))?);
        }
        self.finish(draft)
    }

    fn read_objects(&self, source: &Source, text: impl Read, sink: Sink<'_>) -> anyhow::Result<()> {
        let mut objects = serde_json::Deserializer::from_reader(text).into_iter::<Box<RawValue>>();
        while let (offset, Some(json)) = (objects.byte_offset() as u64, objects.next()) {
            sink(self.json_row(&json.context("not valid JSON")?).with_context(|| source.line_at(offset))?)?;
        }
        Ok(())
    }

    fn read_array(&self, text: impl Read, sink: Sink<'_>) -> anyhow::Result<()> {
        let (mut index, mut failure) = (0, None);
        let each = EachElement(|json: &RawValue| {
            index += 1;
            failure = self.json_row(json).with_context(|| format!("record {index}")).and_then(&mut *sink).err();
            failure.is_none()
        });
        let mut json = serde_json::Deserializer::from_reader(text);
        let parsed = json.deserialize_seq(each).and_then(|()| json.end());
        failure.map_or(parsed.context("not valid JSON"), Err)
    }

    fn json_row(&self, json: &RawValue) -> anyhow::Result<Row> {
        let (draft, faults) = self.mapping.draft(json);
        if faults.is_empty() { self.finish(draft) } else { Err(all_of(&faults)) }
    }

    fn finish(&self, mut draft: Draft<'_>) -> anyhow::Result<Row> {
        let (has_id, has_amount) = (draft.get(Field::EventId).is_some(), draft.get(Field::Amount).is_some());
        if !has_id {
            draft.set(Field::EventId, NO_ID);
        }
        let written = draft.take(Field::OccurredAt);
        let time = match (&written, &self.undated) {
            (Some(text), _) => cells::time(text, self.zone),
            (None, Some((_, time))) => Ok(*time),
            (None, None) => {
                Err("is missing; name its column with --map occurred_at=COLUMN, or give undated totals a --period"
                    .to_owned())
            }
        };
        let time = time.map_err(|cause| Field::OccurredAt.fault(cause))?;
        let event = draft.finish(Some(time), self.now).map_err(|faults| all_of(&faults))?;
        Ok(Row { event, has_id, has_time: written.is_some(), has_amount })
    }
}

fn all_of(faults: &[Fault]) -> anyhow::Error {
    anyhow!(Fault::join(faults))
}

/// Visits an array without holding it, until the callback returns false.
struct EachElement<F>(F);

impl<'de, F: FnMut(&RawValue) -> bool> Visitor<'de> for EachElement<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of events")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        while let Some(element) = elements.next_element::<Box<RawValue>>()? {
            if !(self.0)(&element) {
                return Err(de::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}
