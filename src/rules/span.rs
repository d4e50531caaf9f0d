//! Lengths of time as people write them, like `7d` or `1h 30m`.

use chrono::TimeDelta;
use jiff::{Span, SpanRelativeTo, SpanRound, Unit};

pub fn parse(text: &str) -> Result<TimeDelta, &'static str> {
    let duration = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let milliseconds =
        duration.map_err(|_| "must be weeks, days, hours, minutes or seconds, like 7d or \"1h 30m\"")?.as_millis();
    Ok(TimeDelta::milliseconds(milliseconds as i64))
}

/// To the second.
pub fn words(length: TimeDelta) -> String {
    let in_days =
        Span::new().seconds(length.num_seconds()).round(SpanRound::new().largest(Unit::Day).days_are_24_hours());
    format!("{:#}", in_days.unwrap_or_default())
}
