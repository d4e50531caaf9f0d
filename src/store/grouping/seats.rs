//! Giving out seats in waves and leagues, other than with a batch of events.

use sqlx::PgConnection;

use crate::{
    error::Result,
    store::{Board, BoardPeriod, Sql, locks, sql_file},
};

/// Whether anybody has events in the period and no row yet.
pub async fn has_newcomers(conn: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<bool> {
    let query = Sql::new("SELECT count(*) > 0 FROM ({{newcomers}}) newcomers");
    query.filter(board, &period.filter).period(period).planned_each_time().value(conn).await
}

/// Gives each of those an empty row, for a rebuild to fill.
pub async fn seat_newcomers(tx: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<()> {
    locks::periods(tx, &[period.id]).await?;
    let insert = sql_file!("grouping/seat_newcomers").filter(board, &period.filter).period(period);
    insert.planned_each_time().run(tx).await
}

/// Seats the users who have a score and no seat, and returns whether there were any. The caller then revises the period.
pub async fn seat_unseated(tx: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<bool> {
    let unseated = sql_file!("grouping/unseated").board(board).period(period).planned_each_time().rows(tx).await?;
    if unseated.is_empty() {
        return Ok(false);
    }
    let user_ids = move_users(tx, board, period, unseated).await?;
    // A final period closed without them, and only a reopening may change its results.
    let exclude = "UPDATE weekboard.scores SET excluded = :results_version > 0 \
                   WHERE period_id = :period_id AND user_id = ANY (:user_ids)";
    Sql::new(exclude).period(period).bind("user_ids", user_ids).run(tx).await.map(|()| true)
}

/// Gives each user a new seat in a league, in this order, and returns them. The caller then revises the period.
pub async fn move_users(
    tx: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
    moves: Vec<(String, i32)>,
) -> Result<Vec<String>> {
    let (user_ids, levels): (Vec<_>, Vec<_>) = moves.into_iter().unzip();
    locks::periods(tx, &[period.id]).await?;
    let update = sql_file!("grouping/move_users").board(board).period(period).bind("user_ids", &user_ids);
    update.bind("levels", levels).planned_each_time().execute(tx).await.map(|_| user_ids)
}

/// Takes the periods' counters of seats in the order in which batches do, so that the two cannot deadlock.
pub async fn lock_counters(tx: &mut PgConnection, periods: &[BoardPeriod]) -> Result<()> {
    let lock = "SELECT FROM weekboard.period_divisions WHERE period_id = ANY (:period_ids) ORDER BY period_id FOR NO KEY UPDATE";
    let with_leagues = periods.iter().filter(|period| period.top_level().is_some());
    Sql::new(lock).bind("period_ids", Vec::from_iter(with_leagues.map(|period| period.id))).run(tx).await
}
