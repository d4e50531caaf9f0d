//! Transaction-level advisory locks, listed in the order in which they are taken.
//!
//! | Lock | Shared by | Held alone by |
//! |---|---|---|
//! | all boards | whoever holds a board | a change to several boards |
//! | board | | a step of background work on that board, a change to it |
//! | ledger | a step of a job, a preview | a step that deletes old events or base tallies |
//! | work on a period | a correction that has waited for it | a step that reads or writes its scores |
//! | period | batches of events | rebuild, regroup, close, moving users, the start of a carry |
//! | corrections | batches of events, whoever takes the intake or deletes old events | a void, merge, erasure or opt-out, a second look by verify |
//! | feeds | | a step of the feeds, an erasure |
//! | user | | a void, merge, erasure or opt-out |
//! | hiding | hiding a user or putting them back, a merge | a close, as it leaves out who is hidden |
//! | intake | batches of events, opening a period, setting attributes | a change to any board, a close, a move of `pruned_before` |
//!
//! Batches take theirs in the SQL function `_begin_batch`, which has the same keys. They take the intake first and
//! only try the others, so a batch never waits for a job.
//!
//! Whoever waits for a lock makes all later comers wait too. So the locks that others need are waited for
//! in short tries, with pauses between.

use std::{fmt::Display, time::Duration};

use sqlx::{AssertSqlSafe, PgConnection};
use tokio::time::sleep;

use super::sql::{Sql, sql_text};
use crate::{
    error::Result,
    store::{BoardId, PeriodId, schema::citus},
};

const GLOBAL: i32 = 1_466_262_370;
const PERIOD: i32 = GLOBAL + 1;
const BOARD: i32 = GLOBAL + 2;
const USER: i32 = GLOBAL + 3;
const WORK: i32 = GLOBAL + 4;

const INTAKE: i32 = 0;
const ALL_BOARDS: i32 = 1;
const MIGRATIONS: i32 = 2;
const INDEXES: i32 = 3;
const CORRECTIONS: i32 = 4;
const HIDING: i32 = 5;
const FEEDS: i32 = 6;
const LEDGER: i32 = 7;

/// A lock per period would exhaust PostgreSQL's lock table on a large import.
const PERIOD_SLOTS: i32 = 1024;
/// Long enough to get a turn between the short steps of a backlog, and no longer.
const BRIEFLY: Duration = Duration::from_millis(100);
/// Long enough for the usual batches in flight to end.
const ONE_TRY: Duration = Duration::from_millis(500);

pub async fn migrations(tx: &mut PgConnection) -> Result<()> {
    take(tx, &alone(GLOBAL, MIGRATIONS)).await
}

/// By the simple protocol, which leaves no snapshot behind for a concurrent build to wait for.
pub async fn try_indexes(tx: &mut PgConnection) -> Result<bool> {
    let lock = format!("SELECT WHERE pg_try_advisory_xact_lock({GLOBAL}, {INDEXES})");
    Ok(!sqlx::raw_sql(AssertSqlSafe(lock)).fetch_all(tx).await?.is_empty())
}

/// Waits until no board is being worked on, and keeps it so.
pub async fn all_boards(tx: &mut PgConnection) -> Result<()> {
    keep_trying(tx, &alone(GLOBAL, ALL_BOARDS), BRIEFLY).await
}

pub async fn board(tx: &mut PgConnection, board_id: BoardId) -> Result<()> {
    take(tx, &board_locks(board_id)).await
}

/// Returns whether it got the lock.
pub async fn try_board(tx: &mut PgConnection, board_id: BoardId) -> Result<bool> {
    wait(tx, &board_locks(board_id), BRIEFLY).await
}

fn board_locks(board_id: BoardId) -> String {
    format!("{}, {}", shared(GLOBAL, ALL_BOARDS), alone(BOARD, board_id))
}

/// Keeps every event and base tally where it is. A board that is read afterwards tells which events are gone.
pub async fn share_ledger(tx: &mut PgConnection) -> Result<()> {
    take(tx, &shared(GLOBAL, LEDGER)).await?;
    citus::finish_commits(tx).await
}

/// Returns whether it got the lock.
pub async fn try_ledger(tx: &mut PgConnection) -> Result<bool> {
    wait(tx, &alone(GLOBAL, LEDGER), BRIEFLY).await
}

/// Keeps corrections away from these periods. One that is under way may not have seen that, and is waited out.
pub async fn work_on(tx: &mut PgConnection, period_ids: &[PeriodId]) -> Result<()> {
    keep_trying(tx, &each(period_ids, |id| alone(WORK, id)), ONE_TRY).await?;
    let pass =
        format!("SAVEPOINT passing; SELECT {}; ROLLBACK TO passing; RELEASE passing", shared(GLOBAL, CORRECTIONS));
    Ok(sqlx::raw_sql(AssertSqlSafe(pass)).execute(tx).await.map(drop)?)
}

/// Returns whether no step is at work on these periods, and keeps it so. Only one who `queues` is sure of a turn
/// between two short steps.
pub async fn try_pause_work(tx: &mut PgConnection, period_ids: &[PeriodId], queues: bool) -> Result<bool> {
    let limit = if queues { BRIEFLY } else { Duration::from_millis(1) };
    Ok(period_ids.is_empty() || wait(tx, &each(period_ids, |id| shared(WORK, id)), limit).await?)
}

