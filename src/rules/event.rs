//! What makes an event valid, however it arrives.

use std::{borrow::Cow, collections::BTreeMap};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde_json::{Value, value::RawValue};

use super::{
    Fault, json,
    text::{check_id, check_kind, excerpt, plain_name, words},
};

const MAX_AMOUNT: i64 = 100_000_000_000_000;
pub const MAX_LEAD: TimeDelta = TimeDelta::minutes(5);
/// The start of 2000.
pub const EARLIEST: DateTime<Utc> = DateTime::from_timestamp(946_684_800, 0).unwrap();

#[derive(Debug, Clone, PartialEq, sqlx::FromRow)]
pub struct Event {
    pub user_id: String,
    pub event_id: String,
    pub kind: String,
    pub amount: i64,
    pub occurred_at: DateTime<Utc>,
    pub metadata: Option<String>,
}

impl Event {
    /// What counts once.
    pub fn key(&self) -> (&str, &str, &str) {
        (&self.user_id, &self.event_id, &self.kind)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    EventId,
    UserId,
    Kind,
    Amount,
    OccurredAt,
    Metadata,
}

impl Field {
    pub const ALL: [Self; 6] =
        [Self::EventId, Self::UserId, Self::Kind, Self::Amount, Self::OccurredAt, Self::Metadata];

    pub fn name(self) -> &'static str {
        ["event_id", "user_id", "kind", "amount", "occurred_at", "metadata"][self as usize]
    }

    pub fn named(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|field| field.name() == name);
        found.ok_or_else(|| format!("is not a field of an event, which has {}", Self::ALL.map(Self::name).join(", ")))
    }

    /// Whether a column or member with this name probably holds the field.
    pub fn resembles(self, name: &str) -> bool {
        const AMOUNT_WORDS: [&str; 7] = ["amount", "points", "pts", "score", "xp", "quantity", "qty"];
        if self == Self::Amount && words(name).iter().any(|word| AMOUNT_WORDS.contains(&word.as_str())) {
            return true;
        }
        let synonyms: &[&str] = match self {
            Self::Amount => &["value", "total", "count"],
            Self::Kind => &["type", "eventtype", "action"],
            Self::OccurredAt => &["date", "time", "datetime", "timestamp", "createdat"],
            _ => &[],
        };
        let (name, own) = (plain_name(name), plain_name(self.name()));
        // Two edits from `event_id` are `event` and `event_at`. Taken for the id, those would make many rows one.
        let edits = if self == Self::EventId { 1 } else { own.len() / 3 };
        name.starts_with(&own) || strsim::damerau_levenshtein(&name, &own) <= edits || synonyms.contains(&&*name)
    }

    pub fn fault(self, cause: impl Into<String>) -> Fault {
        Fault::new(self.name(), cause)
    }
}

/// An event's fields as text, not yet checked.
#[derive(Debug, Default)]
pub struct Draft<'a>([Option<Cow<'a, str>>; 6]);

impl<'a> Draft<'a> {
    pub fn get(&self, field: Field) -> Option<&str> {
        self.0[field as usize].as_deref()
    }

    pub fn set(&mut self, field: Field, text: impl Into<Cow<'a, str>>) {
        self.0[field as usize] = Some(text.into());
    }

