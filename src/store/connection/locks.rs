//! Transaction-level advisory locks, listed in the order in which they are taken.
//!
//! | Lock | Shared by | Held alone by |
//! |---|---|---|
//! | all boards | whoever holds a board | erasure, a change to several boards |
//! | board | | a step of background work on that board, a change to it |
//! | user | | erasure, void, merge, a second look by verify |
//! | any user | batches of events, which look for held users if they cannot get it | whoever holds a user |
//! | intake | batches of events, opening a period | a change to any board |
//! | period | batches of events | rebuild, regroup, the start of a carry |
//!
//! Batches take theirs in the SQL function `_begin_batch`, which has the same keys. They only try the locks
//! of users and periods, so a batch never waits for a job while it holds the intake.
//!
//! Whoever waits for a lock makes all later comers wait too. So the locks that others need are waited for
//! in short spells.

use std::{fmt::Display, time::Duration};

use sqlx::{AssertSqlSafe, PgConnection};
use tokio::time::sleep;

use super::sql::Sql;
use crate::{
    error::Result,
    store::{BoardId, PeriodId, schema::citus},
};

const GLOBAL: i32 = 1_466_262_370;
const PERIOD: i32 = GLOBAL + 1;
const BOARD: i32 = GLOBAL + 2;
const USER: i32 = GLOBAL + 3;

const INTAKE: i32 = 0;
const ALL_BOARDS: i32 = 1;
const MIGRATIONS: i32 = 2;
const INDEXES: i32 = 3;
const ANY_USER: i32 = 4;

/// A lock per period would exhaust PostgreSQL's lock table on a large import.
const PERIOD_SLOTS: i32 = 1024;
/// Long enough to get a turn between the short steps of a backlog, and no longer.
const BRIEFLY: Duration = Duration::from_millis(100);
/// Long enough for the usual batches in flight to end.
const SPELL: Duration = Duration::from_millis(500);

pub async fn migrations(tx: &mut PgConnection) -> Result<()> {
    sqlx::raw_sql(AssertSqlSafe(format!("SELECT {}", alone(GLOBAL, MIGRATIONS)))).execute(tx).await?;
    Ok(())
}

/// By the simple protocol, which leaves no snapshot behind for a concurrent build to wait for.
pub async fn try_indexes(tx: &mut PgConnection) -> Result<bool> {
    let lock = format!("SELECT WHERE pg_try_advisory_xact_lock({GLOBAL}, {INDEXES})");
    Ok(!sqlx::raw_sql(AssertSqlSafe(lock)).fetch_all(tx).await?.is_empty())
}

/// Waits until no board is being worked on, and keeps it so.
pub async fn all_boards(tx: &mut PgConnection) -> Result<()> {
    in_spells(tx, &alone(GLOBAL, ALL_BOARDS), BRIEFLY).await
}

/// Waits until no batch in flight can hold these users' events, and keeps it so. Others' events go on.
pub async fn users(tx: &mut PgConnection, user_ids: &[&str]) -> Result<()> {
    let lock = r#"SELECT pg_advisory_xact_lock(:class, key)
                  FROM (SELECT hashtext(unnest(:user_ids) COLLATE "C") AS key ORDER BY 1) keys"#;
    Sql::new(lock).bind("class", USER).bind("user_ids", user_ids).execute(tx).await?;
    // A batch only tries this one, so waiting for it holds up nobody.
    sqlx::raw_sql(AssertSqlSafe(format!("SELECT {}", alone(GLOBAL, ANY_USER)))).execute(&mut *tx).await?;

    // Batches that began while the last user was held did not get that lock, and may not have seen ours.
    await_batches(tx).await?;
    citus::finish_commits(tx).await
}

/// Waits until the batches that are in flight now have ended, and holds up none.
pub async fn await_batches(tx: &mut PgConnection) -> Result<()> {
    let mut in_flight: Option<Vec<String>> = None;
    loop {
        let holders = "SELECT virtualtransaction FROM pg_locks \
                       WHERE locktype = 'advisory' AND classid = :class::oid AND objid = :key::oid AND mode = 'ShareLock' \
                         AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) \
                         AND granted AND coalesce(virtualtransaction = ANY (:in_flight), true)";
        let holders = Sql::new(holders).bind("class", GLOBAL).bind("key", INTAKE).bind("in_flight", &in_flight);
        if in_flight.insert(holders.column(tx).await?).is_empty() {
            return Ok(());
        }
        sleep(Duration::from_millis(2)).await;
    }
}

pub async fn board(tx: &mut PgConnection, board_id: BoardId) -> Result<()> {
    sqlx::raw_sql(AssertSqlSafe(format!("SELECT {}", board_locks(board_id)))).execute(tx).await?;
    Ok(())
}

/// Returns whether it got the lock.
pub async fn try_board(tx: &mut PgConnection, board_id: BoardId) -> Result<bool> {
    wait(tx, &board_locks(board_id), BRIEFLY).await
}

fn board_locks(board_id: BoardId) -> String {
    format!("pg_advisory_xact_lock_shared({GLOBAL}, {ALL_BOARDS}), pg_advisory_xact_lock({BOARD}, {board_id})")
}

pub async fn intake(tx: &mut PgConnection) -> Result<()> {
    in_spells(tx, &alone(GLOBAL, INTAKE), SPELL).await
}

pub async fn share_intake(tx: &mut PgConnection) -> Result<()> {
    let lock = Sql::new("SELECT pg_advisory_xact_lock_shared(:class, :key)");
    lock.bind("class", GLOBAL).bind("key", INTAKE).execute(tx).await.map(drop)
}

pub async fn period(tx: &mut PgConnection, period_id: PeriodId) -> Result<()> {
    in_spells(tx, &alone(PERIOD, format!("{period_id} % {PERIOD_SLOTS}")), SPELL).await
}

/// The codes of a statement that gave up waiting for a lock, or was chosen to end a deadlock.
pub(in crate::store) const REFUSALS: [&str; 2] = ["55P03", "40P01"];

pub fn was_refused(error: &sqlx::Error) -> bool {
    error.as_database_error().and_then(|error| error.code()).is_some_and(|code| REFUSALS.contains(&&*code))
}

fn alone(class: i32, key: impl Display) -> String {
    format!("pg_advisory_xact_lock({class}, {key})")
}

async fn in_spells(tx: &mut PgConnection, locks: &str, spell: Duration) -> Result<()> {
    while !wait(tx, locks, spell).await? {
        sleep(spell).await;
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
