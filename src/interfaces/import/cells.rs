//! Values as people and spreadsheets write them, turned into the one form that events have.
//! What could be read in two ways is refused.

use std::borrow::Cow;

use chrono::{DateTime, LocalResult, NaiveDate, NaiveDateTime, NaiveTime, Utc};

use crate::rules::{
    period::{Calendar, Window},
    text::excerpt,
    zone::Zone,
};

pub fn id(text: &str) -> Result<Cow<'_, str>, String> {
    if is_scientific(text) {
        return Err(format!("{text:?} looks like a long id that a spreadsheet has rounded; save the column as text"));
    }
    Ok(text.into())
}

pub fn amount(text: &str) -> Result<Cow<'_, str>, String> {
    if is_scientific(text) {
        return Err(format!("{text:?} may have been rounded by a spreadsheet; write out its digits"));
    }
    let is_separator = |c: char| ",.' \u{a0}\u{202f}\u{2019}".contains(c);
    if !text.contains(is_separator) && !text.starts_with('−') {
        return Ok(text.into());
    }
    let text = text.replace('−', "-");
    // A decimal mark before one or two zeros cannot be a thousands separator.
    let whole = [".00", ",00", ".0", ",0"].into_iter().find_map(|zeros| text.strip_suffix(zeros));
    let number = whole.unwrap_or(&text);
    let separators: Vec<&str> = number.matches(is_separator).collect();
    let in_thousands = number.split(is_separator).skip(1).all(|group| group.len() == 3)
        && separators.windows(2).all(|pair| pair[0] == pair[1]);
    match separators[..] {
        ["," | "."] if in_thousands && whole.is_none() => {
            Err(format!("{text:?} could be thousands or a fraction; save amounts without separators"))
        }
        _ if in_thousands => Ok(number.replace(is_separator, "").into()),
        _ => Ok(text.into()),
    }
}

/// `1.23457E+17`, as a spreadsheet shows a number that is too long for it.
fn is_scientific(text: &str) -> bool {
    let numeric =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit() || b".,-".contains(&byte));
    text.split_once('+')
        .is_some_and(|(mantissa, exponent)| mantissa.strip_suffix(['E', 'e']).is_some_and(numeric) && numeric(exponent))
}

/// Reads a time that starts with its year. `zone` places one that has no offset.
pub fn time(text: &str, zone: Option<Zone>) -> Result<DateTime<Utc>, String> {
    if let Ok(time) = DateTime::parse_from_rfc3339(text) {
        return Ok(time.to_utc());
    }
    let shown = excerpt(text);
    let (date, clock) = text.split_once(['T', ' ']).unwrap_or((text, ""));
    let year_first = date.find(['-', '/', '.']) == Some(4);
    let date = NaiveDate::parse_from_str(&date.replace(['/', '.'], "-"), "%Y-%m-%d")
        .ok()
        .filter(|_| year_first)
        .ok_or_else(|| match date.split(['-', '/', '.']).count() == 3 && !year_first {
            true => {
                format!("{shown:?} is ambiguous in form: without the year first, day and month come either way round; write dates as 2026-04-03")
            }
            false => format!("{shown:?} is not a time like 2026-04-03 09:30:00+09:00"),
        })?;

    let unreadable = || format!("{shown:?} has a time of day that is not like 09:30:00+09:00");
    let clock_formats = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
    let (clock, offset) = match clock.trim() {
        // Not always midnight, which some zones skip.
        "" if let Some(start) = zone.and_then(|zone| start_of_day(date, zone)) => return Ok(start),
        "" => (NaiveTime::MIN, ""),
        clock => clock_formats
            .into_iter()
            .find_map(|format| NaiveTime::parse_and_remainder(clock, format).ok())
            .ok_or_else(unreadable)?,
    };
    let local = date.and_time(clock);
    match offset.trim() {
        "" => place(
            local,
            zone.ok_or_else(|| format!("{shown:?} has no offset; say which zone it is in, like --timezone UTC"))?,
        ),
        "UTC" | "GMT" => Ok(local.and_utc()),
        offset => {
            let time = DateTime::parse_from_str(&format!("{local} {offset}"), "%Y-%m-%d %H:%M:%S%.f %#z");
            time.map(|time| time.to_utc()).map_err(|_| unreadable())
        }
    }
}

fn start_of_day(date: NaiveDate, zone: Zone) -> Option<DateTime<Utc>> {
    Calendar::usual(Window::Day, zone).parse(&date.to_string()).ok()?.starts_at
}

fn place(local: NaiveDateTime, zone: Zone) -> Result<DateTime<Utc>, String> {
    match zone.instants(local) {
        LocalResult::Single(time) => Ok(time),
        LocalResult::Ambiguous(..) => {
            Err(format!("{local} happened twice in {zone}, when the clocks went back; add its offset"))
        }
        LocalResult::None => Err(format!("{local} never happened in {zone}, because the clocks went forward")),
    }
}
