//! Dropping periods, and taking them and deleted boards off the disk in small batches.

use std::collections::BTreeMap;

use sqlx::PgConnection;

use crate::{
    error::Result,
    store::{Board, BoardId, PeriodId, Sql, Transaction, boards, locks, sql_file},
};

const BATCH: i64 = 5_000;

/// Seconds by which closes came late, by label.
pub type Delays = BTreeMap<String, i64>;

pub async fn record_delays(tx: &mut PgConnection, board: &Board, delays: &Delays) -> Result<()> {
    let insert = "INSERT INTO weekboard.close_delays (board_id, label, seconds) \
                  SELECT :board_id, * FROM unnest(:labels, :delays) ON CONFLICT DO NOTHING";
    let (labels, delays): (Vec<_>, Vec<i64>) = delays.iter().unzip();
    Sql::new(insert).board(board).bind("labels", labels).bind("delays", delays).run(tx).await
}

/// The first so many of those of the kept periods before a label.
pub async fn delays(conn: &mut PgConnection, board: &Board, before: &str, limit: Option<i64>) -> Result<Delays> {
    let query = "SELECT label, seconds FROM weekboard.close_delays \
                 WHERE board_id = :board_id AND label >= :kept_from AND label < :label ORDER BY label LIMIT :limit";
    let rows = Sql::new(query).board(board).bind("label", before).bind("limit", limit).rows(conn).await?;
    Ok(rows.into_iter().collect())
}

/// Drops the periods before the board's `kept_from`. The caller holds the intake.
pub async fn drop_periods(tx: &mut Transaction<'_>, board: &Board) -> Result<()> {
    let forget = Sql::new("DELETE FROM weekboard.close_delays WHERE board_id = :board_id AND label < :kept_from");
    forget.board(board).run(tx).await?;
    boards::update(tx, board).await
}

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
