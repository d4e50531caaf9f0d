//! Leaving one board.

use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::period::Period;

/// One stretch of time for which a user has left a board.
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct OptOut {
    out_at: DateTime<Utc>,
    back_at: Option<DateTime<Utc>>,
}

impl OptOut {
    /// Whether the user is away at the period's end. The SQL function `_is_out` says the same.
    pub fn covers(self, period: &Period) -> bool {
        match period.ends_at {
            Some(end) => self.out_at < end && self.back_at.is_none_or(|back| end <= back),
            None => self.back_at.is_none(),
        }
    }
}
