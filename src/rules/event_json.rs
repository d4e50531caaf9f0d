//! Batches of events written as JSON.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{Fault, event::Event, mapping::Mapping};

pub const MAX_EVENTS: usize = 10_000;

#[derive(Debug)]
pub enum BatchError {
    Syntax(String),
    TooMany,
    Invalid(Vec<Fault>),
}

/// Splits a body that is one value, an array of them, or values one after another (NDJSON).
pub fn split_batch(body: &[u8]) -> Result<Vec<&RawValue>, BatchError> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let values: Vec<&RawValue> = match body.trim_ascii_start().first() {
        None => return Err(BatchError::Syntax("it is empty".to_owned())),
        Some(b'[') => serde_json::from_slice(body).map(|Elements(values)| values),
        Some(_) => serde_json::Deserializer::from_slice(body).into_iter().take(MAX_EVENTS + 1).collect(),
    }
    .map_err(|error| BatchError::Syntax(error.to_string()))?;
    if values.len() > MAX_EVENTS { Err(BatchError::TooMany) } else { Ok(values) }
}

pub fn parse_batch(body: &[u8], now: DateTime<Utc>) -> Result<Vec<Event>, BatchError> {
    let values = split_batch(body)?;
    let (mut events, mut faults) = (Vec::with_capacity(values.len()), Vec::new());
    for (index, value) in values.into_iter().enumerate() {
        match Mapping::default().event(value, Some(now), now) {
            Ok(event) => events.push(event),
            Err(found) => faults.extend(found.into_iter().map(|fault| fault.at(index))),
        }
    }
    if faults.is_empty() { Ok(events) } else { Err(BatchError::Invalid(faults)) }
}

/// An array's elements, up to one more than a request may hold.
struct Elements<'a>(Vec<&'a RawValue>);

impl<'de> Deserialize<'de> for Elements<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Elements(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Elements<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut seq: A) -> Result<Self, A::Error> {
        while self.0.len() <= MAX_EVENTS {
            match seq.next_element()? {
                Some(element) => self.0.push(element),
                None => return Ok(self),
            }
        }
        while seq.next_element::<IgnoredAny>()?.is_some() {}
        Ok(self)
    }
}
