//! What is kept in Redis, and under which names.
//!
//! | Key | Type | Holds |
//! |---|---|---|
//! | `state` | hash | The projector's `term`, its count of `writes` and its `position`. It expires, and so is the lease. |
//! | `wanted` | set | Groups that a reader looked for in vain |
//! | `<group>` | sorted set | Visible users by negated points, so that ties are in byte order; last, the member `""` |
//! | `<group>:extras` | hash | `""`: the term that completed it. `p<user>`: a profile. `h<user>`: a hidden user's points. |

use crate::store::periods::GroupKey;

/// A group that nobody has read for this many seconds expires.
pub const GROUP_SECONDS: u64 = 600;

pub struct Keys {
    prefix: String,
    pub state: String,
    pub wanted: String,
    pub channel: String,
}

impl Keys {
    pub fn new(database: &str) -> Self {
        let prefix = format!("weekboard:{database}:");
        let [state, wanted, channel] = ["state", "wanted", "commits"].map(|name| format!("{prefix}{name}"));
        Self { prefix, state, wanted, channel }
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
