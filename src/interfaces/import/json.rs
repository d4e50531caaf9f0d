//! Records of JSON, read as a stream: values one after another, or those at some path of a document.

use std::{
    cell::Cell,
    fmt,
    io::{self, BufReader, Read},
};

use anyhow::{Context, ensure};
use serde::{
    Deserializer,
    de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::source::{MAX_ROW_BYTES, Source};
use crate::rules::text::excerpt;

const TOO_LARGE: &str = "one record takes over 4 MiB; if the events are a list inside it, name that with --records";

/// Passes on what `parse` makes of each value.
pub fn read_objects<T>(
    source: &Source,
    text: impl Read,
    mut parse: impl FnMut(&RawValue) -> anyhow::Result<T>,
    mut sink: impl FnMut(T) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let left = &Cell::new(MAX_ROW_BYTES);
    let mut objects = serde_json::Deserializer::from_reader(BufReader::new(Rationed { text, left })).into_iter();
    while let (offset, Some(json)) = (objects.byte_offset() as u64, objects.next()) {
        ensure!(left.replace(MAX_ROW_BYTES) > 0, "{}: {TOO_LARGE}", source.line_at(offset));
        let json: Box<RawValue> = json.context("not valid JSON")?;
        sink(parse(&json).with_context(|| source.line_at(offset))?)?;
    }
    ensure!(left.get() > 0, "it has over 4 MiB of blank space in one stretch");
    Ok(())
}

/// The same for the elements of the array at `path`, or for the values of the object there, with their keys.
pub fn read_document<T>(
    text: impl Read,
    path: &str,
    mut parse: impl FnMut(&RawValue, Option<&str>) -> anyhow::Result<T>,
    mut sink: impl FnMut(T) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (mut index, mut failure) = (0, None);
    let each = &mut |json: &RawValue, key: Option<&str>| {
        index += 1;
        let name = || key.map_or_else(|| format!("record {index}"), |key| format!("the record {:?}", excerpt(key)));
        failure = parse(json, key).with_context(name).and_then(&mut sink).err();
        failure.is_none()
    };
    let left = &Cell::new(MAX_ROW_BYTES);
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(Rationed { text, left }));
    let records = Records { path: path.trim_start_matches('.'), each, left };
    let found = records.deserialize(&mut json).and_then(|found| json.end().map(|()| found));
    failure.map_or(Ok(()), Err)?;
    ensure!(left.get() > 0, "record {}: {TOO_LARGE}", index + 1);
    ensure!(found.context("not valid JSON of that shape")?, "--records: the document has no {path:?}");
    Ok(())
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

/// Visits the records at a path without holding them, until `each` returns false. Gives whether the path is there.
struct Records<'a> {
    path: &'a str,
    each: &'a mut dyn FnMut(&RawValue, Option<&str>) -> bool,
    left: &'a Cell<u64>,
}

impl Records<'_> {
    /// What is left to find inside the member or element with this name, if the path leads through it.
    fn inside(&mut self, name: &str) -> Option<Records<'_>> {
        let rest = self.path.strip_prefix(name);
        let path = rest.and_then(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') });
        // What is passed over is not kept, and so may have any size.
        self.left.set(if path.is_some() { MAX_ROW_BYTES } else { u64::MAX });
        Some(Records { path: path?, each: &mut *self.each, left: self.left })
    }

    fn take<E: de::Error>(&mut self, record: &RawValue, key: Option<&str>) -> Result<(), E> {
        self.left.set(MAX_ROW_BYTES);
        if (self.each)(record, key) { Ok(()) } else { Err(E::custom("stopped")) }
    }
}

impl<'de> DeserializeSeed<'de> for Records<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<bool, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Records<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() {
            f.write_str("an array or object of records")
        } else {
            write!(f, "an object with {:?}", self.path)
        }
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<bool, A::Error> {
        let mut found = self.path.is_empty();
        while let Some(name) = members.next_key::<String>()? {
            if self.path.is_empty() {
                self.take(&members.next_value::<Box<RawValue>>()?, Some(&name))?;
            } else if let Some(inside) = self.inside(&name) {
                found |= members.next_value_seed(inside)?;
            } else {
                members.next_value::<IgnoredAny>()?;
            }
            self.left.set(MAX_ROW_BYTES);
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<bool, A::Error> {
        if self.path.is_empty() {
            while let Some(element) = elements.next_element::<Box<RawValue>>()? {
                self.take(&element, None)?;
            }
            return Ok(true);
        }
        let mut found = false;
        for index in 0_u64.. {
            let next = match self.inside(&index.to_string()) {
                Some(inside) => elements.next_element_seed(inside)?,
                None => elements.next_element::<IgnoredAny>()?.map(|_| false),
            };
            let Some(is_there) = next else { break };
            found |= is_there;
        }
        Ok(found)
    }
}