/// All or none, since other periods share their slots, in any order.
pub async fn periods(tx: &mut PgConnection, period_ids: &[PeriodId]) -> Result<()> {
    keep_trying(tx, &each(period_ids, |id| alone(PERIOD, format!("{id} % {PERIOD_SLOTS}"))), ONE_TRY).await
}

/// Waits for the turn among corrections, and returns the periods that steps are at work on. No other step starts
/// before the commit. A batch only tries this lock, so waiting for it holds up no event.
pub async fn corrections(tx: &mut PgConnection) -> Result<Vec<PeriodId>> {
    take(tx, &alone(GLOBAL, CORRECTIONS)).await?;
    holders("SELECT objid::integer FROM ({{holders}}) h WHERE mode = 'ExclusiveLock'", WORK).column(tx).await
}

pub async fn pause_corrections(tx: &mut PgConnection) -> Result<()> {
    take(tx, &shared(GLOBAL, CORRECTIONS)).await
}

/// Waits until no batch in flight can hold these users' events, and keeps it so. Others' events go on.
pub async fn users(tx: &mut PgConnection, user_ids: &[impl AsRef<str>]) -> Result<()> {
    take(tx, &alone(GLOBAL, CORRECTIONS)).await?;
    let lock = Sql::new(r#"SELECT pg_advisory_xact_lock(:class, hashtext(unnest(:user_ids) COLLATE "C"))"#);
    lock.bind("class", USER).bind("user_ids", Vec::from_iter(user_ids.iter().map(AsRef::as_ref))).execute(tx).await?;
    // Batches that did not get the first lock went on without it, and may not have seen these.
    await_batches(tx).await?;
    citus::finish_commits(tx).await
}

/// Waits until the batches that are in flight now have ended, and holds up none.
pub async fn await_batches(tx: &mut PgConnection) -> Result<()> {
    let mut in_flight: Option<Vec<String>> = None;
    loop {
        let batches = "SELECT virtualtransaction FROM ({{holders}}) h WHERE objid = :key::oid AND mode = 'ShareLock' \
                       AND coalesce(virtualtransaction = ANY (:in_flight), true)";
        let batches = holders(batches, GLOBAL).bind("key", INTAKE).bind("in_flight", &in_flight);
        if in_flight.insert(batches.column(tx).await?).is_empty() {
            return Ok(());
        }
        sleep(Duration::from_millis(2)).await;
    }
}

fn holders(query: &'static str, class: i32) -> Sql {
    Sql::new(query).include("holders", sql_text!("connection/lock_holders")).bind("class", class)
}

/// Waits for the step under way, which may be about to store the ids that it has read.
pub async fn feeds(tx: &mut PgConnection) -> Result<()> {
    take(tx, &alone(GLOBAL, FEEDS)).await
}

/// Returns whether it got the lock.
pub async fn try_feeds(tx: &mut PgConnection) -> Result<bool> {
    wait(tx, &alone(GLOBAL, FEEDS), BRIEFLY).await
}

pub async fn hiding(tx: &mut PgConnection) -> Result<()> {
    take(tx, &alone(GLOBAL, HIDING)).await
}

pub async fn share_hiding(tx: &mut PgConnection) -> Result<()> {
    take(tx, &shared(GLOBAL, HIDING)).await
}

/// Keeps corrections away too, since they go by the same rules as events.
pub async fn intake(tx: &mut PgConnection) -> Result<()> {
    pause_corrections(tx).await?;
    keep_trying(tx, &alone(GLOBAL, INTAKE), ONE_TRY).await
}

pub async fn share_intake(tx: &mut PgConnection) -> Result<()> {
    take(tx, &shared(GLOBAL, INTAKE)).await
}

/// The codes of a statement that gave up waiting for a lock, or was chosen to end a deadlock.
pub(in crate::store) const REFUSALS: [&str; 2] = ["55P03", "40P01"];

pub fn was_refused(error: &sqlx::Error) -> bool {
    error.as_database_error().and_then(|error| error.code()).is_some_and(|code| REFUSALS.contains(&&*code))
}

fn alone(class: i32, key: impl Display) -> String {
    format!("pg_advisory_xact_lock({class}, {key})")
}

fn shared(class: i32, key: impl Display) -> String {
    format!("pg_advisory_xact_lock_shared({class}, {key})")
}

fn each(period_ids: &[PeriodId], lock: impl Fn(&PeriodId) -> String) -> String {
    Vec::from_iter(period_ids.iter().map(lock)).join(", ")
}

async fn take(tx: &mut PgConnection, locks: &str) -> Result<()> {
    Ok(sqlx::raw_sql(AssertSqlSafe(format!("SELECT {locks}"))).execute(tx).await.map(drop)?)
}

async fn keep_trying(tx: &mut PgConnection, locks: &str, limit: Duration) -> Result<()> {
    while !wait(tx, locks, limit).await? {
        // Of any length, so that two who want each other's locks do not meet again.
        sleep(limit.mul_f32(0.5 + fastrand::f32())).await;
    }
    Ok(())
}

/// Returns whether it got the locks in time.
async fn wait(tx: &mut PgConnection, locks: &str, limit: Duration) -> Result<bool> {
    let milliseconds = limit.as_millis();
    let attempt = format!(
        "SAVEPOINT waiting; SET LOCAL lock_timeout = {milliseconds}; SELECT {locks}; \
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
