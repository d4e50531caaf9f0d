//! When a board's periods stop taking events, and when they close.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::period::{Calendar, Period};

pub const MAX_CLOSE_AFTER: u32 = 366 * 24 * 60 * 60;

/// Each value that `close_after` and `late_after` have had, oldest first. A period goes by the first under which its
/// time came. The view `periods` says the same.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Schedule(Vec<Setting>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Setting {
    set_at: DateTime<Utc>,
    #[serde(flatten)]
    graces: Graces,
}

/// Seconds after a period's end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Graces {
    pub close_after: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub late_after: Option<u32>,
}

/// A grace, with since when and until when it was in force.
#[derive(Clone, Copy)]
struct Term {
    grace: TimeDelta,
    since: DateTime<Utc>,
    until: Option<DateTime<Utc>>,
}

impl Term {
    /// When the grace of a period with this end ran out, unless the term was over by then.
    fn deadline(self, ends_at: DateTime<Utc>) -> Option<DateTime<Utc>> {
        Some((ends_at + self.grace).max(self.since))
            .filter(|deadline| self.until.is_none_or(|until| *deadline <= until))
    }

    /// The latest end whose grace has run out under this term.
    fn reach(self, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        (self.since <= now).then(|| self.until.unwrap_or(now).min(now) - self.grace)
    }
}

impl Schedule {
    /// `not_before` keeps a clock that is behind from undoing a deadline that another has seen pass.
    pub fn set(&mut self, graces: Graces, now: DateTime<Utc>, not_before: Option<DateTime<Utc>>) {
        let floor = not_before.max(self.0.last().map(|last| last.set_at));
        self.0.push(Setting { set_at: floor.unwrap_or(now).max(now).trunc_subsecs(6), graces });
    }

    /// Those in force.
    pub fn graces(&self) -> Graces {
        self.0.last().map(|last| last.graces).unwrap_or_default()
    }

    fn term(&self, index: usize, grace: Option<u32>) -> Option<Term> {
        let until = self.0.get(index + 1).map(|next| next.set_at);
        Some(Term { grace: TimeDelta::seconds(grace?.into()), since: self.0[index].set_at, until })
    }

    fn closing_terms(&self) -> impl Iterator<Item = (usize, Term)> {
        self.0
            .iter()
            .enumerate()
            .filter_map(|(index, setting)| Some((index, self.term(index, setting.graces.close_after)?)))
    }

    /// Those of the first so many settings. Unsetting `close_after` ends a review, so none from before that counts.
    fn late_terms(&self, settings: usize) -> impl Iterator<Item = Term> {
        (0..settings).rev().map_while(|index| {
            let Graces { close_after, late_after } = self.0[index].graces;
            self.term(index, late_after.or(close_after))
        })
    }

    pub fn closes_at(&self, period: &Period) -> Option<DateTime<Utc>> {
        self.closing_terms().find_map(|(_, term)| term.deadline(period.ends_at?))
    }

    pub fn late_at(&self, period: &Period) -> Option<DateTime<Utc>> {
        let ends_at = period.ends_at?;
        let (closing, _) = self.closing_terms().find(|(_, term)| term.deadline(ends_at).is_some())?;
        self.late_terms(closing + 1).filter_map(|term| term.deadline(ends_at)).min()
    }

    /// The last period whose `closes_at` has come.
    pub fn last_due(&self, calendar: Calendar, now: DateTime<Utc>) -> Option<Period> {
        calendar.last_ended(self.closing_terms().filter_map(|(_, term)| term.reach(now)).max()?)
    }

    /// The last period whose `late_at` has come.
    pub fn last_late(&self, calendar: Calendar, now: DateTime<Utc>) -> Option<Period> {
        let terms = self.closing_terms().map(|(_, term)| term).chain(self.late_terms(self.0.len()));
        calendar.last_ended(terms.filter_map(|term| term.reach(now)).max()?)
    }

    /// Whether its close gets a webhook: `close_after` was set from before its end until its close.
    pub fn announces(&self, period: &Period) -> bool {
        let (Some(ends_at), Some(closes_at)) = (period.ends_at, self.closes_at(period)) else { return false };
        let at_end = self.0.iter().rposition(|setting| setting.set_at < ends_at);
        at_end.is_some_and(|index| {
            let mut until_closed = self.0[index..].iter().take_while(|setting| setting.set_at < closes_at);
            until_closed.all(|setting| setting.graces.close_after.is_some())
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
    pub late_at: Option<DateTime<Utc>>,
    /// When it becomes final. Null if it is not set to close.
    #[schema(required)]
    pub closes_at: Option<DateTime<Utc>>,
    /// Whether it has closed, so that its results no longer change.
    #[serde(rename = "final")]
    pub is_final: bool,
}

impl PeriodStatus {
    pub fn new(period: Period, schedule: &Schedule, is_final: bool) -> Self {
        let (late_at, closes_at) = (schedule.late_at(&period), schedule.closes_at(&period));
        Self { label: period.label, starts_at: period.starts_at, ends_at: period.ends_at, late_at, closes_at, is_final }
    }
}
