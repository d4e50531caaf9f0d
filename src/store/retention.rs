//! Dropping old periods and deleted boards: out of sight at once, off the disk in small batches.

use sqlx::PgConnection;

use super::{
    begin,
    boards::{self, Board},
    locks,
};
use crate::error::Result;

const BATCH: i64 = 5_000;

/// Drops the periods labelled before `label`.
pub async fn keep_from(tx: &mut PgConnection, board: &Board, label: &str) -> Result<()> {
    locks::intake(tx).await?;
    let update = sqlx::query("UPDATE weekboard.boards SET kept_from = $2 WHERE id = $1");
    update.bind(board.id).bind(label).execute(&mut *tx).await?;
    boards::announce(tx).await.map(drop)
}

/// Deletes one batch of what has been dropped. Returns whether there was any.
pub async fn sweep(conn: &mut PgConnection) -> Result<bool> {
    let dropped: Option<(i32, i32)> = sqlx::query_as(
        "SELECT b.id, p.id FROM weekboard.boards b JOIN weekboard.board_periods p ON p.board_id = b.id \
         WHERE b.name IS NULL OR p.label < b.kept_from LIMIT 1",
    )
    .fetch_optional(&mut *conn)
    .await?;
    let Some((board_id, period_id)) = dropped else { return Ok(false) };

    let mut tx = begin(conn).await?;
    locks::board(&mut tx, board_id).await?;
    let deleted = sqlx::query(
        "DELETE FROM weekboard.scores WHERE ctid = ANY (ARRAY( \
             SELECT ctid FROM weekboard.scores WHERE period_id = $1 AND group_id IS NOT NULL ORDER BY group_id LIMIT $2))",
    )
    .bind(period_id)
    .bind(BATCH)
    .execute(&mut *tx)
    .await?;
    if deleted.rows_affected() < BATCH as u64 {
        sqlx::query(
            "WITH unqueued AS (DELETE FROM weekboard.carry_queue WHERE period_id = $1) \
             DELETE FROM weekboard.board_periods WHERE id = $1",
        )
        .bind(period_id)
        .execute(&mut *tx)
        .await?;
    }
    tx.commit().await?;
    Ok(true)
}
