//! Which league a user is due, and setting it by hand.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sqlx::{FromRow, PgConnection};

use super::seats;
use crate::{
    error::Result,
    store::{Board, BoardPeriod, Change, Sql, Transaction, locks, periods, sql_file},
};

/// The level that a user would get with their first event in a period.
pub async fn next_level(conn: &mut PgConnection, board: &Board, label: &str, user_id: &str) -> Result<usize> {
    let query = Sql::new("SELECT league FROM weekboard._due_leagues(:board_id, :label, ARRAY[:user_id])");
    let level: i32 = query.board(board).bind("label", label).bind("user_id", user_id).value(conn).await?;
    Ok(level as usize)
}

pub async fn place(tx: &mut Transaction<'_>, board: &Board, levels: BTreeMap<String, i16>) -> Result<()> {
    let (user_ids, levels): (Vec<_>, Vec<_>) = levels.into_iter().unzip();
    let upsert = sql_file!("grouping/place_users").board(board);
    upsert.bind("user_ids", &user_ids).bind("levels", levels).run(tx).await?;
    tx.log(Change::Users(user_ids)).await
}

/// For a board that starts afresh.
pub async fn hand_over(tx: &mut PgConnection, old: &Board, new: &Board) -> Result<()> {
    let [old_names, new_names] =
        [old, new].map(|board| Vec::from_iter(board.settings.leagues.iter().flatten().map(|league| &league.name)));
    let hand_over = sql_file!("grouping/hand_over_leagues").board(old).bind("new_id", new.id);
    hand_over.bind("old_names", old_names).bind("new_names", new_names).run(tx).await
}

#[derive(FromRow)]
pub struct Misplaced {
    pub user_id: String,
    pub stored: i32,
    pub due: i32,
    /// Whether the seat that the league follows from is still kept.
    pub has_source: bool,
    /// Whether that seat's period was reopened after this seat was taken.
    pub predates_reopening: bool,
}

/// What fills the slot `due_leagues`, but for a preview.
const DUE_LEAGUES: &str = "SELECT * FROM weekboard._due_leagues(:board_id, :label, user_ids)";

pub async fn misplaced(conn: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<Vec<Misplaced>> {
    misplaced_by(conn, board, period, DUE_LEAGUES).await
}

pub(in crate::store) async fn misplaced_by(
    conn: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
    due_leagues: &'static str,
) -> Result<Vec<Misplaced>> {
    let query = sql_file!("grouping/misplaced").include("due_leagues", due_leagues);
    query.board(board).period(period).planned_each_time().rows(conn).await
}

/// The period in which a reopening can move players. In a provisional one, the close before it will.
pub async fn running(conn: &mut PgConnection, board: &Board, now: DateTime<Utc>) -> Result<Option<BoardPeriod>> {
    let is_settled = |period: &BoardPeriod| period.division.as_ref().is_some_and(|division| !division.is_provisional);
    let period = periods::at(conn, board, now).await?;
    Ok(period.filter(|period| period.top_level().is_some() && is_settled(period) && period.results.is_none()))
}

/// Moves the players whose league has come out otherwise, once the period before is final, and returns how many. From
/// then on newcomers get the right one, so the period is locked for the moves alone, and not for the search.
pub async fn settle(tx: &mut Transaction<'_>, board: &Board, period: &BoardPeriod) -> Result<usize> {
    locks::work_on(tx, &[period.id]).await?;
    // Only damage makes a final period provisional.
    let misplaced = if period.results.is_none() { misplaced(tx, board, period).await? } else { Vec::new() };
    let moves = misplaced.into_iter().map(|user| (user.user_id, user.due)).collect();
    let user_ids = seats::move_users(tx, board, period, moves).await?;
    let settle = Sql::new("UPDATE weekboard.period_divisions SET is_provisional = false WHERE period_id = :period_id");
    settle.period(period).execute(tx).await?;
    periods::revise(tx, period).await.map(|()| user_ids.len())
}
