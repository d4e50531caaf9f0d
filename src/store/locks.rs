//! Transaction-level advisory locks, listed in the order in which they are taken.
//!
//! | Lock | Shared by | Held alone by |
//! |---|---|---|
//! | all boards | whoever holds a board | erasure, a change to several boards |
//! | board | | a step of background work on that board, a change to it |
//! | intake | batches of events, opening a period | erasure, a change to any board |
//! | period | batches of events | rebuild, regroup, the start of a carry |
//!
//! Batches take theirs in the SQL function `_hold_periods`, which has the same keys. They only
//! try the period locks, so a batch never waits for a job while it holds the intake.

use std::time::Duration;

use sqlx::{AssertSqlSafe, PgConnection};

use super::{BoardId, PeriodId, sql::Sql};
use crate::error::Result;

const GLOBAL: i32 = 1_466_262_370;
const PERIOD: i32 = GLOBAL + 1;
const BOARD: i32 = GLOBAL + 2;

const INTAKE: i32 = 0;
const ALL_BOARDS: i32 = 1;
const MIGRATIONS: i32 = 2;
const INDEXES: i32 = 3;

/// A lock per period would exhaust PostgreSQL's lock table on a large import.
const PERIOD_SLOTS: i32 = 1024;
/// Long enough to get a turn between the short steps of a backlog, and no longer.
const BRIEFLY: &str = "100ms";

pub async fn migrations(tx: &mut PgConnection) -> Result<()> {
    alone(tx, GLOBAL, MIGRATIONS).await
}

/// By the simple protocol, which leaves no snapshot behind for a concurrent build to wait for.
pub async fn try_indexes(tx: &mut PgConnection) -> Result<bool> {
    let lock = format!("SELECT WHERE pg_try_advisory_xact_lock({GLOBAL}, {INDEXES})");
    Ok(!sqlx::raw_sql(AssertSqlSafe(lock)).fetch_all(tx).await?.is_empty())
}

/// Waits until nothing else is writing, and keeps it so. It waits for a long job in spells,
/// because the work on all other boards queues up behind it.
pub async fn everything(tx: &mut PgConnection) -> Result<()> {
    while !briefly(tx, &format!("pg_advisory_xact_lock({GLOBAL}, {ALL_BOARDS})")).await? {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    intake(tx).await
}

pub async fn board(tx: &mut PgConnection, board_id: BoardId) -> Result<()> {
    sqlx::raw_sql(AssertSqlSafe(format!("SELECT {}", board_locks(board_id)))).execute(tx).await?;
    Ok(())
}

/// Returns whether it got the lock.
pub async fn try_board(tx: &mut PgConnection, board_id: BoardId) -> Result<bool> {
    briefly(tx, &board_locks(board_id)).await
}

fn board_locks(board_id: BoardId) -> String {
    format!("pg_advisory_xact_lock_shared({GLOBAL}, {ALL_BOARDS}), pg_advisory_xact_lock({BOARD}, {board_id})")
}

pub async fn intake(tx: &mut PgConnection) -> Result<()> {
    alone(tx, GLOBAL, INTAKE).await
}

pub async fn share_intake(tx: &mut PgConnection) -> Result<()> {
    let lock = Sql::new("SELECT pg_advisory_xact_lock_shared(:class, :key)");
    lock.bind("class", GLOBAL).bind("key", INTAKE).execute(tx).await.map(drop)
}

pub async fn period(tx: &mut PgConnection, period_id: PeriodId) -> Result<()> {
    let lock = Sql::new("SELECT pg_advisory_xact_lock(:class, :period_id % :slots)").bind("class", PERIOD);
    lock.bind("period_id", period_id).bind("slots", PERIOD_SLOTS).execute(tx).await.map(drop)
}

/// Whether a statement gave up waiting for a lock, or was chosen to end a deadlock.
pub fn was_refused(error: &sqlx::Error) -> bool {
    error.as_database_error().and_then(|error| error.code()).is_some_and(|code| code == "55P03" || code == "40P01")
}

async fn alone(tx: &mut PgConnection, class: i32, key: i32) -> Result<()> {
    let lock = Sql::new("SELECT pg_advisory_xact_lock(:class, :key)");
    lock.bind("class", class).bind("key", key).execute(tx).await.map(drop)
}

async fn briefly(tx: &mut PgConnection, locks: &str) -> Result<bool> {
    let attempt = format!(
        "SAVEPOINT waiting; SET LOCAL lock_timeout = '{BRIEFLY}'; SELECT {locks}; \
         SET LOCAL lock_timeout TO DEFAULT; RELEASE waiting"
    );
    match sqlx::raw_sql(AssertSqlSafe(attempt)).execute(&mut *tx).await {
        Err(error) if was_refused(&error) => {
            sqlx::raw_sql("ROLLBACK TO waiting; RELEASE waiting").execute(tx).await?;
            Ok(false)
        }
        outcome => Ok(outcome.map(|_| true)?),
    }
}
