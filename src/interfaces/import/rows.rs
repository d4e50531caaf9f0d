//! Makes events of a source's rows, whichever form they came in.

use anyhow::{anyhow, bail};
use chrono::{DateTime, Utc};
use indicatif::ProgressBar;

use super::{
    amounts::Amounts,
    cells,
    source::{Form, Layout, Source},
};
use crate::rules::{
    Fault,
    event::{Draft, Event, Field},
    mapping::{Mapping, Rename},
    zone::Zone,
};

/// Stands for the id of a row that has none, until one is derived.
const NO_ID: &str = "-";

/// How rows become events.
pub struct Reading {
    pub mapping: Mapping,
    /// The values that every row gets.
    pub fixed: Vec<Rename>,
    pub layout: Layout,
    pub amounts: Amounts,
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
        match source.read(&self.layout, progress)? {
            (Form::Objects, text) => self.read_objects(source, text, sink),
            (Form::Document, text) => self.read_document(text, sink),
            (Form::Table(start), text) => self.read_table(source, &start, text, sink),
        }
    }

    /// `keys` are for the metadata, with their JSON. `has_column` says which fields the row has a place for, even if
    /// that is empty.
    pub(super) fn finish<'a>(
        &'a self,
        mut draft: Draft<'_>,
        mut keys: Vec<(&'a str, String)>,
        has_column: impl Fn(Field) -> bool,
    ) -> anyhow::Result<Row> {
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
        for Rename { field, key, source: value } in &self.fixed {
            match key {
                Some(key) => keys.push((key, serde_json::Value::from(&**value).to_string())),
                None => draft.set(*field, value.clone()),
            }
        }
        draft.add_to_metadata(keys);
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
            let cure = |fault: &Fault| match Field::named(&fault.field) {
                Ok(Field::Amount) if has_fraction => "; --scale 1000 makes 3.68 into 3680, and --round into 4",
                Ok(Field::Metadata) => "; --map metadata= leaves it out, and --map metadata.KEY=COLUMN fills one key",
                _ => "",
            };
            anyhow!("{}{}", Fault::join(&faults), String::from_iter(faults.iter().map(cure)))
        })?;
        Ok(Row { event, given, expected })
    }

    /// The amount made whole, if the flags say how.
    fn amount(&self, written: Option<&str>) -> Result<Option<String>, String> {
        match written {
            None if self.amounts.scale.is_some() || self.is_totals => {
                Err("is required with --scale or --totals".to_owned())
            }
            Some(amount) if self.amounts.takes_fractions() => self.amounts.whole(amount).map(Some),
            _ => Ok(None),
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

/// Extra columns and members are passed over, but not one that seems to hold a field which would otherwise
/// get its default: a misspelt `amount` must never count as 1.
pub fn refuse_lookalikes(unused: &[String], mapping: &Mapping, has: impl Fn(Field) -> bool) -> anyhow::Result<()> {
    for field in [Field::Amount, Field::Kind, Field::EventId, Field::OccurredAt] {
        // Nested objects are full of types and ids that are not the event's.
        let looks_inside = matches!(field, Field::Amount | Field::OccurredAt);
        let resembles = |path: &&String| {
            field.resembles(path)
                || looks_inside && path.rsplit_once('.').is_some_and(|(_, name)| field.resembles(name))
        };
        if !has(field)
            && mapping.source(field).is_none()
            && let Some(column) = unused.iter().find(resembles)
        {
            let field = field.name();
            bail!(
                "there is no {field:?}, but there is {column:?}; say --map '{field}={column}' to use it, or --map {field}= not to"
            );
        }
    }
    Ok(())
}
