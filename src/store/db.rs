//! A pool of connections that a hung database cannot use up.

use std::{
    ops::{Deref, DerefMut},
    time::Duration,
};

use sqlx::{
    Connection, PgConnection, PgPool, Postgres,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use crate::error::{Result, within};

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
    pub const NO_LIMIT: Duration = Duration::MAX;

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

    /// The same connections, under another time limit.
    pub fn with_limit(&self, time_limit: Duration) -> Self {
        Self { time_limit, ..self.clone() }
    }

    /// Runs `work` on a connection, within the pool's time limit. If that passes or the caller
    /// stops waiting, the connection is closed: the pool would wait for an answer that may never come.
    pub async fn run<T>(&self, work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>) -> Result<T> {
        // Boxed, or its kilobytes of state would be copied about by every request that the cache answers.
        Box::pin(async {
            let mut lease = self.lease().await?;
            let outcome = within(self.time_limit, async { Ok(work(&mut lease).await) }).await?;
            lease.finish();
            outcome
        })
        .await
    }

    /// A connection that is closed when dropped, unless [`Lease::finish`] is called.
    pub async fn lease(&self) -> Result<Lease> {
        Ok(Lease { conn: self.pool.acquire().await?, finished: false })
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