    pub fn take(&mut self, field: Field) -> Option<Cow<'a, str>> {
        self.0[field as usize].take()
    }

    /// Sets keys to values that are JSON. Metadata that is no object is left for [`Self::finish`] to refuse.
    pub fn add_to_metadata(&mut self, keys: Vec<(&str, String)>) {
        if !keys.is_empty()
            && let Ok(own) =
                serde_json::from_str::<BTreeMap<String, &RawValue>>(self.get(Field::Metadata).unwrap_or("{}"))
        {
            let mut members = BTreeMap::from_iter(own.iter().map(|(key, json)| (key.as_str(), json.get())));
            members.extend(keys.iter().map(|(key, json)| (*key, json.as_str())));
            let members = Vec::from_iter(members.into_iter().map(|(key, json)| format!("{}:{json}", Value::from(key))));
            self.set(Field::Metadata, format!("{{{}}}", members.join(",")));
        }
    }

    /// Applies the defaults and names every field that breaks a rule.
    pub fn finish(self, default_time: Option<DateTime<Utc>>, now: DateTime<Utc>) -> Result<Event, Vec<Fault>> {
        let name = |field, default, check: fn(&str) -> Result<(), String>| {
            let text = self.get(field).or(default).ok_or("is required")?;
            check(text).map(|()| text.to_owned())
        };
        let event_id = name(Field::EventId, None, check_id);
        let user_id = name(Field::UserId, None, check_id);
        let kind = name(Field::Kind, Some("xp"), check_kind);
        let amount = self.get(Field::Amount).map_or(Ok(1), parse_amount);
        let occurred_at = match self.get(Field::OccurredAt) {
            Some(text) => parse_time(text),
            None => default_time.ok_or_else(|| "is required".to_owned()),
        }
        .and_then(|time| check_time(time, now));
        let metadata = self.get(Field::Metadata).map(json::small_object).transpose();

        match (event_id, user_id, kind, amount, occurred_at, metadata) {
            (Ok(event_id), Ok(user_id), Ok(kind), Ok(amount), Ok(occurred_at), Ok(metadata)) => {
                Ok(Event { user_id, event_id, kind, amount, occurred_at, metadata })
            }
            (event_id, user_id, kind, amount, occurred_at, metadata) => {
                let causes =
                    [event_id.err(), user_id.err(), kind.err(), amount.err(), occurred_at.err(), metadata.err()];
                Err(Field::ALL.into_iter().zip(causes).filter_map(|(field, cause)| Some(field.fault(cause?))).collect())
            }
        }
    }
}

/// Reads `15`, `15.0` or `1.5e1` by its digits: a double would round `1.0000000000000001` to 1.
fn parse_amount(text: &str) -> Result<i64, String> {
    let refuse = |rule: &str| format!("must be {rule}, not {:?}", excerpt(text));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = [whole, fraction].concat();
    let numeric = !whole.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let exponent = exponent.parse::<i32>().ok().filter(|_| numeric).ok_or_else(|| refuse("a whole number"))?;

    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Ok(0);
    }
    let zeros = i64::from(exponent) + whole.len() as i64 - significant.len() as i64;
    let zeros = u32::try_from(zeros).map_err(|_| refuse("a whole number (send money in minor units)"))?;
    let size = significant.parse::<i64>().ok().and_then(|value| value.checked_mul(10_i64.checked_pow(zeros)?));
    let size = size.filter(|size| *size <= MAX_AMOUNT).ok_or_else(|| refuse("within ±10^14"))?;
    Ok(if mantissa.starts_with('-') { -size } else { size })
}

fn parse_time(text: &str) -> Result<DateTime<Utc>, String> {
    DateTime::parse_from_rfc3339(text).map(|time| time.to_utc()).map_err(|_| {
        format!("must be RFC 3339 with an offset, like 2026-12-25T09:30:00+09:00, not {:?}", excerpt(text))
    })
}

fn check_time(time: DateTime<Utc>, now: DateTime<Utc>) -> Result<DateTime<Utc>, String> {
    if time < EARLIEST {
        return Err(format!("must be in 2000 or later, not {time:?}"));
    }
    if time > now + MAX_LEAD {
        return Err(format!("must be at most 5 minutes ahead of {:?}, not {time:?}", now.trunc_subsecs(0)));
    }
    // PostgreSQL keeps microseconds and has no leap second. Cutting both here keeps the stored
    // time in the period that was picked for it.
    let micros = time.timestamp_subsec_micros().min(999_999);
    Ok(DateTime::from_timestamp(time.timestamp(), micros * 1000).unwrap_or(time))
}
