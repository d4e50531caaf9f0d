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
const MISSING: [&str; 11] = ["NULL", "null", "\\N", "(null)", "NaN", "nan", "None", "undefined", "<NA>", "N/A", "#N/A"];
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

/// Removes the apostrophe with which our own export keeps a spreadsheet from running a cell.
pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| spreadsheet_text(text) == cell).unwrap_or(cell)
}

/// As [`amount`], where fractions are expected. A lone point is then a decimal mark.
pub fn fraction(text: &str) -> Result<Cow<'_, str>, String> {
    match text.rsplit_once(['.', ',']) {
        Some((whole, decimals)) if !is_scientific(text) => {
            let mark = &text[whole.len()..][..1];
            let is_decimal_mark =
                !whole.contains(mark) && (mark == "." || decimals.len() != 3 || whole == "0" || whole.contains('.'));
            if is_decimal_mark {
                let whole = amount(&format!("{whole}{mark}0"))?.into_owned();
                return Ok(format!("{whole}.{decimals}").into());
            }
            amount(text)
        }
        _ => amount(text),
    }
}

/// Whether it has the form of `1.200`.
pub fn is_thousands(text: &str) -> bool {
    text.trim_start_matches('-').split_once('.').is_some_and(|(whole, rest)| {
        whole.parse::<u16>().is_ok_and(|whole| (1..1000).contains(&whole)) && rest.len() == 3
    })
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
        ["," | "."] if in_thousands && whole.is_none() => Err(format!(
            "{text:?} could be thousands or a fraction; save amounts without separators, or keep fractions written with a point by --scale"
        )),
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
