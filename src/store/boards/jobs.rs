//! The durable record of rebuilds and regroups.

use std::time::Duration;

use chrono::{DateTime, SubsecRound, Utc};
use serde::Serialize;
use sqlx::{PgConnection, types::Json};
use utoipa::ToSchema;

use super::Board;
use crate::{
    error::{Error, Result},
    rules::{
        job::{JobTask, Task},
        period::Period,
    },
    store::{BoardId, JobId, Sql, sql_file, sql_text},
};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum JobState {
    Queued,
    Running,
    Done,
    Failed,
}

impl JobState {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Debug, Clone, Serialize, ToSchema, sqlx::FromRow)]
pub struct Job {
    #[schema(value_type = i64)]
    pub id: JobId,
    /// Null if the board has been deleted since.
    pub board: Option<String>,
    #[sqlx(json)]
    #[schema(value_type = JobTask)]
    pub task: Task,
    pub state: JobState,
    pub periods_done: i32,
    pub periods_total: i32,
    /// Why it failed, or why it is about to try a period again.
    pub error: Option<String>,
    /// What else its result depends on, such as events that have been deleted.
    pub note: Option<String>,
    /// How often in a row the period under way has failed.
    pub failures: i32,
    /// A cancelled job's state is `failed`.
    pub cancelled: bool,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
    #[serde(skip)]
    pub board_id: BoardId,
    #[serde(skip)]
    pub next_label: String,
    /// Whether it is backing off after a failure.
    #[serde(skip)]
    pub is_waiting: bool,
}

macro_rules! select_jobs {
    ($rest:literal) => {
        Sql::new(concat!(sql_text!("boards/select_jobs"), $rest))
    };
}

pub async fn insert(
    conn: &mut PgConnection,
    board: &Board,
    task: &Task,
    periods: &[Period],
    note: Option<String>,
    now: DateTime<Utc>,
) -> Result<JobId> {
    let insert = "INSERT INTO weekboard.jobs (board_id, task, next_label, periods_total, created_at, note) \
                  VALUES (:board_id, :task, :label, :periods_total, :now, :note) RETURNING id";
    let insert = Sql::new(insert).board(board).bounds(&periods[0]).bind("task", Json(task)).bind("note", note);
    insert.bind("periods_total", periods.len() as i32).bind("now", now.trunc_subsecs(0)).value(conn).await
}

pub async fn get(conn: &mut PgConnection, id: JobId) -> Result<Job> {
    let job = select_jobs!("WHERE j.id = :job_id").bind("job_id", id).optional(conn).await?;
    job.ok_or_else(|| Error::NotFound(format!("there is no job {id}")))
}

/// Newest first.
pub async fn recent(conn: &mut PgConnection, limit: i64) -> Result<Vec<Job>> {
    select_jobs!("ORDER BY j.id DESC LIMIT :limit").bind("limit", limit).rows(conn).await
}

/// Those of a board that have yet to end, in the order in which they run, and then the latest of the others.
pub async fn unfinished_first(conn: &mut PgConnection, board: &Board, limit: i64) -> Result<Vec<Job>> {
    let query = select_jobs!(
        "WHERE board_id = :board_id ORDER BY CASE WHEN finished_at IS NULL THEN j.id END, j.id DESC LIMIT :limit"
    );
    query.board(board).bind("limit", limit).rows(conn).await
}

/// Each board's oldest unfinished job: a board's jobs run in the order given.
pub async fn next_of_each_board(conn: &mut PgConnection) -> Result<Vec<Job>> {
    let query = select_jobs!(
        "WHERE j.id = ANY (ARRAY(SELECT min(id) FROM weekboard.jobs WHERE finished_at IS NULL GROUP BY board_id))"
    );
    query.rows(conn).await
}

/// The boards on which a job may be giving a period another filter, and so counting events that it does not yet.
pub async fn refiltering_boards(conn: &mut PgConnection) -> Result<Vec<BoardId>> {
    Ok(next_of_each_board(conn).await?.iter().filter(|job| job.task.refilters()).map(|job| job.board_id).collect())
}

/// Moves a job on from `old` to `new`, unless it has moved or ended meanwhile. In the transaction that
/// did the work, this is what makes each period's work happen once, and not at all after a cancellation.
pub async fn advance(
    tx: &mut PgConnection,
    old: &Job,
    new: &Job,
    retry_in: Duration,
    now: DateTime<Utc>,
) -> Result<bool> {
    let finished = matches!(new.state, JobState::Done | JobState::Failed);
    let advance = sql_file!("boards/advance_job")
        .bind("job_id", old.id)
        .bind("label", &old.next_label)
        .bind("state", new.state)
        .bind("periods_done", new.periods_done)
        .bind("next_label", &new.next_label)
        .bind("error", &new.error)
        .bind("failures", new.failures)
        .bind("seconds", retry_in.as_secs_f64())
        .bind("finished_at", finished.then(|| now.trunc_subsecs(0)));
    Ok(advance.execute(tx).await? > 0)
}

/// Returns whether it had yet to end.
pub async fn cancel(conn: &mut PgConnection, id: JobId, now: DateTime<Utc>) -> Result<bool> {
    let cancel = "UPDATE weekboard.jobs SET state = 'failed', error = 'it was cancelled', cancelled = true, \
                  finished_at = :now WHERE id = :job_id AND finished_at IS NULL";
    Sql::new(cancel).bind("job_id", id).bind("now", now.trunc_subsecs(0)).execute(conn).await.map(|rows| rows > 0)
}
