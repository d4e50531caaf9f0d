//! Tells what form a source has, and makes events of its rows, whichever form they came in.

use std::io::{Cursor, Read};

use anyhow::{anyhow, bail};
use chrono::{DateTime, Utc};
use indicatif::ProgressBar;

use super::{cells, columns::Columns, scale::Scale, source::Source};
use crate::rules::{
    Fault,
    event::{Draft, Event, Field},
    event_json::Mapping,
    zone::Zone,
};

const SNIFFED_BYTES: u64 = 64 << 10;
/// Stands for the id of a row that has none, until one is derived.
const NO_ID: &str = "-";

/// How rows become events.
pub struct Reading {
    pub mapping: Mapping,
    /// The values that every row gets.
    pub fixed: Vec<(Field, String)>,
    pub scale: Option<Scale>,
    /// Where the array is in a JSON document.
    pub records: Option<String>,
    pub zone: Option<Zone>,
    /// For rows without a time: the label of their period, and the time that they get.
    pub undated: Option<(String, DateTime<Utc>)>,
    /// Whether each row is its user's total.
    pub is_totals: bool,
    pub now: DateTime<Utc>,
    pub pruned_before: Option<DateTime<Utc>>,
}

pub struct Row {
    pub event: Event,
    /// By field: whether the row has it,
    given: [bool; 6],
    /// and whether it has a place for it.
    expected: [bool; 6],
}

impl Row {
    pub fn has(&self, field: Field) -> bool {
        self.given[field as usize]
    }

    pub fn expects(&self, field: Field) -> bool {
        self.expected[field as usize]
    }
}

pub(super) type Sink<'a> = &'a mut dyn FnMut(Row) -> anyhow::Result<()>;

impl Reading {
    /// Passes every row to `sink`, or stops at the first bad one. Returns the columns it passed over.
    pub fn read(&self, source: &Source, progress: &ProgressBar, sink: Sink<'_>) -> anyhow::Result<Vec<String>> {
        let (mut text, mut start) = (source.text(progress)?, Vec::new());
        text.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start)?;
        let text = Cursor::new(&start).chain(text);
        let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
        match (marks.next(), marks.next()) {
            (None, _) => bail!("it is empty"),
            _ if start.starts_with(b"PK\x03\x04") => bail!("it is a workbook or an archive; save the sheet as CSV"),
            _ if start.starts_with(b"\x1f\x8b") => {
                bail!("it is compressed; unpack it, or give it a name that ends in .gz")
            }
            _ if self.records.is_some() => self.read_array(text, sink),
            (Some(b'['), Some(b'{' | b']')) => self.read_array(text, sink),
            (Some(b'{'), _) => self.read_objects(source, text, sink),
            _ => {
                let columns = Columns::find(&start, &self.mapping)?;
                self.read_table(source, text, &columns, sink)?;
                Ok(columns.unused().map(str::to_owned).collect())
            }
        }
    }

    /// `has_column` says which fields the row has a place for, even if that is empty.
    pub(super) fn finish(&self, mut draft: Draft<'_>, has_column: impl Fn(Field) -> bool) -> anyhow::Result<Row> {
        let expected = Field::ALL.map(|field| has_column(field) || draft.get(field).is_some());
        for field in [Field::EventId, Field::UserId, Field::Kind, Field::OccurredAt, Field::Metadata] {
            match draft.get(field) {
                Some(text) if cells::is_missing(text) && field == Field::UserId => {
                    bail!(field.fault(format!("is required, and {text:?} stands for a missing value")))
                }
                Some(text) if cells::is_missing(text) => drop(draft.take(field)),
                Some(text) if field != Field::OccurredAt => {
                    cells::check_name(text).map_err(|cause| field.fault(cause))?
                }
                _ => {}
            }
        }
        // A dated file's footer stops it already, by having no time.
        if let Some(user_id) = draft.get(Field::UserId).filter(|user_id| cells::is_footer(user_id))
            && draft.get(Field::OccurredAt).is_none()
        {
            bail!(Field::UserId.fault(format!("{user_id:?} looks like the sum of the rows above; remove that row")))
        }
        self.fixed.iter().for_each(|(field, value)| draft.set(*field, value.clone()));
        let given = Field::ALL.map(|field| draft.get(field).is_some());
        if draft.get(Field::EventId).is_none() {
            draft.set(Field::EventId, NO_ID);
        }
        if let Some(scaled) = self.amount(draft.get(Field::Amount)).map_err(|cause| Field::Amount.fault(cause))? {
            draft.set(Field::Amount, scaled);
        }
        let time =
            self.time(draft.take(Field::OccurredAt).as_deref()).map_err(|cause| Field::OccurredAt.fault(cause))?;
        let has_fraction = draft.get(Field::Amount).is_some_and(|amount| amount.contains(['.', ',']));
        let event = draft.finish(Some(time), self.now).map_err(|faults| {
            let needs_scale = has_fraction && faults.iter().any(|fault| fault.field == Field::Amount.name());
            anyhow!("{}{}", Fault::join(&faults), if needs_scale { "; --scale 1000 makes 3.68 into 3680" } else { "" })
        })?;
        Ok(Row { event, given, expected })
    }

    /// The scaled amount, if there is a scale.
    fn amount(&self, written: Option<&str>) -> Result<Option<String>, String> {
        match written {
            None if self.scale.is_some() || self.is_totals => Err("is required with --scale or --totals".to_owned()),
            _ => self.scale.zip(written).map(|(scale, amount)| scale.apply(amount)).transpose(),
        }
    }

    fn time(&self, written: Option<&str>) -> Result<DateTime<Utc>, String> {
        match (written, &self.mapping.time_format, &self.undated) {
            (Some(text), Some(format), _) => format.read(text, self.zone),
            (Some(text), None, _) => cells::time(text, self.zone),
            (None, _, Some((_, time))) => Ok(*time),
            (None, _, None) => {
                Err("is missing; name its column with --map occurred_at=COLUMN, or give undated totals a --period"
                    .to_owned())
            }
        }
    }
}
