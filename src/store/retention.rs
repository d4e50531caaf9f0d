//! Taking dropped periods and deleted boards off the disk, in small batches.

use sqlx::PgConnection;

use super::{
    BoardId, PeriodId,
    sql::{Sql, sql_file},
};
use crate::error::Result;

const BATCH: i64 = 5_000;

/// The oldest dropped period of each board that has one.
pub async fn dropped(conn: &mut PgConnection) -> Result<Vec<(BoardId, PeriodId)>> {
    let query = "SELECT b.id, p.id FROM weekboard.boards b, LATERAL ( \
                     SELECT id, label FROM weekboard.board_periods WHERE board_id = b.id ORDER BY label LIMIT 1) p \
                 WHERE b.name IS NULL OR p.label < b.kept_from";
    Sql::new(query).rows(conn).await
}

/// Deletes one batch of a dropped period's scores, and with the last, the period.
pub async fn sweep(tx: &mut PgConnection, period_id: PeriodId) -> Result<()> {
    let scores = "DELETE FROM weekboard.scores WHERE ctid = ANY (ARRAY( \
                      SELECT ctid FROM weekboard.scores WHERE period_id = :period_id AND {{whole_period}} \
                      ORDER BY group_id LIMIT :limit))";
    if Sql::new(scores).bind("period_id", period_id).bind("limit", BATCH).execute(tx).await? < BATCH as u64 {
        let rest = "WITH unqueued AS (DELETE FROM weekboard.carry_queue WHERE period_id = :period_id) \
                    DELETE FROM weekboard.board_periods WHERE id = :period_id";
        Sql::new(rest).bind("period_id", period_id).execute(tx).await?;
    }
    Ok(())
}

/// Deletes the scores that belong to no period.
pub async fn sweep_strays(tx: &mut PgConnection) -> Result<()> {
    let period_ids: Vec<PeriodId> = sql_file!("stray_scores").column(tx).await?;
    let delete = Sql::new("DELETE FROM weekboard.scores WHERE period_id = ANY (:period_ids) AND {{whole_period}}");
    delete.bind("period_ids", period_ids).planned_each_time().execute(tx).await.map(drop)
}
