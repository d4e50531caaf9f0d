//! Brings the `weekboard` schema up to date, beside instances that are serving from it.

use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use sqlx::{PgConnection, migrate::MigrateError};

use super::{Schema, indexes};
use crate::store::{Sql, connection::begin_untimed, locks, schema, sql_text};

/// Every view and function in `sql/schema`, as the build script has joined them.
const DEFINITIONS: &str = include_str!(concat!(env!("OUT_DIR"), "/definitions.sql"));
const PATIENCE: Duration = Duration::from_secs(600);

/// Applies the missing migrations, all or none, and returns the schema's version.
pub async fn run(conn: &mut PgConnection) -> anyhow::Result<i64> {
    let server = "SELECT current_setting('server_version_num')::integer, current_setting('server_encoding')";
    let (version, encoding): (i32, String) = Sql::new(server).one(conn).await?;
    ensure!(version >= 150_000, "Weekboard needs PostgreSQL 15 or later, and this is {}", version / 10_000);
    ensure!(encoding == "UTF8", "groups are hashed from UTF-8, but this database's encoding is {encoding}");

    let started = Instant::now();
    loop {
        if let Schema::Usable { version } = schema::inspect(conn).await? {
            return Ok(version);
        }
        match attempt(conn).await {
            Err(error) if is_lock_refusal(&error) => {
                if started.elapsed() > PATIENCE {
                    bail!("cannot migrate: another session has been using Weekboard's tables for ten minutes");
                }
                tracing::warn!("the migration waits for a transaction that uses Weekboard's tables, and tries again");
                tokio::time::sleep(started.elapsed().clamp(Duration::from_millis(500), Duration::from_secs(5))).await;
            }
            outcome => outcome.context("cannot migrate the schema weekboard")?,
        }
    }
}

async fn attempt(conn: &mut PgConnection) -> anyhow::Result<()> {
    let mut tx = begin_untimed(conn, "BEGIN ISOLATION LEVEL READ COMMITTED").await?;
    match apply(&mut tx).await {
        Ok(()) => Ok(tx.commit().await?),
        // At once, since dropping it would keep its locks until the connection is used again.
        Err(error) => tx.rollback().await.map_or_else(|lost| Err(lost.into()), |()| Err(error)),
    }
}

async fn apply(tx: &mut PgConnection) -> anyhow::Result<()> {
    // sqlx's own lock is held by the session, which a transaction pooler does not keep.
    locks::migrations(tx).await?;
    let mut migrator = schema::migrator();
    migrator.set_locking(false).dangerous_set_table_name("weekboard.migrations");
    match schema::inspect(tx).await? {
        Schema::Usable { .. } => return Ok(()),
        // Asked for only when missing: even IF NOT EXISTS needs the right to create schemas.
        Schema::Missing => drop(migrator.create_schema("weekboard")),
        Schema::Outdated => {}
    }
    let is_new: bool = Sql::new("SELECT to_regclass('weekboard.events') IS NULL").value(tx).await?;
    sqlx::raw_sql(sql_text!("schema/lock_for_migration")).execute(&mut *tx).await?;
    migrator.run_direct(None, &mut *tx, false).await?;
    sqlx::raw_sql(DEFINITIONS).execute(&mut *tx).await?;
    if is_new {
        indexes::create_on_empty_tables(tx).await?;
    }
    Ok(())
}

fn is_lock_refusal(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _)) => locks::was_refused(cause),
        _ => error.downcast_ref().is_some_and(locks::was_refused),
    }
}
