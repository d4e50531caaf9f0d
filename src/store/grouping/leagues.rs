//! Which league a user is due, and setting it by hand.

use std::collections::BTreeMap;

use sqlx::{FromRow, PgConnection};

use crate::{
    error::Result,
    store::{
        Transaction,
        boards::{Board, BoardPeriod, periods},
        changes::Change,
        connection::{Sql, locks, sql_file},
    },
};

/// The level that a user would get with their first event in a period.
pub async fn next_level(conn: &mut PgConnection, board: &Board, label: &str, user_id: &str) -> Result<usize> {
    let query = Sql::new("SELECT league FROM weekboard._next_leagues(:board_id, :label, ARRAY[:user_id])");
    let level: i32 = query.board(board).bind("label", label).bind("user_id", user_id).value(conn).await?;
    Ok(level as usize)
}

pub async fn place(tx: &mut Transaction<'_>, board: &Board, levels: BTreeMap<String, i16>) -> Result<()> {
    let (user_ids, levels): (Vec<_>, Vec<_>) = levels.into_iter().unzip();
    let upsert = "INSERT INTO weekboard.placements (board_id, user_id, league) \
                  SELECT :board_id, * FROM unnest(:user_ids, :levels) \
                  ON CONFLICT (user_id, board_id) DO UPDATE SET league = excluded.league";
    Sql::new(upsert).board(board).bind("user_ids", &user_ids).bind("levels", levels).execute(tx).await?;
    tx.log(Change::Users(user_ids)).await
}

/// For a board that starts afresh. Each placement goes to the league of the same name, if there still is one.
pub async fn hand_over_placements(tx: &mut PgConnection, old: &Board, new: &Board) -> Result<()> {
    let [old_names, new_names] =
        [old, new].map(|board| Vec::from_iter(board.settings.leagues.iter().flatten().map(|league| &league.name)));
    let hand_over = "WITH old AS (DELETE FROM weekboard.placements WHERE board_id = :board_id RETURNING user_id, league) \
                     INSERT INTO weekboard.placements (user_id, board_id, league) \
                     SELECT user_id, :new_id, level - 1 \
                     FROM old, array_position(:new_names, (:old_names)[league + 1]) AS level WHERE level IS NOT NULL";
    let hand_over = Sql::new(hand_over).board(old).bind("new_id", new.id);
    hand_over.bind("old_names", old_names).bind("new_names", new_names).execute(tx).await.map(drop)
}

#[derive(FromRow)]
pub struct Misplaced {
    pub user_id: String,
    pub stored: i32,
    pub earned: i32,
    /// Whether the place that the league follows from is still kept.
    pub has_source: bool,
    /// Whether that place's period was reopened after this place was taken.
    pub predates_reopening: bool,
}

pub async fn misplaced(conn: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<Vec<Misplaced>> {
    let top_level = period.division.as_ref().map_or(0, |division| division.levels() as i32 - 1);
    sql_file!("grouping/misplaced")
        .board(board)
        .period(period)
        .bind("top_level", top_level)
        .planned_each_time()
        .rows(conn)
        .await
}

/// Moves the early players whose league came out otherwise, once the period before is final. From then on
/// newcomers get the right one, so the period is locked for the moves alone, and not for the search.
pub async fn settle(tx: &mut Transaction<'_>, board: &Board, period: &BoardPeriod) -> Result<usize> {
    let (user_ids, levels): (Vec<_>, Vec<_>) =
        misplaced(tx, board, period).await?.into_iter().map(|user| (user.user_id, user.earned)).unzip();
    locks::period(tx, period.id).await?;
    let moves = sql_file!("grouping/settle_leagues").period(period).bind("user_ids", &user_ids).bind("levels", levels);
    moves.planned_each_time().execute(tx).await?;
    let settle = Sql::new("UPDATE weekboard.period_divisions SET is_provisional = false WHERE period_id = :period_id");
    settle.period(period).execute(tx).await?;
    periods::revise(tx, period).await.map(|()| user_ids.len())
}
