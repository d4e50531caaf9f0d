//! Moving users whose attributes have given them another segment.

use chrono::{DateTime, Utc};
use serde_json::Value;
use sqlx::{FromRow, PgConnection};

use super::seats::{self, Mover};
use crate::{
    error::Result,
    store::{Board, BoardId, BoardPeriod, Change, PeriodId, ScoreKey, Sql, Transaction, locks, periods, sql_file},
};

/// Rows and counters stay locked for one step, so this bounds what events can wait.
const BATCH: i64 = 2_000;

/// A user whose attributes have changed.
#[derive(FromRow)]
pub struct Changed {
    pub user_id: String,
    /// An array of the names of those that have.
    pub names: Value,
}

/// The caller shares the intake or holds the corrections, so that no board can take up one of those names unseen.
pub async fn queue(tx: &mut PgConnection, changed: &[Changed]) -> Result<()> {
    let (user_ids, names): (Vec<_>, Vec<_>) = changed.iter().map(|user| (&user.user_id, &user.names)).unzip();
    sql_file!("grouping/queue_segment_changes").bind("user_ids", user_ids).bind("changed_names", names).run(tx).await
}

pub async fn boards_with_work(conn: &mut PgConnection, now: DateTime<Utc>) -> Result<Vec<BoardId>> {
    sql_file!("grouping/boards_with_segment_work").bind("now", now).column(conn).await
}

/// The oldest changes that wait on a board.
pub struct Waiting {
    ids: Vec<i64>,
    user_ids: Vec<String>,
    periods: Vec<BoardPeriod>,
}

impl Waiting {
    /// Whoever has read one of their old attributes has committed by the time that this returns. The caller holds the
    /// board's lock.
    pub async fn take(tx: &mut PgConnection, board: &Board) -> Result<Self> {
        let oldest =
            "SELECT id, user_id FROM weekboard.segment_changes WHERE board_id = :board_id ORDER BY id LIMIT :limit";
        let oldest: Vec<(i64, String)> = Sql::new(oldest).board(board).bind("limit", BATCH).rows(tx).await?;
        let (ids, user_ids) = oldest.into_iter().unzip();
        locks::await_batches(tx).await?;
        let following = "SELECT period_id FROM weekboard.period_divisions WHERE follows_attributes \
                         AND (SELECT board_id FROM weekboard.board_periods WHERE id = period_id) = :board_id";
        let period_ids: Vec<PeriodId> = Sql::new(following).board(board).column(tx).await?;
        let mut periods = periods::by_ids(tx, &period_ids).await?;
        periods.sort_by_key(|period| period.id);
        Ok(Self { ids, user_ids, periods })
    }

    /// Moves them in the periods that have not ended, and lets the others keep their segments from now on. No period
    /// is revised, so only the groups that they leave and join are loaded again.
    pub async fn apply(self, tx: &mut Transaction<'_>, board: &Board, now: DateTime<Utc>) -> Result<()> {
        let is_running = |period: &BoardPeriod| period.bounds.ends_at.is_none_or(|end| board.latest_time(now) < end);
        let (running, ended): (Vec<_>, Vec<_>) = self.periods.iter().cloned().partition(is_running);
        let [running_ids, ended_ids] =
            [&running, &ended].map(|list| Vec::from_iter(list.iter().map(|period| period.id)));
        locks::work_on(tx, &running_ids).await?;
        seats::lock_counters(tx, &self.periods).await?;
        for period in &running {
            move_users(tx, period, &self.user_ids).await?;
        }
        let done = Sql::new("DELETE FROM weekboard.segment_changes WHERE board_id = :board_id AND id = ANY (:ids)");
        done.board(board).bind("ids", self.ids).planned_each_time().run(tx).await?;
        sql_file!("grouping/keep_segments").bind("period_ids", ended_ids).run(tx).await
    }
}

async fn move_users(tx: &mut Transaction<'_>, period: &BoardPeriod, user_ids: &[String]) -> Result<()> {
    #[derive(FromRow)]
    struct Row {
        #[sqlx(flatten)]
        mover: Mover,
        #[sqlx(flatten)]
        old_seat: ScoreKey,
    }
    let query = sql_file!("grouping/wrong_segments").period(period).bind("user_ids", user_ids);
    let rows: Vec<Row> = query.planned_each_time().rows(tx).await?;
    if rows.is_empty() {
        return Ok(());
    }
    let (movers, mut changed): (Vec<_>, Vec<_>) = rows.into_iter().map(|row| (row.mover, row.old_seat)).unzip();
    changed.extend(seats::move_users(tx, period, movers).await?);
    tx.log(Change::Scores(changed)).await
}
