//! Handing a period's points on to the next one, through a queue of users.
//!
//! Seeding, topping up, repair and catching up are all the same work: a user is queued, and
//! their carry is computed again from their points as they are then.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::{
    error::Result,
    store::{Board, BoardId, BoardPeriod, Change, PeriodId, Sql, Transaction, changes, locks, sql_file},
};

/// Rows of the next period stay locked for one chunk, so this bounds what events can wait.
const CHUNK: i64 = 2_000;

/// The labels, from `label` on, of the periods that end by `due_at` and have something to hand on.
pub async fn sources(
    conn: &mut PgConnection,
    board: &Board,
    label: &str,
    due_at: DateTime<Utc>,
    limit: Option<i64>,
) -> Result<Vec<String>> {
    let query = sql_file!("scores/carry_sources").board(board).bind("label", label.max(&board.kept_from));
    query.bind("due_at", due_at).bind("limit", limit).column(conn).await
}

/// The boards that may have periods for [`rule_out`].
pub async fn boards_to_examine(conn: &mut PgConnection, now: DateTime<Utc>) -> Result<Vec<BoardId>> {
    sql_file!("scores/boards_awaiting_carry").bind("now", now).column(conn).await
}

/// Stops looking for carry in past periods that have none to give. The caller holds the board's lock.
pub async fn rule_out(tx: &mut PgConnection, board: &Board, now: DateTime<Utc>) -> Result<()> {
    sql_file!("scores/rule_out_carry").board(board).bounds(&board.settings.calendar().at(now)).run(tx).await
}

pub async fn is_ruled_out(conn: &mut PgConnection, period_id: PeriodId) -> Result<bool> {
    let query = "SELECT EXISTS (SELECT FROM weekboard.board_periods WHERE id = :period_id AND predates_carry AND NOT feeds_next)";
    Sql::new(query).bind("period_id", period_id).value(conn).await
}

/// Undoes [`rule_out`] for the period before one that has opened, or been rebuilt, with carry-over.
pub async fn look_again_before(tx: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<()> {
    if let Some(before) = board.settings.calendar().before(&period.bounds).filter(|_| period.carry_over.0 > 0.0) {
        let unmark = "UPDATE weekboard.board_periods SET predates_carry = false \
                      WHERE board_id = :board_id AND label = :label AND predates_carry";
        Sql::new(unmark).board(board).bounds(&before).execute(tx).await?;
    }
    Ok(())
}

/// From this commit on, every batch queues the users that it changes in `source`.
pub async fn start_feeding(tx: &mut PgConnection, source: &BoardPeriod) -> Result<()> {
    locks::periods(tx, &[source.id]).await?;
    let update = Sql::new("UPDATE weekboard.board_periods SET feeds_next = true WHERE id = :period_id");
    update.period(source).execute(tx).await?;
    changes::bump_rules_version(tx).await.map(drop)
}

/// Queues the users who scored before feeding began. It holds up no event.
pub async fn queue_backlog(tx: &mut PgConnection, source: &BoardPeriod) -> Result<()> {
    sql_file!("scores/queue_backlog").period(source).run(tx).await
}

/// Carries one chunk of queued users into `target`. The caller holds the board's lock, so no
/// rebuild or regroup can change `target` meanwhile.
pub async fn carry_chunk(tx: &mut Transaction<'_>, source: &BoardPeriod, target: &BoardPeriod) -> Result<()> {
    let user_ids: Vec<String> =
        sql_file!("scores/take_from_queue").period(source).bind("limit", CHUNK).column(tx).await?;
    carry_users(tx, source, target, user_ids).await.map(drop)
}

/// Returns whether anybody's carry changed.
pub async fn carry_users(
    tx: &mut Transaction<'_>,
    source: &BoardPeriod,
    target: &BoardPeriod,
    user_ids: Vec<String>,
) -> Result<bool> {
    // It closed with the carry that it had, and only its own reopening brings it another.
    if target.results.is_some() {
        return Ok(false);
    }
    let carry =
        sql_file!("scores/carry_users").period(target).bind("previous_id", source.id).bind("user_ids", user_ids);
    let changed: Vec<String> = carry.column(tx).await?;
    if changed.is_empty() {
        return Ok(false);
    }
    // A user with no events whose carry is now nothing has faded out.
    sql_file!("scores/pass_on_carry").period(target).bind("user_ids", &changed).execute(tx).await?;
    tx.log(Change::of_scores(vec![target.id; changed.len()], changed, Vec::new())).await.map(|()| true)
}

pub async fn has_queued(conn: &mut PgConnection, source: &BoardPeriod) -> Result<bool> {
    let query = Sql::new("SELECT EXISTS (SELECT FROM weekboard.carry_queue WHERE period_id = :period_id)");
    query.period(source).value(conn).await
}

pub async fn queued_users(conn: &mut PgConnection) -> Result<i64> {
    Sql::new("SELECT count(*) FROM weekboard.carry_queue").value(conn).await
}
