//! Indexes on tables that may be large. A migration would block writes while it built one, so they
//! are built concurrently afterwards. Every statement is right without them, if slower.

use sqlx::{AssertSqlSafe, PgConnection};

use crate::{
    error::Result,
    store::{Db, Sql, connection::begin_untimed, locks},
};

macro_rules! indexes {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../sql/indexes/", $name, ".sql")))),*] };
}

const INDEXES: &[(&str, &str)] = indexes![
    "periods_awaiting_carry",
    "hidden_users",
    "scores_by_placed_group",
    "scores_by_league",
    "group_ranges_by_segment"
];

pub(in crate::store) async fn create_on_empty_tables(tx: &mut PgConnection) -> Result<()> {
    for (_, definition) in INDEXES {
        Sql::new(definition).fill("concurrently", "").planned_each_time().execute(tx).await?;
    }
    Ok(())
}

/// Builds those that are missing, or were left invalid by an interrupted build. Returns false if another
/// process is at it.
pub async fn build_missing(db: &Db) -> Result<bool> {
    db.run(async |guard| db.run(async |conn| build(conn, guard).await).await).await
}

/// A concurrent build cannot run in a transaction, so `guard` holds the lock meanwhile.
async fn build(conn: &mut PgConnection, guard: &mut PgConnection) -> Result<bool> {
    let begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0";
    let mut guard = begin_untimed(guard, begin).await?;
    let has_lock = locks::try_indexes(&mut guard).await?;
    for (name, definition) in INDEXES.iter().filter(|_| has_lock) {
        let find = "SELECT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass(:index) AND indisvalid)";
        if !Sql::new(find).bind("index", format!("weekboard.{name}")).value::<bool>(conn).await? {
            tracing::info!(name, "building an index");
            let drop = format!("DROP INDEX CONCURRENTLY IF EXISTS weekboard.{name}");
            sqlx::raw_sql(AssertSqlSafe(drop)).execute(&mut *conn).await?;
            Sql::new(definition).fill("concurrently", "CONCURRENTLY").planned_each_time().execute(conn).await?;
        }
    }
    guard.rollback().await?;
    Ok(has_lock)
}
