//! Where the outcomes change in each group of a board's last final period. With them, the league that is due to a
//! player takes one lookup, and not the ranking of their last group.

use sqlx::{FromRow, PgConnection};

use crate::{
    error::Result,
    store::{Board, BoardPeriod, Difference, PeriodId, sql_file},
};

/// About 30 ms of work with groups of 30.
const GROUPS_PER_STEP: i32 = 500;

#[derive(FromRow)]
pub struct Missing {
    id: PeriodId,
    revision: i32,
    first_group: i32,
    last_group: i32,
}

pub async fn missing(conn: &mut PgConnection, board: &Board) -> Result<Option<Missing>> {
    sql_file!("results/missing_cut_offs").board(board).bind("final_through", &board.final_through).optional(conn).await
}

/// Stores some of those that are missing. The caller holds the board's lock, so the period keeps its revision.
pub async fn store_some(tx: &mut PgConnection, board: &Board) -> Result<()> {
    let Some(Missing { id, revision, first_group, last_group }) = missing(tx, board).await? else { return Ok(()) };
    sql_file!("results/store_cut_offs")
        .board(board)
        .bind("period_id", id)
        .bind("revision", revision)
        .bind("first_group", first_group)
        .bind("last_group", last_group.min(first_group + GROUPS_PER_STEP - 1))
        .planned_each_time()
        .run(tx)
        .await
}

pub async fn differences(conn: &mut PgConnection, period: &BoardPeriod) -> Result<Vec<Difference>> {
    let query = sql_file!("results/wrong_cut_offs").period(period).bind("revision", period.revision);
    query.planned_each_time().rows(conn).await
}
