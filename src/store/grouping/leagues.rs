//! Which league a user is due, and setting it by hand.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sqlx::{FromRow, PgConnection};

use super::seats::{self, Mover};
use crate::{
    error::Result,
    rules::league::Reason,
    store::{Board, BoardPeriod, Change, Sql, Transaction, locks, periods, sql_file},
};

/// The level that a user would get with their first event in a period that has not opened, and why.
pub async fn due(conn: &mut PgConnection, period: &BoardPeriod, user_id: &str) -> Result<(usize, Reason)> {
    let query = "SELECT least(league, :top_level), reason \
                 FROM weekboard._due_leagues(:board_id, :label, :idleness, ARRAY[:user_id])";
    let query = Sql::new(query).period(period).bind("board_id", period.board_id).bind("user_id", user_id);
    let (level, reason): (i32, Reason) = query.one(conn).await?;
    Ok((level as usize, reason))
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
    pub stored_reason: Option<Reason>,
    pub due_reason: Reason,
    pub segment: Option<String>,
    /// Whether the seat that the league follows from is still kept.
    pub has_source: bool,
    /// Whether that seat's period was reopened after this seat was taken.
    pub predates_reopening: bool,
}

impl Misplaced {
    /// Otherwise only the reason has come out otherwise.
    pub fn must_move(&self) -> bool {
        self.stored != self.due
    }
}

/// What fills the slot `due_leagues`, but for a preview.
const DUE_LEAGUES: &str = "SELECT * FROM weekboard._due_leagues(:board_id, :label, :idleness, user_ids)";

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
    let (movers, others): (Vec<_>, Vec<_>) = misplaced.into_iter().partition(Misplaced::must_move);
    let mover = |Misplaced { user_id, due, due_reason, segment, .. }| Mover {
        user_id,
        level: due,
        segment,
        reason: Some(due_reason),
    };
    locks::periods(tx, &[period.id]).await?;
    let moved = seats::move_users(tx, period, movers.into_iter().map(mover).collect()).await?;
    set_reasons(tx, period, others.into_iter().map(|user| (user.user_id, user.due_reason)).collect()).await?;
    let settle = Sql::new("UPDATE weekboard.period_divisions SET is_provisional = false WHERE period_id = :period_id");
    settle.period(period).execute(tx).await?;
    periods::revise(tx, period).await.map(|()| moved.len())
}

/// The caller holds the period, and then revises it.
pub(super) async fn set_reasons(
    tx: &mut PgConnection,
    period: &BoardPeriod,
    reasons: Vec<(String, Reason)>,
) -> Result<()> {
    let (user_ids, reasons): (Vec<_>, Vec<_>) = reasons.into_iter().unzip();
    let update = "UPDATE weekboard.scores s SET reason = given.reason \
                  FROM unnest(:user_ids, :reasons) AS given (user_id, reason) \
                  WHERE s.user_id = given.user_id AND period_id = :period_id AND league IS NOT NULL";
    let update = Sql::new(update).period(period).bind("user_ids", user_ids).bind("reasons", reasons);
    update.planned_each_time().run(tx).await
}
