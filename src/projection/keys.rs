//! What is kept in Redis, and under which names.
//!
//! | Key | Type | Holds |
//! |---|---|---|
//! | `last-write` | string | `<term>:<number>` of the last write that Redis has |
//! | `lease` | string | `<term>:<number> <position>`: where the projector had got with that write. It soon expires. |
//! | `wanted` | set | Groups that a reader looked for in vain. A channel of the same name says that there are some. |
//! | `<group>` | sorted set | Visible users by negated points, so that ties are in byte order; last, the member `""` |
//! | `<group>:extras` | hash | `""`: the term that completed it. `p<user>`: a profile. `h<user>`: a hidden user's points. |

use crate::store::periods::GroupKey;

/// A group that nobody has read for this many seconds expires.
pub const GROUP_SECONDS: u64 = 600;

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

    pub fn ranks(&self, GroupKey { period_id, revision, group_id }: GroupKey) -> String {
        format!("{}{period_id}:{revision}:{group_id}", self.prefix)
    }

    pub fn extras(&self, group: GroupKey) -> String {
        self.ranks(group) + ":extras"
    }

    /// The inverse of [`Self::ranks`].
    pub fn group(&self, ranks: &str) -> Option<GroupKey> {
        let mut parts = ranks.strip_prefix(&self.prefix)?.split(':');
        let (period_id, revision, group_id) = (parts.next()?, parts.next()?, parts.next()?);
        Some(GroupKey {
            period_id: period_id.parse().ok()?,
            revision: revision.parse().ok()?,
            group_id: group_id.parse().ok()?,
        })
    }
}
