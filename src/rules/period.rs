//! How a board cuts time into periods, and what each is called.

use chrono::{DateTime, Datelike, Days, Months, NaiveDate, NaiveTime, TimeDelta, Timelike, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{calendar_settings, text::excerpt, zone::Zone};

/// How often a board resets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Window {
    Hour,
    Day,
    Week,
    Month,
    All,
}

impl Window {
    /// The least that one of its periods can last, changes of the clocks aside; `None` for all time.
    pub fn shortest(self) -> Option<TimeDelta> {
        let usual = match self {
            Self::Hour => return Some(TimeDelta::hours(1)),
            Self::Day => 1,
            Self::Week => 7,
            Self::Month => 28,
            Self::All => return None,
        };
        Some(TimeDelta::days(usual))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Hour => "hour",
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
            Self::All => "all",
        }
    }
}

/// A period's label and bounds. Within a board, labels sort as their periods do.
#[derive(Debug, Clone, PartialEq, Eq, sqlx::FromRow)]
pub struct Period {
    pub label: String,
    /// Inclusive; null for `all`, unless that is a season.
    pub starts_at: Option<DateTime<Utc>>,
    /// Exclusive; null likewise.
    pub ends_at: Option<DateTime<Utc>>,
}

impl Period {
    pub fn contains(&self, instant: DateTime<Utc>) -> bool {
        self.starts_at.is_none_or(|start| start <= instant) && self.ends_at.is_none_or(|end| instant < end)
    }

    fn middle(&self) -> Option<DateTime<Utc>> {
        self.starts_at.zip(self.ends_at).map(|(start, end)| start + (end - start) / 2)
    }

