//! Where an event's fields are in a JSON record. Values are read from their source text, so that ids keep every digit.

use std::{borrow::Cow, fmt, str::FromStr};

use chrono::{DateTime, Utc};
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    Fault,
    event::{Draft, Event, Field},
    text::excerpt,
    time_format::TimeFormat,
    zone::Zone,
};

const MAX_MEMBERS: usize = 1_000;
/// No valid event has more faults than it has fields, so this only cuts a list of unknown ones.
const MAX_FAULTS_PER_EVENT: usize = Field::ALL.len();

/// One `field=source` pair. An empty source means that the input has no such field.
#[derive(Debug, Clone)]
pub struct Rename {
    pub field: Field,
    /// One key of the metadata, in place of all of it.
    pub key: Option<String>,
    pub source: String,
}

impl FromStr for Rename {
    type Err = String;

    fn from_str(pair: &str) -> Result<Self, String> {
        let (field, source) = pair.split_once('=').ok_or("expected field=source, like user_id=player")?;
        let key = field.trim().strip_prefix("metadata.").filter(|key| !key.is_empty()).map(str::to_owned);
        let named = if key.is_some() { Ok(Field::Metadata) } else { Field::named(field.trim()) };
        Ok(Self { field: named.map_err(|cause| format!("{field:?} {cause}"))?, key, source: source.trim().to_owned() })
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
        let rename = self.renames.iter().rfind(|rename| rename.field == field && rename.key.is_none());
        rename.map(|rename| rename.source.as_str())
    }

    /// The column or path of a field, mapped or not.
    pub fn name_of(&self, field: Field) -> &str {
        self.source(field).unwrap_or(field.name())
    }

    /// Keys of the metadata, each with its column or path.
    pub fn keys(&self) -> impl Iterator<Item = (&str, &str)> {
        let mapped = self.renames.iter().filter(|rename| !rename.source.is_empty());
        mapped.filter_map(|rename| Some((rename.key.as_deref()?, rename.source.as_str())))
    }

    /// Those keys that a record has, each with its JSON.
    pub fn key_values(&self, record: &Record<'_>) -> Result<Vec<(&str, String)>, Fault> {
        let value = |(key, path)| match record.find(path) {
            Ok(json) => json.map(|json| Ok((key, json.get().to_owned()))),
            Err(cause) => Some(Err(Fault::new(key, cause).within(Field::Metadata.name()))),
        };
        self.keys().filter_map(value).collect()
    }

    pub fn event(
        &self,
        json: &RawValue,
        default_time: Option<DateTime<Utc>>,
        now: DateTime<Utc>,
    ) -> Result<Event, Vec<Fault>> {
        let record = Record::new(json, None).map_err(|fault| vec![fault])?;
        let (mut draft, mut faults) = self.draft(&record);
        draft.add_to_metadata(self.key_values(&record).map_err(|fault| vec![fault])?);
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
                let told = |fault: &Fault| faults.iter().any(|old| old.field == fault.field);
                let more: Vec<Fault> = more.into_iter().filter(|fault| !told(fault)).collect();
                faults.extend(more);
            }
        }
        Err(faults)
    }

    /// The fields that could be read, and what is wrong with the rest. Unknown members are
    /// faults only without renames: foreign records are expected to hold more than an event.
    pub fn draft<'a>(&self, record: &Record<'a>) -> (Draft<'a>, Vec<Fault>) {
        let (mut draft, mut faults, members) = (Draft::default(), Vec::new(), &record.members);
        if self.renames.is_empty() {
            let unknown = members.iter().filter_map(|(name, _)| Field::named(&name.0).err().map(|cause| (name, cause)));
            faults.extend(unknown.take(MAX_FAULTS_PER_EVENT).map(|(name, cause)| Fault::new(excerpt(&name.0), cause)));
        }
        for field in Field::ALL {
            let source = self.source(field);
            let text = match (record.find(self.name_of(field)), source) {
                (Ok(Some(value)), _)
                    if field == Field::OccurredAt && self.time_format.is_some() && is_number(value) =>
                {
                    Ok(Some(value.get().into()))
                }
                (Ok(Some(value)), _) => as_text(field, value),
                (Ok(None), None) if field == Field::Amount && !self.renames.is_empty() => self.no_amount_among(members),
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

/// One record of some input.
pub struct Record<'a> {
    members: Vec<(Text<'a>, &'a RawValue)>,
    /// Where it is a value of an object: its key there, and itself, which then need not be an object.
    entry: Option<(&'a RawValue, &'a RawValue)>,
}

impl<'a> Record<'a> {
    pub fn new(json: &'a RawValue, key: Option<&'a RawValue>) -> Result<Self, Fault> {
        let members = match serde_json::from_str(json.get()) {
            Ok(Members(members)) => members,
            Err(_) if key.is_some() && !json.get().starts_with('{') => Vec::new(),
            Err(_) => {
                return Err(Fault::new(
                    "",
                    format!("must be a JSON object of event fields, not {}", excerpt(json.get())),
                ));
            }
        };
        Ok(Self { members, entry: key.map(|key| (key, json)) })
    }

    pub fn find(&self, path: &str) -> Result<Option<&'a RawValue>, String> {
        match (path, self.entry) {
            ("$key", Some((key, _))) => Ok(Some(key)),
            ("$value", Some((_, value))) => Ok(Some(value)),
            _ => find(&self.members, path),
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
        (None, _, Some((outer, inner))) => find(members, outer)?.map_or(Ok(None), |value| find(&inside(value), inner)),
    }
}

/// An object's members, or an array's elements under their indexes.
fn inside(json: &RawValue) -> Vec<(Text<'_>, &RawValue)> {
    match serde_json::from_str::<Vec<&RawValue>>(json.get()) {
        Ok(elements) => (0..).map(|index: usize| Text(index.to_string().into())).zip(elements).collect(),
        Err(_) => serde_json::from_str(json.get()).map_or_else(|_| Vec::new(), |Members(members)| members),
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
