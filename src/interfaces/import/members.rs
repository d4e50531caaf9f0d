//! Events from JSON records: which member holds which field.

use std::{collections::BTreeSet, io::Read};

use anyhow::{bail, ensure};
use serde_json::{Value, value::RawValue};

use super::{
    json,
    rows::{Reading, Row, Sink, refuse_lookalikes},
    source::Source,
};
use crate::rules::{Fault, event::Field, mapping::Record};

/// The most members that are named as passed over.
const MAX_UNUSED: usize = 50;

/// What the records of one file have had so far.
#[derive(Default)]
struct Seen {
    records: u64,
    unused: BTreeSet<String>,
    keys: BTreeSet<String>,
}

impl Reading {
    /// Returns the members that it passed over.
    pub(super) fn read_objects(&self, source: &Source, text: impl Read, sink: Sink<'_>) -> anyhow::Result<Vec<String>> {
        let mut seen = Seen::default();
        let parse = |json: &RawValue| {
            let row = self.json_row(json, None, &mut seen);
            match (row.is_err() && seen.records == 1).then(|| self.wrapped_records(json)).flatten() {
                Some(cure) => bail!("it is one object with records inside; say {cure} to read them"),
                None => row,
            }
        };
        json::read_objects(source, text, parse, sink)?;
        self.conclude(seen)
    }

    pub(super) fn read_document(&self, text: impl Read, sink: Sink<'_>) -> anyhow::Result<Vec<String>> {
        let (mut seen, path) = (Seen::default(), self.layout.records.as_deref().unwrap_or_default());
        json::read_document(text, path, |json, key| self.json_row(json, key, &mut seen), sink)?;
        self.conclude(seen)
    }

    /// One record may lack a key of the metadata, but a path that leads nowhere in all of them is misspelt.
    fn conclude(&self, seen: Seen) -> anyhow::Result<Vec<String>> {
        for (key, path) in self.mapping.keys() {
            ensure!(seen.records == 0 || seen.keys.contains(key), "metadata.{key}: no record has {path:?}");
        }
        Ok(seen.unused.into_iter().collect())
    }

    fn json_row(&self, json: &RawValue, key: Option<&str>, seen: &mut Seen) -> anyhow::Result<Row> {
        seen.records += 1;
        let key = key.map(serde_json::value::to_raw_value).transpose()?;
        let record = Record::new(json, key.as_deref())?;
        let (mut draft, faults) = self.mapping.draft(&record);
        // Without renames, an unknown member is a fault anyway.
        if !self.mapping.renames.is_empty() {
            let mut unused =
                paths(&serde_json::from_str(json.get()).unwrap_or_default(), "", &|value| !value.is_object());
            unused.retain(|path| !self.uses(path));
            refuse_lookalikes(&unused, &self.mapping, |field| draft.get(field).is_some())?;
            seen.unused.extend(unused.into_iter().take(MAX_UNUSED.saturating_sub(seen.unused.len())));
        }
        ensure!(
            key.is_none() || draft.get(Field::UserId).is_some() || self.mapping.source(Field::UserId).is_some(),
            "it has no user_id; --map 'user_id=$key' takes each record's key for its user"
        );
        if let Some(fault) = faults.first() {
            let cure = match Field::named(&fault.field) {
                Err(_) => "; --map FIELD=MEMBER reads records of another shape",
                Ok(Field::OccurredAt) => "; --time-format reads numbers",
                Ok(_) => "",
            };
            bail!("{}{cure}", Fault::join(&faults))
        }
        // A JSON number has no thousands, whatever the text around it has.
        if let Some(text) = draft.get(Field::Amount).filter(|_| self.layout.thousands.is_some())
            && record.find(self.mapping.name_of(Field::Amount)).is_ok_and(|json| json.is_some_and(is_text))
        {
            draft.set(Field::Amount, self.amounts.in_cell(text, b',').map_err(|cause| Field::Amount.fault(cause))?);
        }
        let keys = self.mapping.key_values(&record)?;
        seen.keys.extend(keys.iter().map(|(key, _)| (*key).to_owned()));
        self.finish(draft, keys, |_| false)
    }

    fn uses(&self, path: &str) -> bool {
        let is_within = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let fields = Field::ALL.into_iter().map(|field| self.mapping.name_of(field));
        let mut sources = fields.chain(self.mapping.keys().map(|(_, source)| source));
        sources.any(|source| is_within(path, source) || is_within(source, path))
    }

    /// The flags for an object that is no event, and has a list of objects or an object of them.
    fn wrapped_records(&self, json: &RawValue) -> Option<String> {
        let has_user = self.mapping.draft(&Record::new(json, None).ok()?).0.get(Field::UserId).is_some();
        let document: Value = serde_json::from_str(json.get()).ok().filter(|_| !has_user)?;
        let is_list = |value: &Value| value.get(0).is_some_and(Value::is_object);
        let is_record = |value: &Value| value.as_object().is_some_and(|record| !record.values().all(Value::is_object));
        let is_keyed =
            |value: &Value| value.as_object().is_some_and(|all| !all.is_empty() && all.values().all(is_record));
        let list = paths(&document, "", &is_list).into_iter().next().map(|path| format!("--records '{path}'"));
        let keyed =
            || paths(&document, "", &is_keyed).into_iter().chain(is_keyed(&document).then(|| ".".to_owned())).next();
        list.or_else(|| Some(format!("--records '{}' --map 'user_id=$key'", keyed()?)))
    }
}

fn is_text(json: &RawValue) -> bool {
    json.get().starts_with('"')
}

/// The dotted paths to the outermost members that are wanted.
fn paths(value: &Value, prefix: &str, is_wanted: &impl Fn(&Value) -> bool) -> Vec<String> {
    let inner = |(name, member): (&String, &Value)| match is_wanted(member) {
        true => vec![format!("{prefix}{name}")],
        false => paths(member, &format!("{prefix}{name}."), is_wanted),
    };
    value.as_object().into_iter().flatten().flat_map(inner).collect()
}
