//! The settings that say when periods turn and seasons run, as they are written.

use chrono::{DateTime, Datelike, NaiveTime, SubsecRound, Timelike, Utc};
use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

use super::text::excerpt;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Weekday {
    #[default]
    Monday,
    Tuesday,
    Wednesday,
    Thursday,
    Friday,
    Saturday,
    Sunday,
}

impl Weekday {
    pub fn plus(self, days: u8) -> chrono::Weekday {
        chrono::Weekday::try_from((self as u8 + days) % 7).expect("a week has seven days")
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TimeOfDay(pub NaiveTime);

impl TryFrom<String> for TimeOfDay {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let time = text.parse::<NaiveTime>().ok().filter(|time| time.second() == 0 && time.nanosecond() == 0);
        time.map(Self).ok_or_else(|| format!("must be a time from 00:00 to 23:59, not {:?}", excerpt(&text)))
    }
}

impl From<TimeOfDay> for String {
    fn from(TimeOfDay(time): TimeOfDay) -> Self {
        format!("{:02}:{:02}", time.hour(), time.minute())
    }
}

/// Reads a bound of a season, to the microsecond as events are kept.
pub fn bound<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<DateTime<Utc>>, D::Error> {
    let parse = |text: String| {
        let time = DateTime::parse_from_rfc3339(&text).ok().map(|time| time.to_utc().trunc_subsecs(6));
        time.filter(|time| (1990..9999).contains(&time.year())).ok_or_else(|| {
            let example = "2026-12-01T00:00:00+09:00";
            de::Error::custom(format!(
                "must be RFC 3339 with an offset, from 1990 on, like {example}, not {:?}",
                excerpt(&text)
            ))
        })
    };
    Option::deserialize(deserializer)?.map(parse).transpose()
}
