//! A pool of connections that a hung database cannot use up.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
    time::{Duration, Instant},
};

use sqlx::{
    Connection, PgConnection, PgPool, Postgres,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use super::limit::{Limit, Turn, holding};
use crate::{
    error::{Error, Result, within},
    store::Timeline,
};

const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(3);
/// A connection idle for longer may have died with a restart of the server, so it is pinged.
const TRUSTED_IDLE: Duration = Duration::from_millis(500);

const READ_ONLY: &str = "25006";

/// Makes pools that share one view of the database's history.
#[derive(Clone)]
pub struct Connector {
    pub options: PgConnectOptions,
    pub timeline: Timeline,
    /// Whether a standby will do.
    pub is_read_only: bool,
    /// Under a limit, all pools draw on one set of connections, so that none lies idle in one while another waits.
    shared: Option<(PgPool, Limit)>,
}

impl Connector {
    pub const LEAST_CONNECTIONS: u32 = Limit::LEAST;

    /// With `connections`, all of its pools together open no more than that.
    pub fn new(options: PgConnectOptions, is_read_only: bool, connections: Option<u32>) -> Self {
        let unlimited = Self { options, timeline: Timeline::default(), is_read_only, shared: None };
        let shared = connections.map(Limit::new).map(|limit| (unlimited.connections(limit.connections), limit));
        Self { shared, ..unlimited }
    }

    /// Under a limit, the pools of the result together leave so many connections to other pools.
    pub fn leaving(&self, connections: u32) -> Self {
        let narrow = |(pool, limit): (PgPool, Limit)| (pool, limit.at_most(limit.connections - connections));
        Self { shared: self.shared.clone().map(narrow), ..self.clone() }
    }

    /// The size for a pool that wants `most` connections, and makes do with `least` under the lowest limit.
    pub fn share(&self, least: u32, most: u32) -> u32 {
        self.shared.as_ref().map_or(most, |(_, limit)| limit.between(least, most))
    }

    pub fn pool(&self, max_connections: u32, time_limit: Duration) -> Db {
        let (pool, limit) = match &self.shared {
            Some((pool, limit)) => (pool.clone(), Some(Arc::new(limit.at_most(max_connections)))),
            None => (self.connections(max_connections), None),
        };
        Db { pool, limit, timeline: self.timeline.clone(), time_limit }
    }

    fn connections(&self, max_connections: u32) -> PgPool {
        let (on_acquire, on_connect) = (self.timeline.clone(), (!self.is_read_only).then(|| self.timeline.clone()));
        let pool = PgPoolOptions::new()
            .max_connections(max_connections)
            .acquire_timeout(ACQUIRE_TIMEOUT)
            .acquire_slow_threshold(ACQUIRE_TIMEOUT)
            .test_before_acquire(false)
            .before_acquire(move |conn, meta| {
                let is_current = !on_acquire.has_changed_within(meta.age);
                Box::pin(async move {
                    if is_current && meta.idle_for > TRUSTED_IDLE {
                        conn.ping().await?;
                    }
                    Ok(is_current)
                })
            })
            // If this fails, the pool closes the connection and tries again until its time is up.
            .after_connect(move |conn, _| {
                let timeline = on_connect.clone();
                Box::pin(async move {
                    let Some(timeline) = timeline else { return Ok(()) };
                    let reading = timeline.read(conn).await;
                    reading.map(drop).map_err(|error| sqlx::Error::Configuration(error.with_cause().into()))
                })
            });
        pool.connect_lazy_with(self.options.clone())
    }
}

#[derive(Clone)]
pub struct Db {
    pool: PgPool,
    limit: Option<Arc<Limit>>,
    pub timeline: Timeline,
    pub time_limit: Duration,
}

impl Db {
    /// For work whose length depends on the size of a period.
    pub const NO_LIMIT: Duration = Duration::MAX;

    /// The same connections, under another time limit.
    pub fn with_limit(&self, time_limit: Duration) -> Self {
        Self { time_limit, ..self.clone() }
    }

    /// Runs `work` on a connection, within the pool's time limit. If that passes, the server is replaced or the
    /// caller stops waiting, the connection is closed: the pool would wait for an answer that may never come.
    pub async fn run<T>(&self, work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>) -> Result<T> {
        // Boxed, or its kilobytes of state would be copied about by every request that the cache answers.
        Box::pin(async { self.session().run(work).await }).await
    }

    pub fn session(&self) -> Session {
        Session { db: self.clone(), kept: None }
    }

    /// A connection that is closed when dropped, unless [`Lease::finish`] is called.
    pub async fn lease(&self) -> Result<Lease> {
        let turn = match &self.limit {
            Some(limit) => limit.take_turn(self.time_limit).await?,
            None => Turn::new(),
        };
        Ok(Lease { conn: self.pool.acquire().await?, finished: false, _turn: turn })
    }
}

/// Keeps its connection from one call to the next, because the pool spends a round trip on each that comes back.
/// Under a limit it does not, since others may be waiting.
pub struct Session {
    db: Db,
    kept: Option<Kept>,
}

struct Kept {
    lease: Lease,
    leased_at: Instant,
    used_at: Instant,
}

impl Session {
    /// As [`Db::run`].
    pub async fn run<T>(&mut self, work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>) -> Result<T> {
        let (replaced, now) = (self.db.timeline.next_change(), Instant::now());
        let is_trusted = |kept: &Kept| {
            now - kept.used_at < TRUSTED_IDLE && !self.db.timeline.has_changed_within(now - kept.leased_at)
        };
        let (mut lease, leased_at, replaced) = match self.kept.take() {
            Some(kept) if is_trusted(&kept) => (kept.lease, kept.leased_at, replaced),
            doubtful => {
                doubtful.into_iter().for_each(|kept| kept.lease.finish());
                (self.db.lease().await?, now, self.db.timeline.next_change())
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = within(self.db.time_limit, async { Ok(holding(work(&mut lease)).await) }) => outcome?,
            () = replaced => return Err(Error::lost_database("the server was replaced")),
        };
        match &outcome {
            Err(error) if has_lost_the_primary(error) => {}
            // A transaction that was dropped has left its rollback unsent, which the pool sees to.
            Ok(_) if self.db.limit.is_none() && !lease.should_flush() => {
                self.kept = Some(Kept { lease, leased_at, used_at: Instant::now() })
            }
            _ => lease.finish(),
        }
        outcome
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.kept.take().into_iter().for_each(|kept| kept.lease.finish());
    }
}

fn has_lost_the_primary(error: &Error) -> bool {
    matches!(error, Error::DatabaseUnavailable(_)) && error.sqlstate().is_none_or(|code| code == READ_ONLY)
}

pub struct Lease {
    conn: PoolConnection<Postgres>,
    finished: bool,
    _turn: Turn,
}

impl Lease {
    pub fn finish(mut self) {
        self.finished = true;
    }
}

impl Deref for Lease {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        &self.conn
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut PgConnection {
        &mut self.conn
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if !self.finished {
            self.conn.close_on_drop();
        }
    }
}
