//! A transaction that remembers what it wrote to the change log.

use std::ops::{Deref, DerefMut};

use sqlx::{AssertSqlSafe, Connection, PgConnection, PgTransaction};

use crate::{
    error::Result,
    store::{Change, changes, users::audit::Notice},
};

pub struct Transaction<'c> {
    inner: PgTransaction<'c>,
    changes: Vec<Change>,
    pub(in crate::store) notices: Vec<Notice>,
}

impl<'c> Transaction<'c> {
    /// It repeats the sessions' settings, which a pooler may not pass on. PostgreSQL ends it by itself if this
    /// process freezes while holding locks.
    pub async fn begin(conn: &'c mut PgConnection) -> Result<Self> {
        let begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off; \
                     SET LOCAL idle_in_transaction_session_timeout = '30s'";
        Ok(Self { inner: begin_untimed(conn, begin).await?, changes: Vec::new(), notices: Vec::new() })
    }

    /// All its statements read one snapshot, and none may write.
    pub async fn read_only(conn: &'c mut PgConnection) -> Result<Self> {
        let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off";
        Ok(Self { inner: begin_untimed(conn, begin).await?, changes: Vec::new(), notices: Vec::new() })
    }

    /// Tells every instance's caches of a change, once this has committed.
    pub(in crate::store) async fn log(&mut self, change: Change) -> Result<()> {
        changes::log(self, &change).await?;
        self.changes.push(change);
        Ok(())
    }

    /// The same, with aliases for the users' ids in the log.
    pub(in crate::store) async fn log_erased(&mut self, change: Change) -> Result<()> {
        changes::log(self, &change.with_aliases()).await?;
        self.changes.push(change);
        Ok(())
    }

    /// Returns what it changed, which this instance's caches must learn before the caller is answered.
    pub async fn commit(self) -> Result<Vec<Change>> {
        self.inner.commit().await?;
        self.notices.into_iter().for_each(Notice::log);
        Ok(self.changes)
    }

    pub async fn rollback(self) -> Result<()> {
        Ok(self.inner.rollback().await?)
    }
}

/// Runs `begin`, and turns off the role's limits on how long the transaction and its statements may take.
pub(in crate::store) async fn begin_untimed<'c>(
    conn: &'c mut PgConnection,
    begin: &'static str,
) -> sqlx::Result<PgTransaction<'c>> {
    let whole = if has_transaction_timeout(conn) { "; SET LOCAL transaction_timeout = 0" } else { "" };
    conn.begin_with(AssertSqlSafe(format!("{begin}; SET LOCAL statement_timeout = 0{whole}"))).await
}

/// The setting came with PostgreSQL 17, and earlier releases refuse its name.
pub fn has_transaction_timeout(conn: &PgConnection) -> bool {
    conn.server_version_num() >= Some(170_000)
}

impl Deref for Transaction<'_> {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        &self.inner
    }
}

impl DerefMut for Transaction<'_> {
    fn deref_mut(&mut self) -> &mut PgConnection {
        &mut self.inner
    }
}
