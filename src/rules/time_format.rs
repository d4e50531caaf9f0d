//! Times that other programs write: counted from 1970, or by a pattern.

use std::str::FromStr;

use chrono::{
    DateTime, LocalResult, NaiveDateTime, NaiveTime, Utc,
    format::{Item, Parsed, StrftimeItems},
};

use super::{text::excerpt, zone::Zone};

#[derive(Debug, Clone)]
pub enum TimeFormat {
    /// In units of 10 to this power of microseconds.
    Epoch(u32),
    Pattern(String, Vec<Item<'static>>),
}

impl FromStr for TimeFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, StrftimeItems::new(text).parse_to_owned()) {
            ("epoch", _) => Ok(Self::Epoch(6)),
            ("epoch_ms", _) => Ok(Self::Epoch(3)),
            ("epoch_us", _) => Ok(Self::Epoch(0)),
            // chrono would pass over a zone's name, and leave the time in the wrong one.
            _ if text.contains("%Z") => {
                Err("%Z cannot be read; use %z, or write the zone's name into the pattern and give it as --timezone"
                    .to_owned())
            }
            (_, Ok(items)) if text.contains('%') => Ok(Self::Pattern(text.to_owned(), items)),
            _ => Err("must be epoch, epoch_ms, epoch_us, or a strftime pattern like %d/%m/%Y %H:%M".to_owned()),
        }
    }
}

impl TimeFormat {
    /// `zone` places a time that has no offset.
    pub fn read(&self, text: &str, zone: Option<Zone>) -> Result<DateTime<Utc>, String> {
        let shown = excerpt(text);
        let (pattern, items) = match self {
            Self::Epoch(power) => {
                return since_1970(text, *power)
                    .ok_or_else(|| format!("{shown:?} is not a time since 1970 in that unit"));
            }
            Self::Pattern(pattern, items) => (pattern, items),
        };
        let misfit = |cause| format!("{shown:?} does not fit the time format {pattern:?}: {cause}");
        let mut parsed = Parsed::new();
        chrono::format::parse(&mut parsed, text, items.iter()).map_err(misfit)?;
        if parsed.offset().is_some() || parsed.timestamp().is_some() {
            return parsed.to_datetime().map(|time| time.to_utc()).map_err(misfit);
        }
        let clock = if parsed.hour_mod_12().is_some() { parsed.to_naive_time() } else { Ok(NaiveTime::MIN) };
        let zone = if says_utc(items) { Some(Zone::UTC) } else { zone };
        place(parsed.to_naive_date().map_err(misfit)?.and_time(clock.map_err(misfit)?), zone, text)
    }
}

/// Whether a pattern spells the zone out, as `%H:%M:%SZ` does.
fn says_utc(items: &[Item<'_>]) -> bool {
    let is_utc =
        |text: &str| ["Z", "UTC", "GMT", "+00", "+0000", "+00:00"].contains(&text.trim_matches(['(', ')', ',']));
    items.iter().any(|item| matches!(item, Item::OwnedLiteral(text) if is_utc(text)))
}

fn since_1970(text: &str, power: u32) -> Option<DateTime<Utc>> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_digits = fraction.bytes().all(|byte| byte.is_ascii_digit()) && !whole.is_empty();
    let fraction: String = fraction.chars().chain(std::iter::repeat('0')).take(power as usize).collect();
    DateTime::from_timestamp_micros(format!("{whole}{fraction}").parse().ok().filter(|_| is_digits)?)
}

/// The one instant at which a zone's clocks showed `local`, which was written as `text`.
pub fn place(local: NaiveDateTime, zone: Option<Zone>, text: &str) -> Result<DateTime<Utc>, String> {
    let zone =
        zone.ok_or_else(|| format!("{:?} has no offset; say which zone it is in, like --timezone UTC", excerpt(text)))?;
    match zone.instants(local) {
        LocalResult::Single(time) => Ok(time),
        LocalResult::Ambiguous(..) => {
            Err(format!("{local} happened twice in {zone}, when the clocks went back; add its offset"))
        }
        LocalResult::None => Err(format!("{local} never happened in {zone}, because the clocks went forward")),
    }
}
