//! Bringing the seats and exclusions that schema version 11 wrote up to date, which would take a migration too long.

use sqlx::PgConnection;

use super::seats;
use crate::{
    error::Result,
    store::{Board, BoardId, BoardPeriod, PeriodId, Sql, Transaction, locks, periods, sql_file},
};

/// Rows stay locked for one batch, so this bounds what events can wait.
const BATCH: i64 = 2_000;

/// Each board's latest unmended period, with the group to go on from.
pub async fn pending(conn: &mut PgConnection) -> Result<Vec<(BoardId, PeriodId, i32)>> {
    sql_file!("grouping/unmended").rows(conn).await
}

pub async fn is_any_pending(conn: &mut PgConnection, period_ids: &[PeriodId]) -> Result<bool> {
    let query = "SELECT EXISTS (SELECT FROM weekboard.unmended_periods WHERE period_id = ANY (:period_ids))";
    Sql::new(query).bind("period_ids", period_ids).value(conn).await
}

/// Mends a batch of rows. The caller holds the board's lock.
pub async fn mend(tx: &mut Transaction<'_>, board: &Board) -> Result<()> {
    let Some((_, id, group_id)) = pending(tx).await?.into_iter().find(|next| next.0 == board.id) else { return Ok(()) };
    locks::work_on(tx, &[id]).await?;
    let period = &periods::by_ids(tx, &[id]).await?[0];
    if group_id == 0 && begin(tx, board, period).await? {
        periods::revise(tx, period).await?;
    }
    let mend = sql_file!("grouping/mend_seats").board(board).period(period).bind("group_id", group_id);
    mend.bind("limit", BATCH).run(tx).await
}

/// Seats who has no seat, and records who is excluded. Returns whether the period must be revised.
pub async fn begin(tx: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<bool> {
    let has_seated = period.division.is_some() && seats::seat_unseated(tx, board, period).await?;
    let record = "INSERT INTO weekboard.exclusions (user_id, period_id) SELECT user_id, period_id FROM weekboard.scores \
                  WHERE :results_version > 0 AND period_id = :period_id AND {{whole_period}} AND excluded ON CONFLICT DO NOTHING";
    Sql::new(record).period(period).planned_each_time().run(tx).await.map(|()| has_seated)
}
