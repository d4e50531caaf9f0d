//! A pool of connections that a hung database cannot use up.

use std::{
    ops::{Deref, DerefMut},
    time::{Duration, Instant},
};

use sqlx::{
    Connection, PgConnection, PgPool, Postgres,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgPoolOptions},
};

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
}

impl Connector {
    pub fn pool(&self, max_connections: u32, time_limit: Duration) -> Db {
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
        Db { pool: pool.connect_lazy_with(self.options.clone()), timeline: self.timeline.clone(), time_limit }
    }
}

#[derive(Clone)]
pub struct Db {
    pool: PgPool,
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
        Ok(Lease { conn: self.pool.acquire().await?, finished: false })
    }
}

/// Keeps its connection from one call to the next, because the pool spends a round trip on each that comes back.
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
            outcome = within(self.db.time_limit, async { Ok(work(&mut lease).await) }) => outcome?,
            () = replaced => return Err(Error::lost_database("the server was replaced")),
        };
        match &outcome {
            Err(error) if has_lost_the_primary(error) => {}
            // A transaction that was dropped has left its rollback unsent, which the pool sees to.
            Ok(_) if !lease.should_flush() => self.kept = Some(Kept { lease, leased_at, used_at: Instant::now() }),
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
