//! A board's periods, numbered. Times are seconds since 1970, and zones have no daylight saving.

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, Utc};
use serde_json::Value;

pub const HOUR: i64 = 3_600;
pub const DAY: i64 = 24 * HOUR;

pub fn instant(time: i64) -> DateTime<Utc> {
    DateTime::from_timestamp(time, 0).unwrap()
}

pub fn timestamp(time: i64) -> String {
    format!("{:?}", instant(time))
}

pub struct Calendar<'a>(pub &'a Value);

impl Calendar<'_> {
    fn window(&self) -> &str {
        self.0["window"].as_str().unwrap()
    }

    /// How long after midnight in UTC its days start.
    fn day_offset(&self) -> i64 {
        let zone = if self.0["timezone"] == "Asia/Seoul" { 9 * HOUR } else { 0 };
        (if self.0["day_starts"] == "04:00" { 4 * HOUR } else { 0 }) - zone
    }

    /// The first week's start, in days after 1 January 1970, which was a Thursday.
    fn week_offset(&self) -> i64 {
        if self.0["week_starts"] == "sunday" { 3 } else { 4 }
    }

    fn season(&self) -> (i64, i64) {
        let bound = |name: &str| self.0[name].as_str().map(|text| crate::support::time(text).timestamp());
        (bound("starts_at").unwrap_or(0), bound("ends_at").unwrap_or(i64::MAX / 2))
    }

    pub fn runs_at(&self, time: i64) -> bool {
        (self.season().0..self.season().1).contains(&time)
    }

    pub fn runs_in(&self, period: i64) -> bool {
        self.start(period) < self.season().1 && self.season().0 < self.end(period)
    }

    pub fn day_at(&self, time: i64) -> i64 {
        (time - self.day_offset()) / DAY
    }

    pub fn at(&self, time: i64) -> i64 {
        let local = time - self.day_offset();
        match self.window() {
            "hour" => time / HOUR,
            "day" => local / DAY,
            "week" => (local / DAY - self.week_offset()) / 7,
            "month" => i64::from(instant(local).year()) * 12 + i64::from(instant(local).month0()),
            _ => 0,
        }
    }

    pub fn start(&self, period: i64) -> i64 {
        match self.window() {
            "hour" => period * HOUR,
            "day" => period * DAY + self.day_offset(),
            "week" => (period * 7 + self.week_offset()) * DAY + self.day_offset(),
            "month" => {
                let first = NaiveDate::from_ymd_opt((period / 12) as i32, (period % 12) as u32 + 1, 1).unwrap();
                first.and_time(NaiveTime::MIN).and_utc().timestamp() + self.day_offset()
            }
            _ if period == 0 => self.season().0,
            _ if period == 1 => self.season().1,
            _ => i64::MAX / 2,
        }
    }

    pub fn end(&self, period: i64) -> i64 {
        self.start(period + 1)
    }

    pub fn label(&self, period: i64) -> String {
        let local = |days: i64| instant(self.start(period) - self.day_offset() + days * DAY);
        match self.window() {
            "hour" => instant(self.start(period)).format("%FT%HZ").to_string(),
            "day" => local(0).format("%F").to_string(),
            "week" => local(3).format("%G-W%V").to_string(),
            "month" => local(0).format("%Y-%m").to_string(),
            _ => "all".to_owned(),
        }
    }

    /// The period that lies `count` before the one at `time`, if the board has more than one.
    pub fn ago(&self, count: i64, time: i64) -> i64 {
        if self.window() == "all" { 0 } else { self.at(time) - count }
    }
}
