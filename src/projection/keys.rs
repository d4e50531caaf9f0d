//! What is kept in Redis, and under which names.
//!
//! | Key | Type | Holds |
//! |---|---|---|
//! | `last-write` | string | `<term>:<number>` of the last write that Redis has |
//! | `lease` | string | `<term>:<number> <position>`: where the projector had got with that write. It soon expires. |
//! | `wanted` | set | Groups that a reader looked for in vain. A channel of the same name says that there are some. |
//! | `<group>` | sorted set | Visible users by their sort points, and then in byte order; last, the member `""` |
//! | `<group>:extras` | hash | `""`: the term that completed it. `p<user>`: a profile. `h<user>`: a hidden user's sort points. `t<user>`: their member's prefix. `r<user>`: the reason for their league. `d<user>`: there if they go down without a rank. |
//! | `erased:<alias>` | string | For a minute, the id behind an alias in the change log |
//!
//! Where ties go to the earliest, a member is the user's id after a prefix that says when they reached their points.

use crate::{
    rules::order::{Direction, Order, Score, Ties},
    store::GroupKey,
};

/// A group that nobody has read for this many seconds expires.
pub const GROUP_SECONDS: u64 = 600;

const PREFIX_DIGITS: usize = 16;

pub fn prefix_length(order: Order) -> usize {
    if order.ties == Ties::Earliest { PREFIX_DIGITS } else { 0 }
}

pub fn prefix(order: Order, score: &Score) -> String {
    if order.ties == Ties::Earliest { format!("{:0PREFIX_DIGITS$x}", score.reached_at) } else { String::new() }
}

/// A member's time and user.
pub fn split_member(order: Order, member: &str) -> (i64, &str) {
    let (prefix, user_id) = member.split_at_checked(prefix_length(order)).unwrap_or_default();
    (i64::from_str_radix(prefix, 16).unwrap_or_default(), user_id)
}

pub struct Keys {
    prefix: String,
    pub lease: String,
    pub last_write: String,
    pub wanted: String,
    pub channel: String,
}

impl Keys {
    pub fn new(database: &str) -> Self {
        // The braces put all keys in one slot of a cluster, as a script's keys must be.
        let prefix = format!("weekboard:{{{database}}}:");
        let [lease, last_write, wanted, channel] =
            ["lease", "last-write", "wanted", "commits"].map(|name| format!("{prefix}{name}"));
        Self { prefix, lease, last_write, wanted, channel }
    }

    pub fn ranks(&self, GroupKey { period_id, revision, group_id, order }: GroupKey) -> String {
        let direction = if order.direction == Direction::Asc { ":asc" } else { "" };
        let ties = if order.ties == Ties::Earliest { ":earliest" } else { "" };
        format!("{}{period_id}:{revision}:{group_id}{direction}{ties}", self.prefix)
    }

    pub fn erased(&self, alias: &str) -> String {
        format!("{}erased:{}", self.prefix, alias.trim())
    }

    pub fn extras(&self, group: GroupKey) -> String {
        self.ranks(group) + ":extras"
    }

    /// The inverse of [`Self::ranks`].
    pub fn group(&self, ranks: &str) -> Option<GroupKey> {
        let mut parts = ranks.strip_prefix(&self.prefix)?.split(':');
        let (period_id, revision, group_id) = (parts.next()?, parts.next()?, parts.next()?);
        let has = |flag| parts.clone().any(|part| part == flag);
        let direction = if has("asc") { Direction::Asc } else { Direction::Desc };
        Some(GroupKey {
            order: Order { direction, ties: if has("earliest") { Ties::Earliest } else { Ties::Shared } },
            period_id: period_id.parse().ok()?,
            revision: revision.parse().ok()?,
            group_id: group_id.parse().ok()?,
        })
    }
}
