//! Dividing a period into ranges of groups: waves, leagues and segments.

use std::{num::NonZeroU32, sync::Arc};

use serde::Deserialize;

use super::{
    group::group_of,
    idleness::Idleness,
    league::{League, LeagueStatus, Quota},
    order::Direction,
};

pub const MAX_GROUPS_PER_WAVE: u32 = 1_000;

/// The rules that a period with waves, leagues or segments opened with.
#[derive(Debug, Clone, Deserialize)]
pub struct Division {
    /// `None` where each segment is one ranking.
    pub group_size: Option<NonZeroU32>,
    pub groups_per_wave: Option<NonZeroU32>,
    pub leagues: Option<Vec<League>>,
    pub is_provisional: bool,
    pub segment_by: Option<String>,
    pub idleness: Option<Idleness>,
}

impl Division {
    /// Whether each segment is one ranking.
    pub fn ranks_segments(&self) -> bool {
        self.group_size.is_none()
    }

    pub fn status(&self, level: usize) -> Option<LeagueStatus> {
        Some(LeagueStatus::new(self.leagues.as_ref()?.get(level)?, level, self.is_provisional))
    }

    pub fn quota(&self, level: usize, direction: Direction) -> Option<Quota> {
        Some(Quota::new(self.leagues.as_ref()?.get(level)?, self.group_size?, direction))
    }
}

/// The groups among which the hash picks: a wave, a league, a segment, or all of a plain period.
#[derive(Debug, Clone, PartialEq)]
pub struct GroupRange {
    pub first_group: u32,
    pub total_groups: NonZeroU32,
    /// Its league's, or 0.
    pub level: usize,
    /// `None` without segments, and for the users who lack the attribute.
    pub segment: Option<Arc<str>>,
}

impl GroupRange {
    pub fn group_of(&self, user_id: &str, label: &str) -> u32 {
        self.first_group + group_of(user_id, label, self.total_groups)
    }

    pub fn contains(&self, group_id: u32) -> bool {
        group_id.checked_sub(self.first_group).is_some_and(|offset| offset < self.total_groups.get())
    }
}
