//! A pool of connections that a hung database cannot use up.

use std::{
    io,
    ops::{Deref, DerefMut},
    time::Duration,
};

use sqlx::{
    Connection, PgConnection, PgPool, PgTransaction, Postgres,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use crate::error::{Error, Result};

const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(3);
/// A connection idle for longer may have died with a restart of the server, so it is pinged.
const TRUSTED_IDLE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Db {
    pool: PgPool,
    time_limit: Duration,
}

impl Db {
    /// For work whose length depends on the size of a period.
    pub const NO_LIMIT: Duration = Duration::from_secs(24 * 60 * 60);

    pub fn new(options: &PgConnectOptions, max_connections: u32, time_limit: Duration) -> Self {
        let pool = PgPoolOptions::new()
            .max_connections(max_connections)
            .acquire_timeout(ACQUIRE_TIMEOUT)
            .acquire_slow_threshold(ACQUIRE_TIMEOUT)
            .test_before_acquire(false)
            .before_acquire(|conn, meta| {
                Box::pin(async move {
                    if meta.idle_for > TRUSTED_IDLE {
                        conn.ping().await?;
                    }
                    Ok(true)
                })
            })
            .after_connect(|conn, _| {
                let prepare = sqlx::raw_sql(include_str!("../../sql/service/prepare_session.sql"));
                Box::pin(async move { prepare.execute(conn).await.map(drop) })
            });
        Self { pool: pool.connect_lazy_with(options.clone()), time_limit }
    }

    /// Runs `work` on a connection, within the pool's time limit. If that passes or the caller
    /// stops waiting, the connection is closed: the pool would wait for an answer that may never come.
    pub async fn run<T>(&self, work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>) -> Result<T> {
        // Boxed, or its kilobytes of state would be copied about by every request that the cache answers.
        Box::pin(async {
            let mut lease = self.lease().await?;
            let outcome = Self::within(self.time_limit, async { Ok(work(&mut lease).await) }).await?;
            lease.finish();
            outcome
        })
        .await
    }

    /// A connection that is closed when dropped, unless [`Lease::finish`] is called.
    pub async fn lease(&self) -> Result<Lease> {
        Ok(Lease { conn: self.pool.acquire().await?, finished: false })
    }

    /// Gives up on `work` after `limit`, as on a lost database.
    pub async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
        let timed_out = || Error::from(sqlx::Error::Io(io::ErrorKind::TimedOut.into()));
        tokio::time::timeout(limit, work).await.unwrap_or_else(|_| Err(timed_out()))
    }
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

/// Begins a transaction that PostgreSQL ends by itself if this process freezes while holding locks.
pub async fn begin(conn: &mut PgConnection) -> Result<PgTransaction<'_>> {
    Ok(conn.begin_with("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL jit = off").await?)
}
