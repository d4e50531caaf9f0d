//! Runs each board's oldest unfinished job, one period a step.

use std::time::Duration;

use chrono::{DateTime, Utc};
use tracing::Instrument;

use super::{Progress, Round, backoff};
use crate::{
    engine::{Engine, closing::check_change, jobs::check_divided, periods::open_one, supervisor::catch_panic},
    error::{Error, Result},
    rules::job::{Rebuild, Task},
    store::{
        Board, BoardPeriod, Db, Job, JobState, RulesVersion, Transaction,
        boards::{self, jobs, retention},
        grouping::sizing,
        periods,
        results::{closing, webhooks},
        scores::rebuild,
    },
};

/// For a period that fails in a way that may pass, such as a full disk.
const MAX_TRIES: i32 = 5;
const CANCELLED: Error = Error::Overloaded("the job was cancelled");

impl Engine {
    pub(super) async fn run_jobs(&self, round: &mut Round) -> Result<()> {
        for job in self.look(jobs::next_of_each_board).await? {
            let step = self.try_job(&job).instrument(tracing::info_span!("job", id = %job.id));
            self.step(round, super::Task::Jobs, job.board_id, step).await;
        }
        Ok(())
    }

    async fn try_job(&self, job: &Job) -> Result<Progress> {
        if job.is_waiting {
            return Ok(Progress::Waiting);
        }
        match catch_panic("jobs", &self.metrics, self.work_on_job(job)).await.flatten() {
            // It is left to an instance that can do it.
            Err(error @ Error::TooNew(_)) => Err(error),
            Err(error) => self.record_failure(job, &error).await.map(|()| Progress::Worked),
            progress => progress,
        }
    }

    async fn work_on_job(&self, job: &Job) -> Result<Progress> {
        let now = self.clock.now();
        let board = self.look(async |conn| boards::by_id(conn, job.board_id).await).await?;
        let board = board.ok_or_else(|| Error::Conflict("the board was deleted".to_owned()))?;
        let bounds = board.settings.calendar().parse(&job.next_label).map_err(Error::Conflict)?;
        let reopens = job.task.reopens() && board.last_due(now).is_some_and(|last| bounds.label <= last.label);
        if reopens && !board.is_final(&bounds.label) {
            return Ok(Progress::Waiting);
        }
        // In a transaction of its own, so that writers can find the period and wait for it.
        let opening = async |conn: &mut sqlx::PgConnection| match &job.task {
            Task::Rebuild(order) if !rebuild::needs_rebuild(conn, &board, &bounds, order, now).await? => Ok(false),
            _ => open_one(conn, &board, &bounds).await.map(|_| true),
        };
        let mut reopened_at = None;
        let needs_cutoff = job.state == JobState::Running && (reopens || job.task.refilters());
        if self.pools.background.run(opening).await? && needs_cutoff {
            // Writers reload then, so under a new filter even the events that do not count yet wait for the period.
            let cutoff = self.write(&self.pools.background, async |tx| closing::cut_off(tx).await).await?;
            reopened_at = reopens.then_some(cutoff);
        }

        self.with_board(board.id, async |tx, board| {
            let old = jobs::get(tx, job.id).await?;
            if old.finished_at.is_some()
                || old.is_waiting
                || (old.state, &old.next_label) != (job.state, &job.next_label)
            {
                return Ok(Progress::Worked);
            }
            // It has closed meanwhile, and is reopened in the next step.
            if old.task.reopens() && !reopens && board.is_final(&bounds.label) {
                return Ok(Progress::Worked);
            }
            let mut new = Job { state: JobState::Running, error: None, failures: 0, ..old.clone() };
            // The start is committed by itself, so that it shows while the first period is worked on.
            if old.state == JobState::Running {
                work_on_period(tx, &self.pools.background, &board, &old, reopened_at, now).await?;
                new.periods_done += 1;
                match board.settings.calendar().after(&bounds).filter(|_| new.periods_done < new.periods_total) {
                    Some(next) => new.next_label = next.label,
                    None => new.state = JobState::Done,
                }
            } else if let Task::Rebuild(_) = old.task {
                retention::sweep_strays(tx).await?;
            }
            let advanced = jobs::advance(tx, &old, &new, Duration::ZERO, self.clock.now()).await?;
            if advanced { Ok(Progress::Worked) } else { Err(CANCELLED) }
        })
        .await
    }

    /// In a transaction of its own, since the failure may have ended the session.
    async fn record_failure(&self, job: &Job, error: &Error) -> Result<()> {
        let failures = job.failures + 1;
        let gives_up = !error.is_transient() || failures >= MAX_TRIES;
        let cause = format!("at {}: {}", job.next_label, error.with_cause());
        let state = if gives_up { JobState::Failed } else { JobState::Running };
        let failed = Job { state, failures, error: Some(cause), ..job.clone() };
        let retry_in = backoff::delay(failures as u32);
        let advance =
            async |tx: &mut Transaction<'_>| jobs::advance(tx, job, &failed, retry_in, self.clock.now()).await;
        if self.write(&self.pools.admin, advance).await? {
            self.metrics.upkeep_failures.inc();
            match gives_up {
                true => tracing::error!(error = failed.error, "a job failed"),
                false => tracing::warn!(error = failed.error, ?retry_in, "a job will try a period again"),
            }
        }
        Ok(())
    }
}

async fn work_on_period(
    tx: &mut Transaction<'_>,
    db: &Db,
    board: &Board,
    job: &Job,
    reopened_at: Option<RulesVersion>,
    now: DateTime<Utc>,
) -> Result<()> {
    let period = periods::find(tx, board.id, &job.next_label).await?.filter(|period| board.keeps(period.label()));
    let Some(period) = period else { return Ok(()) };
    check_divided(&period, &job.task)?;
    if period.results.is_some() && reopened_at.is_none() {
        check_change(&period, &job.task)?;
    }
    let old_filter = period.filter.clone();
    let period = match &job.task {
        Task::Rebuild(order) => rebuild::as_ordered(period, order, reopened_at),
        Task::Regroup(order) if let (Some(range), None) = (period.whole_range(), reopened_at) => {
            return sizing::regroup(tx, db, period, range, order.total_groups).await;
        }
        Task::Regroup(order) => BoardPeriod {
            total_groups: order.total_groups,
            ..rebuild::as_ordered(period, &Rebuild::default(), reopened_at)
        },
    };
    // A draft learns of new events from the change log, which has none that only the new filter takes.
    let period = rebuild::rebuild(tx, (period.filter == old_filter).then_some(db), board, period).await?;
    let Some(results) = period.results.filter(|_| reopened_at.is_some()) else {
        return periods::revise(tx, &period).await;
    };
    if board.announces(&period.bounds) {
        webhooks::announce_close(tx, board, &period.bounds, results.version, now).await?;
    }
    closing::close_again(tx, &period, now).await
}