    /// Whether `now` is too near the end to change anyone's rivals.
    pub fn in_last_seventh(&self, now: DateTime<Utc>) -> bool {
        self.starts_at.zip(self.ends_at).is_some_and(|(start, end)| end - now <= (end - start) / 7)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Calendar {
    pub window: Window,
    pub zone: Zone,
    pub week_starts: calendar_settings::Weekday,
    pub day_starts: NaiveTime,
    /// The bounds of the one period of [`Window::All`].
    pub season: (Option<DateTime<Utc>>, Option<DateTime<Utc>>),
}

impl Calendar {
    /// Weeks from Monday, days from midnight, and no season.
    pub fn usual(window: Window, zone: Zone) -> Self {
        Self {
            window,
            zone,
            week_starts: calendar_settings::Weekday::Monday,
            day_starts: NaiveTime::MIN,
            season: (None, None),
        }
    }

    /// The period that holds `instant`, or the season whether or not it does.
    pub fn at(self, instant: DateTime<Utc>) -> Period {
        match self.window {
            Window::All => Period { label: "all".to_owned(), starts_at: self.season.0, ends_at: self.season.1 },
            Window::Hour => hour(instant.date_naive(), instant.hour()),
            Window::Day | Window::Week | Window::Month => {
                let date = self.date_at(instant);
                let period = self.on(date);
                // Where clocks fall back across the turn, yesterday's date returns for a while.
                if period.contains(instant) { period } else { self.on(date + Days::new(1)) }
            }
        }
    }

    /// The last period that has ended by `instant`.
    pub fn last_ended(self, instant: DateTime<Utc>) -> Option<Period> {
        let period = self.at(instant);
        if period.ends_at.is_some_and(|end| end <= instant) { Some(period) } else { self.before(&period) }
    }

    /// A stored period's bounds may stem from other zone rules, so its neighbours are found from its middle.
    fn cut_again(self, period: &Period) -> Option<Period> {
        period.middle().filter(|_| self.window != Window::All).map(|middle| self.at(middle))
    }

    /// The date on which the day of `instant` began.
    fn date_at(self, instant: DateTime<Utc>) -> NaiveDate {
        (self.zone.local(instant) - (self.day_starts - NaiveTime::MIN)).date()
    }

    pub fn before(self, period: &Period) -> Option<Period> {
        self.cut_again(period)?.starts_at.map(|start| self.at(start - TimeDelta::seconds(1)))
    }

    pub fn after(self, period: &Period) -> Option<Period> {
        self.cut_again(period)?.ends_at.map(|end| self.at(end))
    }

    /// When each of a period's days but the first starts.
    pub fn day_starts(self, period: &Period) -> Vec<DateTime<Utc>> {
        let days = Self { window: Window::Day, ..self };
        let Some(cut) = self.cut_again(period) else { return Vec::new() };
        let later = cut.starts_at.into_iter().flat_map(|start| days.onward(days.at(start))).skip(1);
        later.filter_map(|day| day.starts_at).take_while(|start| cut.contains(*start)).collect()
    }

    /// `first` and every period after it.
    pub fn onward(self, first: Period) -> impl Iterator<Item = Period> {
        std::iter::successors(Some(first), move |period| self.after(period))
    }

    /// `last` and every period before it, newest first.
    pub fn backward(self, last: Period) -> impl Iterator<Item = Period> {
        std::iter::successors(Some(last), move |period| self.before(period))
            .take_while(|period| period.starts_at.is_none_or(|start| start.year() >= FIRST_YEAR))
    }

    /// The period that lies `count` before the one at `now`, or the first that has a label.
    pub fn ago(self, count: u32, now: DateTime<Utc>) -> Period {
        let current = self.at(now);
        let Some(start) = current.starts_at.filter(|_| self.window != Window::All) else { return current };
        let first_day = self.date_at(start);
        let earlier = match self.window {
            Window::Hour | Window::All => return self.at(start - TimeDelta::hours(count.into())),
            Window::Day => first_day - Days::new(count.into()),
            Window::Week => first_day - Days::new(7 * u64::from(count)),
            Window::Month => first_day - Months::new(count),
        };
        self.on(earlier.max(FIRST_DAY))
    }

    /// Reads `current`, `previous` or a label.
    pub fn resolve(self, period: &str, now: DateTime<Utc>) -> Result<Period, String> {
        match period {
            "current" => Ok(self.at(now)),
            "previous" => {
                self.before(&self.at(now)).ok_or_else(|| "an all-time board has no previous period".to_owned())
            }
            label => self.parse(label),
        }
    }

    pub fn parse(self, label: &str) -> Result<Period, String> {
        // A day that the zone skipped altogether starts when it ends.
        let exists = |period: &Period| self.window == Window::All || period.starts_at < period.ends_at;
        self.guess(label).filter(|period| period.label == label && exists(period)).ok_or_else(|| {
            let (unit, example) = match self.window {
                Window::Hour => ("hour", "2026-12-25T14Z"),
                Window::Day => ("day", "2026-12-25"),
                Window::Week => ("week", "2026-W52"),
                Window::Month => ("month", "2026-12"),
                Window::All => ("period", "all"),
            };
            format!("no such {unit} as {:?}; this board's labels look like {example}", excerpt(label))
        })
    }

    /// The period that the label's digits point to; `parse` checks the spelling.
    fn guess(self, label: &str) -> Option<Period> {
        let digits = |range| label.get(range).and_then(|text: &str| text.parse::<u32>().ok());
        let year = || digits(0..4).map(|year| year as i32).filter(|year| (FIRST_YEAR..9999).contains(year));
        let date = |day| NaiveDate::from_ymd_opt(year()?, digits(5..7)?, day);
        Some(match self.window {
            Window::All => self.at(DateTime::UNIX_EPOCH),
            Window::Hour => hour(date(digits(8..10)?)?, digits(11..13)?),
            Window::Day => self.on(date(digits(8..10)?)?),
            Window::Week => self.on(NaiveDate::from_isoywd_opt(year()?, digits(6..8)?, self.week_starts.plus(3))?),
            Window::Month => self.on(date(1)?),
        })
    }

    /// The day, week or month that holds a local date.
    fn on(self, date: NaiveDate) -> Period {
        let (first, next, label) = match self.window {
            Window::Week => {
                let first = date.week(self.week_starts.plus(0)).first_day();
                // The ISO week that holds most of it.
                let week = (first + Days::new(3)).iso_week();
                (first, first + Days::new(7), format!("{}-W{:02}", week.year(), week.week()))
            }
            Window::Month => {
                let first = date - Days::new(date.day0().into());
                (first, first + Months::new(1), format!("{}-{:02}", date.year(), date.month()))
            }
            _ => (date, date + Days::new(1), date.to_string()),
        };
        Period { label, starts_at: Some(self.first_instant(first)), ends_at: Some(self.first_instant(next)) }
    }

    /// When the day turns, or the end of the gap that skips it.
    fn first_instant(self, date: NaiveDate) -> DateTime<Utc> {
        let mut local = date.and_time(self.day_starts);
        loop {
            match self.zone.instants(local).earliest() {
                Some(instant) => return instant,
                None => local += TimeDelta::minutes(1),
            }
        }
    }
}

const FIRST_YEAR: i32 = 1990;
const FIRST_DAY: NaiveDate = NaiveDate::from_ymd_opt(FIRST_YEAR, 1, 1).unwrap();

fn hour(date: NaiveDate, hour: u32) -> Period {
    let start = date.and_time(NaiveTime::MIN).and_utc() + TimeDelta::hours(hour.into());
    Period {
        label: format!("{}T{:02}Z", start.date_naive(), start.hour()),
        starts_at: Some(start),
        ends_at: Some(start + TimeDelta::hours(1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str) -> Zone {
        name.parse().unwrap()
    }

    fn time(text: &str) -> DateTime<Utc> {
        text.parse().unwrap()
    }

    #[test]
    fn periods_tile_time_in_zones_with_odd_rules() {
        let zones = [
            named("America/Santiago"),
            named("Australia/Lord_Howe"),
            named("Asia/Kathmandu"),
            named("America/St_Johns"),
            named("America/Havana"),
            named("Pacific/Apia"),
        ];
        for zone in zones {
            let turns = [
                ("00:00", calendar_settings::Weekday::Monday),
                ("02:15", calendar_settings::Weekday::Sunday),
                ("23:30", calendar_settings::Weekday::Friday),
            ];
            let calendars = [Window::Day, Window::Week, Window::Month].into_iter().flat_map(|window| {
                turns.map(|(day_starts, week_starts)| Calendar {
                    day_starts: day_starts.parse().unwrap(),
                    week_starts,
                    ..Calendar::usual(window, zone)
                })
            });
            for calendar in calendars {
                let mut period = calendar.at(time("2000-01-01T00:00:00Z"));
                while period.label.as_str() < "2030" {
                    let (start, end) = (period.starts_at.unwrap(), period.ends_at.unwrap());
                    for inside in [start, start + TimeDelta::minutes(20), end - TimeDelta::microseconds(1)] {
                        assert_eq!(calendar.at(inside), period, "{zone} at {inside}");
                    }
                    assert_eq!(calendar.parse(&period.label).as_ref(), Ok(&period));
                    let next = calendar.after(&period).unwrap();
                    assert_eq!(next.starts_at, Some(end), "{zone} after {}", period.label);
                    assert!(period.label < next.label);
                    assert_eq!(calendar.ago(0, end), next);
                    period = next;
                }
            }
        }
    }

    #[test]
    fn a_day_without_a_midnight_starts_at_its_first_instant() {
        let santiago = Calendar::usual(Window::Day, named("America/Santiago"));
        assert_eq!(santiago.parse("2026-09-06").unwrap().starts_at, Some(time("2026-09-06T04:00:00Z")));
        assert!(Calendar::usual(Window::Day, named("Pacific/Apia")).parse("2011-12-30").is_err());
    }

    #[test]
    fn a_label_has_one_spelling() {
        for (window, label) in [
            (Window::Week, "2025-W53"),
            (Window::Week, "2026-W1"),
            (Window::Week, "2026-w01"),
            (Window::Week, "2026-W+1"),
            (Window::Day, "2026-02-30"),
            (Window::Hour, "2026-12-25T24Z"),
            (Window::Month, "2026-12-01"),
            (Window::Month, "２０２６-12"),
            (Window::All, "2026"),
        ] {
            assert!(Calendar::usual(window, Zone::UTC).parse(label).is_err(), "{label}");
        }
    }
}
