//! Taking a user out of one board, and putting them back. The caller holds the user.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::{
    error::Result,
    store::{Board, BoardId, BoardPeriod, Change, PeriodId, Sql, Transaction, sql_file},
};

/// Returns whether that is a change. `running` is the period whose demotion zone they may be leaving.
pub async fn begin(
    tx: &mut Transaction<'_>,
    board: &Board,
    running: Option<&BoardPeriod>,
    user_id: &str,
    now: DateTime<Utc>,
) -> Result<bool> {
    let insert = sql_file!("users/opt_out").board(board).bind("user_id", user_id).bind("now", now);
    let insert = insert.bind("period_id", running.map_or(PeriodId::UNOPENED, |period| period.id));
    let is_new = insert.bind("label", running.map(BoardPeriod::label)).execute(tx).await? > 0;
    tx.log(Change::Users(vec![user_id.to_owned()])).await.map(|()| is_new)
}

/// Returns when they count as back, if they were out. The caller then seats them where they have no seat.
pub async fn end(
    tx: &mut Transaction<'_>,
    board: &Board,
    user_id: &str,
    now: DateTime<Utc>,
) -> Result<Option<DateTime<Utc>>> {
    let update = "UPDATE weekboard.opt_outs SET back_at = greatest(out_at, :now) \
                  WHERE user_id = :user_id AND board_id = :board_id AND back_at IS NULL RETURNING back_at";
    let update = Sql::new(update).board(board).bind("user_id", user_id).bind("now", now);
    let back_at = update.column(tx).await?.pop();
    tx.log(Change::Users(vec![user_id.to_owned()])).await.map(|()| back_at)
}

/// The boards that a user is out of now.
pub async fn boards_of(conn: &mut PgConnection, user_id: &str) -> Result<Vec<BoardId>> {
    let query = Sql::new("SELECT board_id FROM weekboard.opt_outs WHERE user_id = :user_id AND back_at IS NULL");
    query.bind("user_id", user_id).column(conn).await
}

/// For a board that is deleted.
pub async fn forget(tx: &mut PgConnection, board: &Board) -> Result<()> {
    Sql::new("DELETE FROM weekboard.opt_outs WHERE board_id = :board_id").board(board).run(tx).await
}
