//! Transaction-level advisory locks, listed in the order in which they are taken.
//!
//! | Lock | Shared by | Held alone by |
//! |---|---|---|
//! | upkeep | every step of background work | erasure |
//! | board | | a step of work on that board, a change to it |
//! | intake | batches of events, opening a period | erasure, a change to any board |
//! | period | batches of events | rebuild, regroup, the start of a carry |
//!
//! Batches take theirs in the SQL function `_hold_periods`, which has the same keys. They only
//! try the period locks, so a batch never waits for a job while it holds the intake.

use sqlx::PgConnection;

use crate::error::Result;

const GLOBAL: i32 = 1_466_262_370;
const PERIOD: i32 = GLOBAL + 1;
const BOARD: i32 = GLOBAL + 2;

const INTAKE: i32 = 0;
const UPKEEP: i32 = 1;
const MIGRATIONS: i32 = 2;

/// A lock per period would exhaust PostgreSQL's lock table on a large import.
const PERIOD_SLOTS: i32 = 1024;

pub async fn migrations(tx: &mut PgConnection) -> Result<()> {
    alone(tx, GLOBAL, MIGRATIONS).await
}

/// Waits until nothing else is writing, and keeps it so.
pub async fn everything(tx: &mut PgConnection) -> Result<()> {
    alone(tx, GLOBAL, UPKEEP).await?;
    intake(tx).await
}

pub async fn board(tx: &mut PgConnection, board_id: i32) -> Result<()> {
    shared(tx, GLOBAL, UPKEEP).await?;
    alone(tx, BOARD, board_id).await
}

pub async fn intake(tx: &mut PgConnection) -> Result<()> {
    alone(tx, GLOBAL, INTAKE).await
}

pub async fn share_intake(tx: &mut PgConnection) -> Result<()> {
    shared(tx, GLOBAL, INTAKE).await
}

pub async fn period(tx: &mut PgConnection, period_id: i32) -> Result<()> {
    alone(tx, PERIOD, period_id % PERIOD_SLOTS).await
}

async fn alone(tx: &mut PgConnection, class: i32, key: i32) -> Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock($1, $2)").bind(class).bind(key).execute(tx).await?;
    Ok(())
}

async fn shared(tx: &mut PgConnection, class: i32, key: i32) -> Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock_shared($1, $2)").bind(class).bind(key).execute(tx).await?;
    Ok(())
}
