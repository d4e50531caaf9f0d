//! When a board's periods close.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::period::{Calendar, Period};

pub const MAX_CLOSE_AFTER: u32 = 366 * 24 * 60 * 60;

/// Each value that `close_after` has had, oldest first. A period closes by the first under which its time came.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Schedule(Vec<Setting>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Setting {
    set_at: DateTime<Utc>,
    close_after: Option<u32>,
}

impl Schedule {
    /// `not_before` keeps a clock that is behind from undoing a close that another has seen.
    pub fn set(&mut self, close_after: Option<u32>, now: DateTime<Utc>, not_before: Option<DateTime<Utc>>) {
        let floor = not_before.max(self.0.last().map(|last| last.set_at));
        self.0.push(Setting { set_at: floor.unwrap_or(now).max(now).trunc_subsecs(6), close_after });
    }

    /// Each grace that has been in force, with since when and until when.
    fn graces(&self) -> impl Iterator<Item = (TimeDelta, DateTime<Utc>, Option<DateTime<Utc>>)> {
        self.0.iter().enumerate().filter_map(|(index, setting)| {
            let until = self.0.get(index + 1).map(|next| next.set_at);
            Some((TimeDelta::seconds(setting.close_after?.into()), setting.set_at, until))
        })
    }

    pub fn closes_at(&self, period: &Period) -> Option<DateTime<Utc>> {
        let ends_at = period.ends_at?;
        self.graces().find_map(|(grace, since, until)| {
            Some((ends_at + grace).max(since)).filter(|closes_at| until.is_none_or(|until| *closes_at <= until))
        })
    }

    /// The last period whose `closes_at` has come.
    pub fn last_due(&self, calendar: Calendar, now: DateTime<Utc>) -> Option<Period> {
        let begun = self.graces().filter(|(_, since, _)| *since <= now);
        let ended_by = begun.map(|(grace, _, until)| until.unwrap_or(now).min(now) - grace).max()?;
        calendar.last_ended(ended_by)
    }

    /// Whether its close gets a webhook: `close_after` was set from before its end until its close.
    pub fn announces(&self, period: &Period) -> bool {
        let (Some(ends_at), Some(closes_at)) = (period.ends_at, self.closes_at(period)) else { return false };
        let at_end = self.0.iter().rposition(|setting| setting.set_at < ends_at);
        at_end.is_some_and(|index| {
            let mut until_closed = self.0[index..].iter().take_while(|setting| setting.set_at < closes_at);
            until_closed.all(|setting| setting.close_after.is_some())
        })
    }

    /// No period that ended by then is announced.
    pub fn first_set_at(&self) -> Option<DateTime<Utc>> {
        self.0.first().map(|first| first.set_at)
    }
}

/// A period as readers see it.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = Period)]
pub struct PeriodStatus {
    #[schema(example = "2026-W52")]
    pub label: String,
    /// Inclusive; null for `all`, unless the board has `starts_at`.
    #[schema(required)]
    pub starts_at: Option<DateTime<Utc>>,
    /// Exclusive; null for `all`, unless the board has `ends_at`.
    #[schema(required)]
    pub ends_at: Option<DateTime<Utc>>,
    /// Events that arrive from then on do not count in it. Null if it is not set to close.
    #[schema(required)]
    pub closes_at: Option<DateTime<Utc>>,
    /// Whether it has closed, so that its results no longer change.
    #[serde(rename = "final")]
    pub is_final: bool,
}

impl PeriodStatus {
    pub fn new(period: Period, schedule: &Schedule, is_final: bool) -> Self {
        let closes_at = schedule.closes_at(&period);
        Self { label: period.label, starts_at: period.starts_at, ends_at: period.ends_at, closes_at, is_final }
    }
}
