//! Making periods final. Nothing is written for a user but for one who is hidden.

use chrono::{DateTime, Utc};
use sqlx::{PgConnection, types::Json};

use crate::{
    error::Result,
    store::{
        Board, BoardPeriod, Change, PeriodId, RulesVersion, Sql, Transaction,
        boards::{self, recorded},
        changes, locks, periods, sql_file,
    },
};

pub async fn save_schedule(tx: &mut PgConnection, board: &Board) -> Result<()> {
    let upsert = "INSERT INTO weekboard.board_closings (board_id, schedule, late_through) VALUES (:board_id, :schedule, :label) \
                  ON CONFLICT (board_id) DO UPDATE SET schedule = excluded.schedule, late_through = excluded.late_through";
    Sql::new(upsert)
        .board(board)
        .bind("schedule", Json(&board.schedule))
        .bind("label", &board.late_through)
        .run(tx)
        .await
}

/// Makes events late for every period up to `label`, on every instance. The caller holds the intake.
pub async fn begin_review(tx: &mut Transaction<'_>, board: &Board, label: &str, now: DateTime<Utc>) -> Result<()> {
    let advance = "UPDATE weekboard.board_closings SET late_through = :label, advanced_at = greatest(advanced_at, :now) \
                   WHERE board_id = :board_id";
    Sql::new(advance).board(board).bind("label", label).bind("now", now).run(tx).await?;
    boards::announce(tx).await.map(drop)
}

/// Keeps those who are hidden now out of these periods for good.
pub async fn exclude_hidden(tx: &mut PgConnection, period_ids: &[PeriodId]) -> Result<()> {
    locks::hiding(tx).await?;
    sql_file!("results/exclude_hidden").bind("period_ids", period_ids).run(tx).await
}

/// Makes every period up to `label` final; `period_ids` are those that have opened. The caller holds the intake.
pub async fn close_through(
    tx: &mut Transaction<'_>,
    board: &Board,
    label: &str,
    period_ids: Vec<PeriodId>,
    now: DateTime<Utc>,
) -> Result<()> {
    let advance = "WITH revised AS (UPDATE weekboard.board_periods SET revision = revision + 1 WHERE id = ANY (:period_ids)) \
                   UPDATE weekboard.board_closings SET final_through = :label, advanced_at = greatest(advanced_at, :now) \
                   WHERE board_id = :board_id";
    Sql::new(advance)
        .board(board)
        .bind("label", label)
        .bind("period_ids", &period_ids)
        .bind("now", now)
        .execute(tx)
        .await?;
    boards::announce(tx).await?;
    record_first_results(tx, &period_ids, now).await?;
    recorded::record(tx, &period_ids).await?;
    tx.log(Change::Periods(period_ids)).await
}

/// Also for periods that were final before they opened.
pub async fn record_first_results(tx: &mut PgConnection, period_ids: &[PeriodId], now: DateTime<Utc>) -> Result<()> {
    let insert = "INSERT INTO weekboard.period_results (period_id, closed_at, closed_version, results_version) \
                  SELECT unnest(:period_ids), :now, rules_version, 1 FROM weekboard.installation ON CONFLICT DO NOTHING";
    Sql::new(insert).bind("period_ids", period_ids).bind("now", now).run(tx).await
}

/// A version under which no event has been stored yet, while all under earlier ones have committed.
pub async fn cut_off(tx: &mut PgConnection) -> Result<RulesVersion> {
    locks::intake(tx).await?;
    changes::bump_rules_version(tx).await
}

/// Stores the new results of a period that has been reopened, without gaps and without who is hidden now.
pub async fn close_again(tx: &mut PgConnection, period: &BoardPeriod, now: DateTime<Utc>) -> Result<()> {
    sql_file!("results/reopen_period").period(period).bind("now", now).execute(tx).await?;
    exclude_hidden(tx, &[period.id]).await
}

/// Ends a reopening, in place of [`periods::revise`].
pub async fn revise_reopened(tx: &mut Transaction<'_>, period: &BoardPeriod) -> Result<()> {
    periods::revise(tx, period).await?;
    let stamp = "UPDATE weekboard.period_results SET reopened_version = (SELECT rules_version FROM weekboard.installation) \
                 WHERE period_id = :period_id";
    Sql::new(stamp).period(period).run(tx).await?;
    recorded::record(tx, &[period.id]).await
}
