//! The order of a ranking. The SQL functions `_sign` and `_tiebreak` say the same.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::league::Reason;

/// Whether more points rank higher, or fewer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    #[default]
    Desc,
    Asc,
}

/// Whether equal points share a rank, or whoever reached them first ranks higher.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ties {
    #[default]
    Shared,
    Earliest,
}

#[derive(Debug, Clone, Default)]
pub struct Score {
    pub user_id: Box<str>,
    pub points: f64,
    /// In microseconds since 1970; 0 where ties are shared.
    pub reached_at: i64,
    pub profile: Option<Box<RawValue>>,
    /// Why its user is in their league.
    pub reason: Option<Reason>,
    /// Whether it goes down a league though it has no rank.
    pub is_demoted: bool,
    /// In a cached copy, the number of the batch that last updated it; 0 as it was loaded.
    pub batch_number: i64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Order {
    pub direction: Direction,
    pub ties: Ties,
}

impl Order {
    /// A number that is lower for better points. It also turns such a number back into points, and never gives -0.
    pub fn sort_points(self, points: f64) -> f64 {
        match self.direction {
            Direction::Desc => 0.0 - points,
            Direction::Asc => 0.0 + points,
        }
    }

    /// `Less` if `a` ranks higher, and `Equal` if the two share a rank.
    pub fn compare(self, a: &Score, b: &Score) -> Ordering {
        self.sort_points(a.points).total_cmp(&self.sort_points(b.points)).then_with(|| match self.ties {
            Ties::Shared => Ordering::Equal,
            Ties::Earliest => (a.reached_at, &a.user_id).cmp(&(b.reached_at, &b.user_id)),
        })
    }

    /// Best first. Those who share a rank are listed by id.
    pub fn sort(self, scores: &mut [Score]) {
        scores.sort_unstable_by(|a, b| self.compare(a, b).then_with(|| a.user_id.cmp(&b.user_id)));
    }
}
