//! Deleting old events: the setting, how far it has come, and what goes with them.

pub mod bases;
pub mod slices;

use chrono::{DateTime, Utc};
use sqlx::{FromRow, PgConnection};

use crate::{
    error::Result,
    store::{Sql, changes, sql_file},
};

const RECORDS_AT_ONCE: i64 = 5_000;

#[derive(Debug, Clone, Copy, PartialEq, FromRow)]
pub struct Pruning {
    keep_days: Option<i32>,
    pub pruned_before: Option<DateTime<Utc>>,
    /// How far the deleting has come.
    pub deleted_before: DateTime<Utc>,
}

impl Pruning {
    pub fn keep_days(&self) -> Option<u32> {
        self.keep_days.map(i32::cast_unsigned)
    }
}

pub async fn read(conn: &mut PgConnection) -> Result<Pruning> {
    Sql::new("SELECT keep_days, pruned_before, deleted_before FROM weekboard.pruning").one(conn).await
}

/// Tells writers, and never moves `pruned_before` back. The caller holds the intake, so from the commit on, no event
/// from before it can be stored.
pub async fn publish(
    tx: &mut PgConnection,
    keep_days: Option<u32>,
    pruned_before: Option<DateTime<Utc>>,
) -> Result<()> {
    let update =
        "UPDATE weekboard.pruning SET keep_days = :keep_days, pruned_before = greatest(pruned_before, :pruned_before)";
    let update = Sql::new(update).bind("keep_days", keep_days.map(u32::cast_signed));
    update.bind("pruned_before", pruned_before).run(tx).await?;
    changes::bump_rules_version(tx).await.map(drop)
}

/// The caller holds the ledger.
pub async fn record_progress(tx: &mut PgConnection, deleted_before: DateTime<Utc>) -> Result<()> {
    let update = Sql::new("UPDATE weekboard.pruning SET deleted_before = :deleted_before");
    update.bind("deleted_before", deleted_before).run(tx).await
}

pub async fn count_events(conn: &mut PgConnection, before: DateTime<Utc>) -> Result<i64> {
    let query = Sql::new("SELECT count(*) FROM weekboard.events WHERE occurred_at < :pruned_before");
    query.bind("pruned_before", before).planned_each_time().value(conn).await
}

/// Deletes some of the dead letters, audit entries and finished webhook messages. Returns whether more may be left.
pub async fn delete_records(tx: &mut PgConnection, before: DateTime<Utc>) -> Result<bool> {
    let delete = sql_file!("pruning/delete_records").bind("pruned_before", before).bind("limit", RECORDS_AT_ONCE);
    Ok(delete.planned_each_time().value::<i64>(tx).await? >= RECORDS_AT_ONCE)
}
