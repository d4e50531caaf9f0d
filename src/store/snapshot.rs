//! What a statement could see.

use std::{fmt, num::ParseIntError, str::FromStr};

/// A transaction's id.
pub type Xid = u64;

/// Which transactions had ended at some moment: PostgreSQL's `pg_snapshot`, on one timeline.
#[derive(Debug, Clone, PartialEq)]
pub struct Snapshot {
    pub(super) timeline: String,
    pub(super) first_unstarted: Xid,
    pub(super) running: Vec<Xid>,
}

impl Snapshot {
    pub fn timeline(&self) -> &str {
        &self.timeline
    }

    pub fn has_ended(&self, xid: Xid) -> bool {
        xid < self.first_unstarted && !self.running.contains(&xid)
    }

    /// Whether every transaction that had ended by `other` had ended by this one.
    pub fn covers(&self, other: &Self) -> bool {
        self.timeline == other.timeline
            && self.first_unstarted >= other.first_unstarted
            && !self.running.iter().any(|xid| other.has_ended(*xid))
    }
}

impl FromStr for Snapshot {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut numbers = text.split([':', ',']).filter(|part| !part.is_empty());
        let timeline = numbers.next().unwrap_or_default().to_owned();
        let first_unstarted = numbers.next().unwrap_or_default().parse()?;
        Ok(Self { timeline, first_unstarted, running: numbers.map(str::parse).collect::<Result<_, _>>()? })
    }
}

/// As PostgreSQL writes it, but with the timeline in place of the oldest running transaction.
impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let running: Vec<String> = self.running.iter().map(u64::to_string).collect();
        write!(f, "{}:{}:{}", self.timeline, self.first_unstarted, running.join(","))
    }
}

impl TryFrom<String> for Snapshot {
    type Error = ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
