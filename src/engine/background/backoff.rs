//! Waiting longer after each failure in a row.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use crate::store::BoardId;

const LONGEST: Duration = Duration::from_secs(30);

/// 1 s after the first failure, and twice as long after each further one.
pub fn delay(failures: u32) -> Duration {
    Duration::from_secs(1 << failures.saturating_sub(1).min(8)).min(LONGEST)
}

/// For each board whose last step failed: how often in a row, and when to try again.
#[derive(Default)]
pub struct Backoff(HashMap<BoardId, (u32, Instant)>);

impl Backoff {
    pub fn is_waiting(&self, board_id: BoardId) -> bool {
        self.0.get(&board_id).is_some_and(|(_, retry_at)| *retry_at > Instant::now())
    }

    pub fn succeed(&mut self, board_id: BoardId) {
        self.0.remove(&board_id);
    }

    pub fn fail(&mut self, board_id: BoardId) -> Duration {
        let failures = self.0.get(&board_id).map_or(1, |(failures, _)| failures + 1);
        self.0.insert(board_id, (failures, Instant::now() + delay(failures)));
        delay(failures)
    }
}
