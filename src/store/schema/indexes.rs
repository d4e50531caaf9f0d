//! Indexes on tables that may be large. A migration would block writes while it built one, so they
//! are built concurrently afterwards. Every statement is right without them, if slower.

use sqlx::{AssertSqlSafe, PgConnection};

use crate::{
    error::Result,
    store::{Db, Sql, connection::begin_untimed, locks, pruning},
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

/// Built once `keep_days` has been set. The first takes the place of [`EVENTS_BY_TIME`].
const FOR_PRUNING: &[(&str, &str)] =
    indexes!["events_in_time_order", "audit_entries_by_time", "rejected_records_by_time"];
const EVENTS_BY_TIME: &str = "events_by_time";

async fn is_built(conn: &mut PgConnection, name: &str) -> Result<bool> {
    let find = "SELECT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass(:index) AND indisvalid)";
    Sql::new(find).bind("index", format!("weekboard.{name}")).value(conn).await
}

pub async fn has_events_in_time_order(conn: &mut PgConnection) -> Result<bool> {
    is_built(conn, FOR_PRUNING[0].0).await
}

/// Whether `keep_days` has given [`build_missing`] more to do. The index that it drops last tells.
pub async fn are_due_for_pruning(conn: &mut PgConnection) -> Result<bool> {
    let query = "SELECT pruned_before IS NOT NULL AND to_regclass(:index) IS NOT NULL FROM weekboard.pruning";
    Sql::new(query).bind("index", format!("weekboard.{EVENTS_BY_TIME}")).value(conn).await
}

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
    let prunes = has_lock && pruning::read(conn).await?.pruned_before.is_some();
    for (name, definition) in INDEXES.iter().filter(|_| has_lock).chain(FOR_PRUNING.iter().filter(|_| prunes)) {
        if !is_built(conn, name).await? {
            tracing::info!(name, "building an index");
            drop_index(conn, name).await?;
            Sql::new(definition).fill("concurrently", "CONCURRENTLY").planned_each_time().execute(conn).await?;
        }
    }
    if prunes {
        drop_index(conn, EVENTS_BY_TIME).await?;
    }
    guard.rollback().await?;
    Ok(has_lock)
}

async fn drop_index(conn: &mut PgConnection, name: &str) -> Result<()> {
    let statement = format!("DROP INDEX CONCURRENTLY IF EXISTS weekboard.{name}");
    Ok(sqlx::raw_sql(AssertSqlSafe(statement)).execute(conn).await.map(drop)?)
}
