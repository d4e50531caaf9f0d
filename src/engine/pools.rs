//! How a process shares out its connections to PostgreSQL.

use std::time::Duration;

use super::{Engine, Role, WRITERS, background, events, rankings};
use crate::store::{Connector, Db};

/// Each kind of slow work has its own connections, so that it cannot hold up the others.
pub struct Pools {
    /// For short reads, those of rankings among them.
    pub reads: Db,
    /// For users' histories and events, which are not cached.
    pub history: Db,
    /// For reading whole periods.
    pub bulk: Db,
    pub writers: Db,
    /// For changing boards and users, and for ordering jobs.
    pub admin: Db,
    /// For voids, merges and erasures, which take turns anyway.
    pub corrections: Db,
    pub background: Db,
    pub webhooks: Db,
}

impl Pools {
    pub(super) fn new(database: &Connector, role: Role) -> Self {
        // Somebody is watching a command, and can stop it.
        let pool = |connections, seconds| {
            database.pool(connections, if role == Role::Server { Duration::from_secs(seconds) } else { Db::NO_LIMIT })
        };
        Self {
            reads: database.pool(8, rankings::TIME_LIMIT),
            history: database.pool(3, rankings::TIME_LIMIT),
            bulk: pool(Engine::EXPORTS_AT_ONCE as u32 + 1, 120),
            writers: database.pool(WRITERS as u32 + 1, events::COMMIT_TIME_LIMIT),
            admin: pool(3, 30),
            corrections: pool(1, 30),
            webhooks: pool(1, 10),
            background: database.pool(background::CONNECTIONS, Db::NO_LIMIT),
        }
    }
}
