//! Finds rows that were added to what an earlier import gave the same user, kind and time. Those are often totals that
//! have grown, and then count twice.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};

use super::{survey::DERIVED, totals::TOTAL};
use crate::{engine::Engine, error::Result, rules::event::Event};

/// All of each user's events are read, so asking about every user could take longer than the import.
const MAX_USERS: usize = 2_000;
const PREFIXES: [&str; 2] = [DERIVED, TOTAL];

#[derive(Debug, Default)]
pub struct Additions {
    pub rows: u64,
    /// Whether only some of the users were looked at.
    pub is_partial: bool,
}

/// The first users who got new rows without ids of their own.
#[derive(Default)]
pub struct Sample {
    user_ids: BTreeSet<String>,
    is_partial: bool,
}

impl Sample {
    pub fn add(&mut self, events: &[Event]) {
        for event in events.iter().filter(|event| PREFIXES.iter().any(|prefix| event.event_id.starts_with(prefix))) {
            if self.user_ids.len() < MAX_USERS {
                self.user_ids.insert(event.user_id.clone());
            } else if !self.user_ids.contains(&event.user_id) {
                self.is_partial = true;
                return;
            }
        }
    }

    /// `started` is when this import did.
    pub async fn count(self, engine: &Engine, started: DateTime<Utc>) -> Result<Additions> {
        let rows = engine.count_additions(&Vec::from_iter(self.user_ids), &PREFIXES, started).await?;
        Ok(Additions { rows, is_partial: self.is_partial })
    }
}
