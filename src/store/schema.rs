//! Brings the `weekboard` schema up to date.

use anyhow::{Context, bail, ensure};
use sqlx::{Connection, PgConnection, migrate::MigrateError, postgres::PgConnectOptions};

use super::locks;

/// Applies the missing migrations, all or none, and returns the schema's version.
pub async fn migrate(options: &PgConnectOptions) -> anyhow::Result<i64> {
    let connecting = tokio::time::timeout(std::time::Duration::from_secs(10), PgConnection::connect_with(options));
    let mut conn = connecting
        .await
        .context("PostgreSQL did not answer within 10 seconds")?
        .with_context(|| format!("cannot connect to PostgreSQL at {}:{}", options.get_host(), options.get_port()))?;

    // sqlx's own lock is held by the session, which a transaction pooler does not keep.
    let mut tx = conn.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
    locks::migrations(&mut tx).await?;
    let (version, encoding, has_schema): (i32, String, bool) = sqlx::query_as(
        "SELECT current_setting('server_version_num')::integer, current_setting('server_encoding'), \
                EXISTS (SELECT FROM pg_namespace WHERE nspname = 'weekboard')",
    )
    .fetch_one(&mut *tx)
    .await?;
    ensure!(version >= 150_000, "Weekboard needs PostgreSQL 15 or later, and this is {}", version / 10_000);
    ensure!(encoding == "UTF8", "groups are hashed from UTF-8, but this database's encoding is {encoding}");

    let mut migrator = sqlx::migrate!();
    migrator.set_locking(false).dangerous_set_table_name("weekboard.migrations");
    // Asked for only when missing: even IF NOT EXISTS needs the right to create schemas.
    if !has_schema {
        migrator.create_schema("weekboard");
    }
    let latest = migrator.iter().map(|migration| migration.version).max().unwrap_or_default();
    match migrator.run_direct(None, &mut *tx, false).await {
        Err(MigrateError::VersionMissing(newer)) => {
            bail!(
                "the database is at schema version {newer}, too new for this binary, which knows up to {latest}; upgrade Weekboard"
            )
        }
        outcome => outcome.context("cannot migrate the schema weekboard")?,
    }
    tx.commit().await?;
    conn.close().await?;
    Ok(latest)
}

/// A short name that differs between databases, even between copies of one.
pub async fn fingerprint(conn: &mut PgConnection) -> crate::error::Result<String> {
    let query = "SELECT left(md5(concat_ws(':', id, tableoid, \
                     (SELECT oid FROM pg_database WHERE datname = current_database()))), 12) \
                 FROM weekboard.installation";
    Ok(sqlx::query_scalar(query).fetch_one(conn).await?)
}

/// Removes the schema and all that is in it.
pub async fn drop_all(conn: &mut PgConnection) -> crate::error::Result<()> {
    sqlx::raw_sql("DROP SCHEMA weekboard CASCADE").execute(conn).await?;
    Ok(())
}
