//! How a process shares out its connections to PostgreSQL.

use std::time::Duration;

use super::{Engine, Role, WRITERS, background, events, rankings};
use crate::store::{Connector, Db};

/// What slow work must leave under a limit: two for writers, one for building an index, and one for short reads.
const KEPT_FROM_SLOW_WORK: u32 = 4;

/// Each kind of slow work has its own connections, or under a limit its share, so that it cannot hold up the others.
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
        let seconds = |seconds| if role == Role::Server { Duration::from_secs(seconds) } else { Db::NO_LIMIT };
        // The lowest limit gives it six connections. Exports and background work can last for hours, so they get
        // five of those at most, and changes and corrections always have one.
        let slow = database.leaving(KEPT_FROM_SLOW_WORK);
        Self {
            reads: database.pool(8, rankings::TIME_LIMIT),
            history: database.pool(3, rankings::TIME_LIMIT),
            bulk: slow.pool(database.share(2, Engine::EXPORTS_AT_ONCE as u32 + 1), seconds(120)),
            writers: database.pool(database.share(2, WRITERS as u32 + 1), events::COMMIT_TIME_LIMIT),
            admin: slow.pool(3, seconds(30)),
            corrections: slow.pool(1, seconds(30)),
            webhooks: database.pool(1, seconds(10)),
            background: slow.pool(database.share(3, background::CONNECTIONS), Db::NO_LIMIT),
        }
    }
}
