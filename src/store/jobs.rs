//! The durable record of rebuilds and regroups.

use chrono::{DateTime, SubsecRound, Utc};
use serde::Serialize;
use sqlx::{PgConnection, types::Json};
use utoipa::ToSchema;

use super::boards::Board;
use crate::{
    error::{Error, Result},
    rules::{job::Task, period::Span},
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

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Job {
    pub id: i64,
    /// Null if the board has been deleted since.
    pub board: Option<String>,
    /// What was ordered, under the key `rebuild` or `regroup`.
    #[sqlx(json)]
    #[schema(value_type = Object)]
    pub task: Task,
    pub state: JobState,
    pub periods_done: i32,
    pub periods_total: i32,
    /// Why it failed.
    pub error: Option<String>,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
    #[serde(skip)]
    pub next_label: String,
}

macro_rules! select_jobs {
    ($rest:literal) => {
        concat!(
            "SELECT j.*, b.name AS board FROM weekboard.jobs j JOIN weekboard.boards b ON b.id = j.board_id ",
            $rest
        )
    };
}

/// Checks a task, and gives the periods that it would work on.
pub fn plan(board: &Board, task: &Task, now: DateTime<Utc>) -> Result<Vec<Span>> {
    let spans = task.periods(&board.settings, now)?;
    match spans.iter().find(|span| !board.keeps(&span.label)) {
        Some(dropped) => Err(Error::Dropped(dropped.label.clone())),
        None => Ok(spans),
    }
}

pub async fn enqueue(conn: &mut PgConnection, board: &Board, task: &Task, now: DateTime<Utc>) -> Result<i64> {
    let spans = plan(board, task, now)?;
    let insert = "INSERT INTO weekboard.jobs (board_id, task, next_label, periods_total, created_at) \
                  VALUES ($1, $2, $3, $4, $5) RETURNING id";
    let query = sqlx::query_scalar(insert).bind(board.id).bind(Json(task)).bind(&spans[0].label);
    Ok(query.bind(spans.len() as i32).bind(now.trunc_subsecs(0)).fetch_one(conn).await?)
}

pub async fn get(conn: &mut PgConnection, id: i64) -> Result<Job> {
    let job = sqlx::query_as(select_jobs!("WHERE j.id = $1")).bind(id).fetch_optional(conn).await?;
    job.ok_or_else(|| Error::NotFound(format!("there is no job {id}")))
}

pub async fn recent(conn: &mut PgConnection, board: &Board) -> Result<Vec<Job>> {
    Ok(sqlx::query_as(select_jobs!("WHERE b.id = $1 ORDER BY j.id DESC LIMIT 5"))
        .bind(board.id)
        .fetch_all(conn)
        .await?)
}

/// A board's jobs run one after another, in the order given.
pub async fn next(conn: &mut PgConnection, board: &Board) -> Result<Option<Job>> {
    let query = sqlx::query_as(select_jobs!("WHERE b.id = $1 AND j.finished_at IS NULL ORDER BY j.id LIMIT 1"));
    Ok(query.bind(board.id).fetch_optional(conn).await?)
}

/// Stores the job's state and progress. In the transaction that did the work, this is what
/// makes each period's work happen once.
pub async fn update(tx: &mut PgConnection, job: &Job, now: DateTime<Utc>) -> Result<()> {
    let finished = matches!(job.state, JobState::Done | JobState::Failed);
    sqlx::query(
        "UPDATE weekboard.jobs SET state = $2, periods_done = $3, next_label = $4, error = $5, finished_at = $6 WHERE id = $1",
    )
    .bind(job.id)
    .bind(job.state)
    .bind(job.periods_done)
    .bind(&job.next_label)
    .bind(&job.error)
    .bind(finished.then(|| now.trunc_subsecs(0)))
    .execute(tx)
    .await?;
    Ok(())
}

pub async fn fail_those_of_deleted_boards(conn: &mut PgConnection, now: DateTime<Utc>) -> Result<()> {
    sqlx::query(
        "UPDATE weekboard.jobs j SET state = 'failed', error = 'the board was deleted', finished_at = $1 \
         FROM weekboard.boards b WHERE b.id = j.board_id AND b.name IS NULL AND j.finished_at IS NULL",
    )
    .bind(now.trunc_subsecs(0))
    .execute(conn)
    .await?;
    Ok(())
}
