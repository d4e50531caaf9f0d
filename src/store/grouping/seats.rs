//! Giving out seats in divided periods, other than with a batch of events.

use sqlx::{FromRow, PgConnection};

use crate::{
    error::Result,
    rules::league::Reason,
    store::{Board, BoardPeriod, ScoreKey, Sql, locks, sql_file},
};

/// A user, and where their new seat is to be.
#[derive(FromRow)]
pub struct Mover {
    pub user_id: String,
    pub level: i32,
    pub segment: Option<String>,
    /// `None` keeps the one that they have.
    pub reason: Option<Reason>,
}

/// Whether anybody has events in the period and no row yet.
pub async fn has_newcomers(conn: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<bool> {
    let query = Sql::new("SELECT count(*) > 0 FROM ({{newcomers}}) newcomers");
    query.filter(board, &period.filter).period(period).planned_each_time().value(conn).await
}

/// Gives each of those an empty row, for a rebuild to fill.
pub async fn seat_newcomers(tx: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<()> {
    locks::periods(tx, &[period.id]).await?;
    let insert = sql_file!("grouping/seat_newcomers").include("arrivals", "ARRAY({{newcomers}})");
    insert.filter(board, &period.filter).period(period).planned_each_time().run(tx).await
}

/// Replaces the row of a user who has come back, and has no seat, by an empty one with a seat. Returns whether there
/// was such a row, and they have events. The caller holds the user, and then rescores them.
pub async fn seat_again(tx: &mut PgConnection, period: &BoardPeriod, user_id: &str) -> Result<bool> {
    let delete = "DELETE FROM weekboard.scores WHERE user_id = :user_id AND period_id = :period_id AND first_group IS NULL \
                  RETURNING tally <> '{}'";
    let has_events = Sql::new(delete).period(period).bind("user_id", user_id).column::<bool>(tx).await? == [true];
    if has_events {
        let insert = sql_file!("grouping/seat_newcomers").include("arrivals", "ARRAY[:user_id]");
        insert.period(period).bind("user_id", user_id).run(tx).await?;
    }
    Ok(has_events)
}

/// Seats the users who have a score and lack their seat, and returns whether there were any. The caller then revises
/// the period.
pub async fn seat_unseated(tx: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<bool> {
    let unseated = sql_file!("grouping/unseated").board(board).period(period).planned_each_time().rows(tx).await?;
    if unseated.is_empty() {
        return Ok(false);
    }
    locks::periods(tx, &[period.id]).await?;
    let user_ids = Vec::from_iter(move_users(tx, period, unseated).await?.into_iter().map(|key| key.user_id));
    // A final period closed without them, and only a reopening may change its results.
    let exclude = "UPDATE weekboard.scores SET excluded = :results_version > 0 \
                   WHERE period_id = :period_id AND user_id = ANY (:user_ids)";
    Sql::new(exclude).period(period).bind("user_ids", user_ids).run(tx).await.map(|()| true)
}

/// Gives each user a new seat, in this order, with their points, and returns where they are now. The caller holds the
/// period and then revises it, or holds its counters and these rows and then logs the change.
pub async fn move_users(tx: &mut PgConnection, period: &BoardPeriod, movers: Vec<Mover>) -> Result<Vec<ScoreKey>> {
    let (user_ids, levels, segments, reasons): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        movers.into_iter().map(|Mover { user_id, level, segment, reason }| (user_id, level, segment, reason)).collect();
    let update = sql_file!("grouping/move_users").period(period).bind("board_id", period.board_id);
    let update = update.bind("user_ids", user_ids).bind("levels", levels).bind("segments", segments);
    update.bind("reasons", reasons).planned_each_time().rows(tx).await
}

/// Takes the periods' counters of seats in the order in which batches do, so that the two cannot deadlock.
pub async fn lock_counters(tx: &mut PgConnection, periods: &[BoardPeriod]) -> Result<()> {
    let lock = "SELECT FROM weekboard.period_divisions WHERE period_id = ANY (:period_ids) ORDER BY period_id FOR NO KEY UPDATE";
    Sql::new(lock).bind("period_ids", Vec::from_iter(periods.iter().map(|period| period.id))).run(tx).await
}
