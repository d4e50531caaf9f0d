//! When each group last changed, and how far the change log has been followed.
//!
//! Nothing is evicted for being wrong. Instead everything cached carries the moment at which its
//! load began, and is used only if no change was applied after that moment. So a slow load cannot
//! put back what a commit has just changed.

use std::time::Duration;

use super::tick::{Latest, Tick};
use crate::store::changes::fingerprint;

/// The promise is one second; the rest is left for the answer to travel.
pub const MAX_LAG: Duration = Duration::from_millis(900);
/// All periods share these. A change to a group also expires any that has the same stamp.
const STAMPS: usize = 1 << 20;

pub struct Freshness {
    stamps: Box<[Latest]>,
    /// Every change committed before this moment has been applied.
    confirmed_at: Latest,
    /// Nothing from before this may be used, even where a somewhat old copy would do.
    pub forgot_at: Latest,
    pub boards_changed_at: Latest,
}

impl Freshness {
    pub fn new() -> Self {
        let stamps = (0..STAMPS).map(|_| Latest::new(Tick::LONG_AGO)).collect();
        let [confirmed_at, forgot_at, boards_changed_at] = [Tick::LONG_AGO; 3].map(Latest::new);
        Self { stamps, confirmed_at, forgot_at, boards_changed_at }
    }

    /// The moment of the last change to whatever has this number.
    pub fn stamp(&self, number: u32) -> &Latest {
        &self.stamps[number as usize % STAMPS]
    }

    pub fn user_stamp(&self, user_id: &str) -> &Latest {
        self.stamp(fingerprint(user_id) as u32)
    }

    pub fn confirm(&self, as_of: Tick) {
        self.confirmed_at.raise(as_of);
    }

    pub fn lag(&self) -> Duration {
        self.confirmed_at.get().age()
    }

    /// The moment before which a load is too old to use even if no change was applied. While
    /// the change log is followed, there is none.
    pub fn trusted_after(&self) -> Tick {
        let limit = Tick::ago(MAX_LAG);
        if self.confirmed_at.get() > limit { Tick::LONG_AGO } else { limit }
    }
}
