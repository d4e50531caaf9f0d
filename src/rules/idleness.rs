//! How many leagues a returning user has lost by staying away.

use std::num::NonZeroU32;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::period::{Calendar, Period};

pub const MAX_IDLE_PERIODS: u32 = 10_000;

/// The rule for those who enter one period. Its times are worked out here, so that SQL needs no calendar.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Idleness {
    /// The level below which it takes nobody.
    floor: usize,
    /// Latest first. A user loses a league for each of these by which they were idle already.
    marks: Vec<DateTime<Utc>>,
    /// The period's end. An opt-out from then on has no bearing on it.
    ends_at: DateTime<Utc>,
}

impl Idleness {
    /// `levels` are those that it may take a user through.
    pub fn new(
        calendar: Calendar,
        entered: &Period,
        periods_per_league: NonZeroU32,
        levels: std::ops::Range<usize>,
    ) -> Option<Self> {
        let (starts_at, ends_at) = entered.starts_at.zip(entered.ends_at)?;
        let mark = |leagues: usize| calendar.ago(leagues as u32 * periods_per_league.get(), starts_at).starts_at;
        Some(Self { floor: levels.start, marks: (1..levels.len()).filter_map(mark).collect(), ends_at })
    }
}
