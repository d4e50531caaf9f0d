//! Dividing a period into ranges of groups: waves, leagues, or both.

use std::num::NonZeroU32;

use serde::Deserialize;

use super::{
    group::group_of,
    league::{League, LeagueStatus, Quota},
    order::Direction,
};

pub const MAX_GROUPS_PER_WAVE: u32 = 1_000;

/// The rules that a period with waves or leagues opened with.
#[derive(Debug, Clone, Deserialize)]
pub struct Division {
    pub group_size: NonZeroU32,
    pub groups_per_wave: Option<NonZeroU32>,
    pub leagues: Option<Vec<League>>,
    pub is_provisional: bool,
}

impl Division {
    pub fn status(&self, level: usize) -> Option<LeagueStatus> {
        Some(LeagueStatus::new(self.leagues.as_ref()?.get(level)?, level, self.is_provisional))
    }

    pub fn quota(&self, level: usize, direction: Direction) -> Option<Quota> {
        Some(Quota::new(self.leagues.as_ref()?.get(level)?, self.group_size, direction))
    }
}

/// The groups among which the hash picks: a wave, a league, or all of a plain period.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GroupRange {
    pub first_group: u32,
    pub total_groups: NonZeroU32,
    /// Its league's, or 0.
    pub level: usize,
}

impl GroupRange {
    pub fn group_of(self, user_id: &str, label: &str) -> u32 {
        self.first_group + group_of(user_id, label, self.total_groups)
    }

    pub fn contains(self, group_id: u32) -> bool {
        group_id.checked_sub(self.first_group).is_some_and(|offset| offset < self.total_groups.get())
    }
}
