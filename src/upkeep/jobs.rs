//! Runs a board's oldest unfinished job, one period a step.

use chrono::{DateTime, Utc};
use sqlx::{Connection, PgConnection};

use super::take_turn;
use crate::{
    error::{Error, Result},
    rules::job::Task,
    store::{
        boards::Board,
        jobs::{self, Job, JobState},
        periods::{self, Period},
        recompute,
    },
};

pub async fn step(conn: &mut PgConnection, board: &Board, now: DateTime<Utc>) -> Result<bool> {
    let Some(job) = jobs::next(conn, board).await? else { return Ok(false) };
    let calendar = board.settings.calendar();
    let span = calendar.parse(&job.next_label).map_err(Error::Conflict)?;
    let must_open = match &job.task {
        Task::Rebuild(order) => recompute::concerns(conn, board, &span, order, now).await?,
        Task::Regroup(_) => true,
    };
    if must_open {
        // In a transaction of its own, so that writers can find the period and wait for it.
        periods::open_one(conn, board, &span).await?;
    }

    let Some((mut tx, board)) = take_turn(conn, board).await? else { return Ok(true) };
    let Some(mut job) = jobs::next(&mut tx, &board).await?.filter(|job| job.next_label == span.label) else {
        return Ok(true);
    };
    if job.state == JobState::Queued {
        // Committed by itself, so that it shows while the first period is worked on.
        job.state = JobState::Running;
    } else {
        let period = periods::find(&mut tx, board.id, &span.label).await?.filter(|_| board.keeps(&span.label));
        let outcome = match period {
            Some(period) => work_on(&mut tx, &board, period, &job).await,
            None => Ok(()),
        };
        match outcome {
            Ok(()) => {
                job.periods_done += 1;
                match calendar.after(&span).filter(|_| job.periods_done < job.periods_total) {
                    Some(next) => job.next_label = next.label,
                    None => job.state = JobState::Done,
                }
            }
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => {
                tracing::error!(job = job.id, error = error.with_cause(), "a job failed");
                job.state = JobState::Failed;
                job.error = Some(format!("at {}: {}", span.label, error.with_cause()));
            }
        }
    }
    jobs::update(&mut tx, &job, now).await?;
    tx.commit().await?;
    Ok(true)
}

/// Works within a savepoint, so that a failure can still be recorded.
async fn work_on(tx: &mut PgConnection, board: &Board, period: Period, job: &Job) -> Result<()> {
    let mut savepoint = tx.begin().await?;
    match &job.task {
        Task::Rebuild(order) => recompute::rebuild(&mut savepoint, board, period, order).await?,
        Task::Regroup(order) => periods::regroup(&mut savepoint, period, order.total_groups).await?,
    }
    Ok(savepoint.commit().await?)
}
