//! Reads a source, row by row, as CSV, TSV, JSON or NDJSON.

use std::{
    fmt,
    io::{BufRead, Cursor, Read},
};

use anyhow::{Context, anyhow, bail, ensure};
use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use csv::StringRecord;
use serde::{
    Deserializer,
    de::{self, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    cells,
    columns::{self, Columns},
};
use crate::rules::{
    Fault,
    event::{Draft, Event, Field},
    event_json::Mapping,
};

const SNIFFED_BYTES: u64 = 64 << 10;
/// Stands for the id of a row that has none, until one is derived.
const NO_ID: &str = "-";

/// How rows become events.
pub struct Reading {
    pub mapping: Mapping,
    pub zone: Option<Tz>,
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
    pub fn read(&self, mut text: impl BufRead, sink: Sink<'_>) -> anyhow::Result<Vec<String>> {
        let mut start = Vec::new();
        text.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start)?;
        let text = Cursor::new(&start).chain(text);
        let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
        match (marks.next(), marks.next()) {
            (None, _) => bail!("it is empty"),
            (Some(b'['), Some(b'{' | b']')) => self.read_array(text, sink)?,
            (Some(b'{'), _) => self.read_objects(text, sink)?,
            _ => {
                let columns = Columns::find(&start, &self.mapping)?;
                self.read_table(text, &columns, sink)?;
                return Ok(columns.unused().map(str::to_owned).collect());
            }
        }
        Ok(Vec::new())
    }

    fn read_table(&self, text: impl Read, columns: &Columns, sink: Sink<'_>) -> anyhow::Result<()> {
        let mut reader = columns::reader(columns.delimiter).from_reader(text);
        for _ in 0..columns.skip {
            reader.read_byte_record(&mut csv::ByteRecord::new())?;
        }
        let mut record = StringRecord::new();
        let line = |position: Option<&csv::Position>| format!("line {}", position.map_or(0, csv::Position::line));
        let unreadable = |error: csv::Error| match error.kind() {
            csv::ErrorKind::Utf8 { pos, .. } => {
                anyhow!("{}: the text is not UTF-8; save the file as CSV UTF-8", line(pos.as_ref()))
            }
            _ => error.into(),
        };
        while reader.read_record(&mut record).map_err(unreadable)? {
            if record.iter().any(|cell| !cell.trim().is_empty()) && !columns.is_header(&record) {
                sink(self.table_row(&record, columns).with_context(|| line(record.position()))?)?;
            }
        }
        Ok(())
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

    fn read_objects(&self, text: impl Read, sink: Sink<'_>) -> anyhow::Result<()> {
        for (index, json) in serde_json::Deserializer::from_reader(text).into_iter::<Box<RawValue>>().enumerate() {
            sink(self.json_row(&json.context("not valid JSON")?, index)?)?;
        }
        Ok(())
    }

    fn read_array(&self, text: impl Read, sink: Sink<'_>) -> anyhow::Result<()> {
        let (mut index, mut failure) = (0, None);
        let each = EachElement(|json: &RawValue| {
            failure = self.json_row(json, index).and_then(&mut *sink).err();
            index += 1;
            failure.is_none()
        });
        let mut json = serde_json::Deserializer::from_reader(text);
        let parsed = json.deserialize_seq(each).and_then(|()| json.end());
        failure.map_or(parsed.context("not valid JSON"), Err)
    }

    fn json_row(&self, json: &RawValue, index: usize) -> anyhow::Result<Row> {
        let (draft, faults) = self.mapping.draft(json);
        let row = if faults.is_empty() { self.finish(draft) } else { Err(all_of(&faults)) };
        row.with_context(|| format!("record {}", index + 1))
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
