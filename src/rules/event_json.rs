//! Events written as JSON. Values are read from their source text, so that ids keep every digit.

use std::{borrow::Cow, fmt, str::FromStr};

use chrono::{DateTime, Utc};
use serde::{
    Deserialize, Deserializer,
    de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    Fault,
    event::{Draft, Event, Field},
    text::excerpt,
    time_format::TimeFormat,
    zone::Zone,
};

pub const MAX_EVENTS: usize = 10_000;
const MAX_MEMBERS: usize = 1_000;
/// No valid event has more faults than it has fields, so this only cuts a list of unknown ones.
const MAX_FAULTS_PER_EVENT: usize = Field::ALL.len();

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

/// One `field=source` pair. An empty source means that the input has no such field.
#[derive(Debug, Clone)]
pub struct Rename {
    pub field: Field,
    pub source: String,
}

impl FromStr for Rename {
    type Err = String;

    fn from_str(pair: &str) -> Result<Self, String> {
        let (field, source) = pair.split_once('=').ok_or("expected field=source, like user_id=player")?;
        let field = Field::named(field.trim()).map_err(|cause| format!("{field:?} {cause}"))?;
        Ok(Self { field, source: source.trim().to_owned() })
    }
}

/// Where an event's fields are in input that was written for something else.
#[derive(Debug, Clone, Default)]
pub struct Mapping {
    pub renames: Vec<Rename>,
    /// In place of RFC 3339.
    pub time_format: Option<TimeFormat>,
}

impl Mapping {
    pub fn source(&self, field: Field) -> Option<&str> {
        self.renames.iter().rfind(|rename| rename.field == field).map(|rename| rename.source.as_str())
    }

    pub fn event(
        &self,
        json: &RawValue,
        default_time: Option<DateTime<Utc>>,
        now: DateTime<Utc>,
    ) -> Result<Event, Vec<Fault>> {
        let (mut draft, mut faults) = self.draft(json);
        if let Some(format) = &self.time_format
            && let Some(text) = draft.take(Field::OccurredAt)
        {
            match format.read(&text, Some(Zone::UTC)) {
                Ok(time) => draft.set(Field::OccurredAt, time.to_rfc3339()),
                Err(cause) => faults.push(Field::OccurredAt.fault(cause)),
            }
        }
        match draft.finish(default_time, now) {
            Ok(event) if faults.is_empty() => return Ok(event),
            Ok(_) => {}
            Err(more) => {
                let told = |fault: &Fault| faults.iter().any(|old| old.field == fault.field || old.field.is_empty());
                let more: Vec<Fault> = more.into_iter().filter(|fault| !told(fault)).collect();
                faults.extend(more);
            }
        }
        Err(faults)
    }

    /// The fields that could be read, and what is wrong with the rest. Unknown members are
    /// faults only without renames: foreign records are expected to hold more than an event.
    pub fn draft<'a>(&self, json: &'a RawValue) -> (Draft<'a>, Vec<Fault>) {
        let (mut draft, mut faults) = (Draft::default(), Vec::new());
        let Ok(Members(members)) = serde_json::from_str(json.get()) else {
            let cause = format!("must be a JSON object of event fields, not {}", excerpt(json.get()));
            return (draft, vec![Fault::new("", cause)]);
        };
        if self.renames.is_empty() {
            let unknown = members.iter().filter_map(|(name, _)| Field::named(&name.0).err().map(|cause| (name, cause)));
            faults.extend(unknown.take(MAX_FAULTS_PER_EVENT).map(|(name, cause)| Fault::new(excerpt(&name.0), cause)));
        }
        for field in Field::ALL {
            let source = self.source(field);
            let text = match (find(&members, source.unwrap_or(field.name())), source) {
                (Ok(Some(value)), _)
                    if field == Field::OccurredAt && self.time_format.is_some() && is_number(value) =>
                {
                    Ok(Some(value.get().into()))
                }
                (Ok(Some(value)), _) => as_text(field, value),
                (Ok(None), None) if field == Field::Amount && !self.renames.is_empty() => {
                    self.no_amount_among(&members)
                }
                (Ok(None), None | Some("")) => Ok(None),
                (Ok(None), Some(source)) => Err(format!("is mapped to {source:?}, which is missing")),
                (Err(cause), _) => Err(cause),
            };
            match text {
                Ok(Some(text)) => draft.set(field, text),
                Ok(None) => {}
                Err(cause) => faults.push(field.fault(cause)),
            }
        }
        (draft, faults)
    }

    /// Extra members are passed over, but an amount under another name must never count as 1.
    fn no_amount_among<T>(&self, members: &[(Text<'_>, &RawValue)]) -> Result<Option<T>, String> {
        let is_unused = |name: &str| self.renames.iter().all(|rename| rename.source != name);
        match members.iter().map(|(name, _)| &*name.0).find(|name| is_unused(name) && Field::Amount.resembles(name)) {
            Some(name) => Err(format!("is missing, but there is {:?}; map amount to it, or to nothing", excerpt(name))),
            None => Ok(None),
        }
    }
}

/// The member called `path`, or else the nested one that its dots lead to.
fn find<'a>(members: &[(Text<'a>, &'a RawValue)], path: &str) -> Result<Option<&'a RawValue>, String> {
    let mut found = members.iter().filter(|(name, _)| name.0 == path);
    match (found.next(), found.next(), path.split_once('.')) {
        (Some(_), Some(_), _) => Err("is given twice".to_owned()),
        (Some((_, value)), None, _) => Ok(Some(value)),
        (None, _, None) => Ok(None),
        (None, _, Some((outer, inner))) => match find(members, outer)?.map(|value| serde_json::from_str(value.get())) {
            Some(Ok(Members(nested))) => find(&nested, inner),
            _ => Ok(None),
        },
    }
}

pub(super) fn as_text(field: Field, value: &RawValue) -> Result<Option<Cow<'_, str>>, String> {
    let json = value.get();
    let refuse = |rule| Err(format!("must be {rule}, not {}", excerpt(json)));
    match field {
        // A null amount is most often a NaN on its way through JavaScript, and must not count as 1.
        Field::Amount if !json.starts_with(|c: char| c.is_ascii_digit() || "-\"".contains(c)) => {
            refuse("a whole number")
        }
        _ if json == "null" => Ok(None),
        Field::Metadata => Ok(Some(json.into())),
        _ if json.starts_with('"') => match serde_json::from_str(json) {
            Ok(Text(text)) => Ok(Some(text)),
            Err(_) => refuse("valid Unicode"),
        },
        Field::Amount => Ok(Some(json.into())),
        Field::EventId | Field::UserId if is_integer(json) => Ok(Some(json.into())),
        Field::EventId | Field::UserId => refuse("text or an integer"),
        Field::Kind => refuse("text"),
        Field::OccurredAt => refuse("RFC 3339 text with an offset"),
    }
}

fn is_number(value: &RawValue) -> bool {
    value.get().starts_with(|c: char| c.is_ascii_digit())
}

fn is_integer(json: &str) -> bool {
    json.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit())
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members in order, repeats included.
struct Members<'a>(Vec<(Text<'a>, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::with_capacity(Field::ALL.len())))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            if self.0.len() == MAX_MEMBERS {
                return Err(de::Error::custom("too many members"));
            }
            self.0.push(member);
        }
        Ok(self)
    }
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
