//! Rows of JSON: objects one after another, or an array of them anywhere in a document.

use std::{
    cell::Cell,
    collections::BTreeSet,
    fmt,
    io::{self, BufReader, Read},
};

use anyhow::{Context, bail, ensure};
use serde::{
    Deserializer,
    de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use super::{
    columns::refuse_lookalikes,
    rows::{Reading, Row, Sink},
    source::{MAX_ROW_BYTES, Source},
};
use crate::rules::{Fault, event::Field};

/// The most members that are named as passed over.
const MAX_UNUSED: usize = 50;
const TOO_LARGE: &str = "one record takes over 4 MiB; if the events are a list inside it, name that with --records";

impl Reading {
    pub(super) fn read_objects(&self, source: &Source, text: impl Read, sink: Sink<'_>) -> anyhow::Result<Vec<String>> {
        let (left, mut unused) = (&Cell::new(MAX_ROW_BYTES), BTreeSet::new());
        let mut objects = serde_json::Deserializer::from_reader(BufReader::new(Rationed { text, left })).into_iter();
        while let (offset, Some(json)) = (objects.byte_offset() as u64, objects.next()) {
            ensure!(left.replace(MAX_ROW_BYTES) > 0, "{}: {TOO_LARGE}", source.line_at(offset));
            let json: Box<RawValue> = json.context("not valid JSON")?;
            let row = self.json_row(&json, &mut unused);
            if row.is_err()
                && offset == 0
                && let Some(path) = self.wrapped_records(&json)
            {
                bail!("it is one object with a list inside; say --records '{path}' to read that list");
            }
            sink(row.with_context(|| source.line_at(offset))?)?;
        }
        ensure!(left.get() > 0, "it has over 4 MiB of blank space in one stretch");
        Ok(unused.into_iter().collect())
    }

    pub(super) fn read_array(&self, text: impl Read, sink: Sink<'_>) -> anyhow::Result<Vec<String>> {
        let (mut index, mut failure, mut unused) = (0, None, BTreeSet::new());
        let each = &mut |json: &RawValue| {
            index += 1;
            failure =
                self.json_row(json, &mut unused).with_context(|| format!("record {index}")).and_then(&mut *sink).err();
            failure.is_none()
        };
        let (left, path) = (&Cell::new(MAX_ROW_BYTES), self.records.as_deref().unwrap_or_default());
        let mut json = serde_json::Deserializer::from_reader(BufReader::new(Rationed { text, left }));
        let found = Records { path, each, left }.deserialize(&mut json).and_then(|found| json.end().map(|()| found));
        failure.map_or(Ok(()), Err)?;
        ensure!(left.get() > 0, "record {}: {TOO_LARGE}", index + 1);
        ensure!(found.context("not valid JSON of that shape")?, "--records: the document has no {path:?}");
        Ok(unused.into_iter().collect())
    }

    fn json_row(&self, json: &RawValue, all_unused: &mut BTreeSet<String>) -> anyhow::Result<Row> {
        let (draft, faults) = self.mapping.draft(json);
        // Without renames, an unknown member is a fault anyway.
        if !self.mapping.renames.is_empty() {
            let mut unused = paths(&serde_json::from_str(json.get()).unwrap_or_default(), "", &|_| true);
            unused.retain(|path| !self.uses(path));
            refuse_lookalikes(&Vec::from_iter(unused.iter().map(String::as_str)), &self.mapping, |field| {
                draft.get(field).is_some()
            })?;
            all_unused.extend(unused.into_iter().take(MAX_UNUSED.saturating_sub(all_unused.len())));
        }
        let cure = match faults.iter().map(|fault| Field::named(&fault.field)).next() {
            None => return self.finish(draft, |_| false),
            Some(Err(_)) => "; --map FIELD=MEMBER reads records of another shape",
            Some(Ok(Field::OccurredAt)) => "; --time-format reads numbers",
            Some(Ok(_)) => "",
        };
        bail!("{}{cure}", Fault::join(&faults))
    }

    fn uses(&self, path: &str) -> bool {
        let mut sources = Field::ALL.into_iter().map(|field| self.mapping.source(field).unwrap_or(field.name()));
        sources.any(|source| path.strip_prefix(source).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
    }

    /// Where an object that is no event has a list of objects.
    fn wrapped_records(&self, json: &RawValue) -> Option<String> {
        let has_user = self.mapping.draft(json).0.get(Field::UserId).is_some();
        let is_list = |value: &Value| value.get(0).is_some_and(Value::is_object);
        paths(&serde_json::from_str(json.get()).ok().filter(|_| !has_user)?, "", &is_list).into_iter().next()
    }
}

/// The dotted paths to the wanted values among all that are not objects.
fn paths(value: &Value, prefix: &str, is_wanted: &impl Fn(&Value) -> bool) -> Vec<String> {
    let inner = |(name, member): (&String, &Value)| match member {
        Value::Object(_) => paths(member, &format!("{prefix}{name}."), is_wanted),
        _ => Vec::from_iter(is_wanted(member).then(|| format!("{prefix}{name}"))),
    };
    value.as_object().into_iter().flatten().flat_map(inner).collect()
}

/// Seems to end once `left` is used up, so that no one value can fill the memory.
struct Rationed<'a, R> {
    text: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.text.by_ref().take(self.left.get()).read(buffer);
        read.inspect(|read| self.left.update(|left| left - *read as u64))
    }
}

/// Visits the array at a path without holding it, until `each` returns false. Gives whether the path is there.
struct Records<'a> {
    path: &'a str,
    each: &'a mut dyn FnMut(&RawValue) -> bool,
    left: &'a Cell<u64>,
}

impl<'de> DeserializeSeed<'de> for Records<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<bool, D::Error> {
        if self.path.is_empty() { json.deserialize_seq(self) } else { json.deserialize_map(self) }
    }
}

impl<'de> Visitor<'de> for Records<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() {
            f.write_str("an array of events")
        } else {
            write!(f, "an object with {:?}", self.path)
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<bool, A::Error> {
        let mut found = false;
        while let Some(name) = members.next_key::<String>()? {
            let rest = self.path.strip_prefix(&name);
            if let Some(path) = rest.and_then(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') })
            {
                found |= members.next_value_seed(Records { path, each: &mut *self.each, left: self.left })?;
            } else {
                // What is passed over is not kept, and so may have any size.
                self.left.set(u64::MAX);
                members.next_value::<IgnoredAny>()?;
            }
            self.left.set(MAX_ROW_BYTES);
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<bool, A::Error> {
        while let Some(element) = elements.next_element::<Box<RawValue>>()? {
            self.left.set(MAX_ROW_BYTES);
            if !(self.each)(&element) {
                return Err(de::Error::custom("stopped"));
            }
        }
        Ok(true)
    }
}
