//! The feed's items as readers see them, and the cursors between them.

use std::sync::Arc;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    Number,
    comparison::{Item, Scorer},
    league::Outcome,
};

pub const MAX_NOTIFY_EVERY: u32 = 86_400;
pub const KEPT_FOR: TimeDelta = TimeDelta::days(3);

#[derive(Debug, Serialize, ToSchema)]
pub struct Notification {
    /// Never given to another item.
    pub id: String,
    /// When the group was compared.
    pub at: DateTime<Utc>,
    /// Its label.
    pub period: String,
    /// The one to tell.
    pub user_id: String,
    pub points: Number,
    pub rank_before: i16,
    pub rank: i16,
    /// Only in a league, like `outcome`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome_before: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// The three nearest of the rivals who are ahead now and were not, nearest first.
    pub passed_by: Vec<Overtaker>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Overtaker {
    pub user_id: String,
    pub points: Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub profile: Option<Arc<RawValue>>,
}

impl Notification {
    /// `None` if it is left with nobody or nothing to tell. `shown` has nothing for a user who is erased, hidden or
    /// opted out. The view `notifications` says the same.
    pub fn new(
        id: String,
        at: DateTime<Utc>,
        period: &str,
        item: &Item,
        shown: impl Fn(Scorer) -> Option<Overtaker>,
    ) -> Option<Self> {
        let Item { ranks: [rank_before, rank], outcomes: [outcome_before, outcome], .. } = *item;
        let Overtaker { user_id, points, .. } = shown(item.user)?;
        let passed_by = Vec::from_iter(item.passed_by.iter().copied().filter_map(shown));
        let (at, period) = (at.trunc_subsecs(0), period.to_owned());
        (!passed_by.is_empty() || outcome_before != outcome).then_some(Self {
            id,
            at,
            period,
            user_id,
            points,
            rank_before,
            rank,
            outcome_before,
            outcome,
            passed_by,
        })
    }
}

/// A cursor is the number of the last item that was read, and a checksum that ties it to its feed.
pub struct Cursors<'a> {
    pub installation: &'a str,
    pub board: &'a str,
}

impl Cursors<'_> {
    pub fn write(&self, number: i64) -> String {
        let checksum = xxhash_rust::xxh3::xxh3_64(format!("{} {} {number}", self.installation, self.board).as_bytes());
        format!("{number:016x}{:08x}", checksum as u32)
    }

    pub fn read(&self, cursor: &str) -> Option<i64> {
        i64::from_str_radix(cursor.get(..16)?, 16).ok().filter(|number| self.write(*number) == cursor)
    }
}
