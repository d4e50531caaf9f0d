//! Taking dropped periods and deleted boards off the disk, in small batches.

use sqlx::PgConnection;

use crate::{
    error::Result,
    store::{BoardId, PeriodId, Sql, locks, sql_file},
};

const BATCH: i64 = 5_000;

/// The oldest dropped period of each board that has one.
pub async fn dropped(conn: &mut PgConnection) -> Result<Vec<(BoardId, PeriodId)>> {
    sql_file!("boards/dropped_periods").rows(conn).await
}

/// Deletes one batch of a dropped period's scores, and with the last, the period.
pub async fn sweep(tx: &mut PgConnection, board_id: BoardId, period_id: PeriodId) -> Result<()> {
    locks::work_on(tx, &[period_id]).await?;
    let find = "SELECT EXISTS (SELECT FROM weekboard.period_divisions WHERE period_id = :period_id AND leagues IS NOT NULL), \
                       NOT EXISTS (SELECT FROM weekboard._boards WHERE id = :board_id)";
    let (has_leagues, is_deleted): (bool, bool) =
        Sql::new(find).bind("board_id", board_id).bind("period_id", period_id).one(tx).await?;
    if has_leagues && !is_deleted {
        let retain = sql_file!("boards/retain_leagues").bind("board_id", board_id).bind("period_id", period_id);
        if retain.bind("limit", BATCH).execute(tx).await? > 0 {
            return Ok(());
        }
    }
    if sql_file!("boards/delete_scores").bind("period_id", period_id).bind("limit", BATCH).execute(tx).await?
        < BATCH as u64
    {
        if has_leagues && is_deleted {
            let forget = "WITH placed AS (DELETE FROM weekboard.placements WHERE board_id = :board_id) \
                          DELETE FROM weekboard.retained_leagues WHERE board_id = :board_id";
            Sql::new(forget).bind("board_id", board_id).execute(tx).await?;
        }
        let rest = "WITH unqueued AS (DELETE FROM weekboard.carry_queue WHERE period_id = :period_id) \
                    DELETE FROM weekboard.board_periods WHERE id = :period_id";
        Sql::new(rest).bind("period_id", period_id).execute(tx).await?;
    }
    Ok(())
}

/// Deletes the scores that belong to no period.
pub async fn sweep_strays(tx: &mut PgConnection) -> Result<()> {
    let period_ids: Vec<PeriodId> = sql_file!("scores/stray_scores").column(tx).await?;
    let delete = Sql::new("DELETE FROM weekboard.scores WHERE period_id = ANY (:period_ids) AND {{whole_period}}");
    delete.bind("period_ids", period_ids).planned_each_time().run(tx).await
}
