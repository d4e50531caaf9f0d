//! Which schema a database has, and whether this binary can work with it.

pub mod citus;
pub mod indexes;
pub mod migrations;

use sqlx::{PgConnection, migrate::Migrator, types::Json};

pub use super::connection::has_transaction_timeout;
use super::{Sql, sql_file};
use crate::error::{Error, Result};

pub(in crate::store) fn migrator() -> Migrator {
    sqlx::migrate!()
}

pub fn latest_version() -> i64 {
    migrator().iter().map(|migration| migration.version).max().unwrap_or_default()
}

#[derive(Debug, PartialEq)]
pub enum Schema {
    Missing,
    Outdated,
    /// This binary's, or a later one that says that this binary can work with it.
    Usable {
        version: i64,
    },
}

/// Needs no right beyond the use of the schema.
pub async fn inspect(conn: &mut PgConnection) -> Result<Schema> {
    // Not by to_regclass, whose cache may predate a migration that this transaction has waited for.
    let find = "SELECT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = '_migrations') \
                FROM pg_namespace n WHERE nspname = 'weekboard'";
    let Some(has_versions): Option<bool> = Sql::new(find).column(conn).await?.pop() else { return Ok(Schema::Missing) };
    if !has_versions {
        return Ok(Schema::Outdated);
    }
    let applied: Vec<(i64, Vec<u8>, i64)> =
        Sql::new("SELECT version, checksum, oldest_binary FROM weekboard._migrations ORDER BY 1").rows(conn).await?;
    let latest = latest_version();
    if let Some((newer, ..)) = applied.iter().rfind(|(.., oldest_binary)| *oldest_binary > latest) {
        return Err(Error::TooNew(format!(
            "the database is at schema version {newer}, too new for this binary, which knows up to {latest}"
        )));
    }
    let has_all = migrator().iter().all(|known| applied.iter().any(|(_, checksum, _)| **checksum == *known.checksum));
    Ok(match applied.last() {
        Some((version, ..)) if has_all => Schema::Usable { version: *version },
        _ => Schema::Outdated,
    })
}

/// Stored JSON was valid when it was written, so what cannot be decoded comes from a later release.
pub(in crate::store) fn decode<T: serde::de::DeserializeOwned>(
    Json(stored): Json<serde_json::Value>,
    owner: impl std::fmt::Display,
) -> Result<T> {
    serde_path_to_error::deserialize(stored)
        .map_err(|error| Error::TooNew(format!("{owner} has a setting that is too new for this binary ({error})")))
}

/// A short name that differs between databases, even between copies of one.
pub async fn fingerprint(conn: &mut PgConnection) -> Result<String> {
    sql_file!("schema/fingerprint").value(conn).await
}

/// Removes the schema and all that is in it.
pub async fn drop_all(conn: &mut PgConnection) -> Result<()> {
    Sql::new("DROP SCHEMA IF EXISTS weekboard CASCADE").planned_each_time().run(conn).await
}
