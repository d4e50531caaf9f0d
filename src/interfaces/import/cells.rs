//! Values as people and spreadsheets write them, turned into the one form that events have.
//! What could be read in two ways is refused.

use std::borrow::Cow;

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};

use crate::{
    interfaces::export::spreadsheet_text,
    rules::{
        period::{Calendar, Window},
        text::excerpt,
        time_format::place,
        zone::Zone,
    },
};

/// How databases, data frames and scripts write a value that is not there.
const MISSING: [&str; 12] =
    ["--", "NULL", "null", "\\N", "(null)", "NaN", "nan", "None", "undefined", "<NA>", "N/A", "#N/A"];
const BROKEN: [&str; 6] = ["#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "[object Object]"];

pub fn is_missing(text: &str) -> bool {
    MISSING.contains(&text)
}

/// Whether a user's id is the label of a table's last row.
pub fn is_footer(text: &str) -> bool {
    ["total", "totals", "grand total"].iter().any(|label| text.trim_end_matches(':').eq_ignore_ascii_case(label))
}

/// Refuses an id or a kind that a tool on the way has changed.
pub fn check_name(text: &str) -> Result<(), String> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    if is_scientific(text) {
        Err(format!("{text:?} looks like a long id that a spreadsheet has rounded; save the column as text"))
    } else if text
        .strip_suffix(".0")
        .or(text.strip_suffix(".00"))
        .is_some_and(|whole| is_digits(whole.trim_start_matches('-')))
    {
        Err(format!(
            "{text:?} looks like a whole number that was written as a fraction, as data frames do; save the column as text"
        ))
    } else if BROKEN.contains(&text) {
        Err(format!("{text:?} is what a spreadsheet or a script leaves of a value that it has lost"))
    } else {
        Ok(())
    }
}

/// A cell's text without what exports put around it: the apostrophe with which ours keeps a spreadsheet from running
/// it, or the `="0042"` with which others keep its zeros.
pub fn text(cell: &str) -> Cow<'_, str> {
    let quoted = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    match quoted.filter(|inner| !inner.replace("\"\"", "").contains('"')) {
        Some(inner) => inner.replace("\"\"", "\"").into(),
        None => cell.strip_prefix('\'').filter(|text| spreadsheet_text(text) == cell).unwrap_or(cell).into(),
    }
}

/// Its text, unless the cell is empty or stands for a missing value.
pub fn value(cell: &str) -> Option<Cow<'_, str>> {
    Some(text(cell.trim())).filter(|text| !text.is_empty() && !is_missing(text))
}

/// `1.23457E+17`, as a spreadsheet shows a number that is too long for it.
pub fn is_scientific(text: &str) -> bool {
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
                format!("{shown:?} is ambiguous in form: without the year first, day and month come either way round; write dates as 2026-04-03, or give a --time-format like %d/%m/%Y")
            }
            false => format!("{shown:?} is not a time like 2026-04-03 09:30:00+09:00; give its --time-format: epoch, epoch_ms, epoch_us or a strftime pattern"),
        })?;

    let unreadable = || format!("{shown:?} has a time of day that is not like 09:30:00+09:00; give its --time-format");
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
        "" => place(local, zone, text),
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
