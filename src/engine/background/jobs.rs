//! Runs each board's oldest unfinished job, one period a step.

use std::time::Duration;

use chrono::{DateTime, Utc};
use tracing::Instrument;

use super::{Progress, Round, backoff};
use crate::{
    engine::{
        Engine, closing::check_change, jobs::check_divided, periods::open_one, previews, repair, sealing,
        supervisor::catch_panic,
    },
    error::{Error, Result},
    rules::job::{Rebuild, Task},
    store::{
        Board, BoardPeriod, Db, Job, JobState, PeriodId, RulesVersion, Transaction,
        boards::{self, jobs, retention},
        grouping::{leagues, sizing},
        locks, periods,
        results::{closing, marks, webhooks},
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
            Err(error @ (Error::TooNew(_) | Error::ClockSkew { .. })) => Err(error),
            Err(error) => self.record_failure(job, &error).await.map(|()| Progress::Worked),
            progress => progress,
        }
    }

    async fn work_on_job(&self, job: &Job) -> Result<Progress> {
        let now = self.clock.now();
        let board = self.look(async |conn| boards::by_id(conn, job.board_id).await).await?;
        let board = board.ok_or_else(|| Error::Conflict("the board was deleted".to_owned()))?;
        if job.periods_done == job.periods_total {
            return self.with_board(board.id, async |tx, board| move_players(tx, &board, job, now).await).await;
        }
        let bounds = board.settings.calendar().parse(&job.next_label).map_err(Error::Conflict)?;
        let reopens = job.task.reopens() && board.last_due(now).is_some_and(|last| bounds.label <= last.label);
        if reopens && !board.is_final(&bounds.label) {
            return Ok(Progress::Waiting);
        }
        // In a transaction of its own, so that writers can find the period and wait for it.
        let opening = async |conn: &mut sqlx::PgConnection| match &job.task {
            _ if board.is_sealed(&bounds.label) => Ok(false),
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
                || (old.state, old.periods_done) != (job.state, job.periods_done)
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
                    None if old.task.moves_players() => new.periods_done = new.periods_total,
                    None => new.state = JobState::Done,
                }
            } else if let Task::Rebuild(_) = old.task {
                retention::sweep_strays(tx).await?;
                marks::mend(tx, &board, now).await?;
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

/// The last step of a reopening that moves players. It holds none of the locks that closing a period again needs.
async fn move_players(tx: &mut Transaction<'_>, board: &Board, job: &Job, now: DateTime<Utc>) -> Result<Progress> {
    if jobs::get(tx, job.id).await?.finished_at.is_some() {
        return Ok(Progress::Worked);
    }
    if let Some(period) = leagues::running(tx, board, now).await? {
        let moved = leagues::settle(tx, board, &period).await?;
        tracing::info!(board = board.name, period = period.label(), moved, "moving players after a reopening");
    }
    let done = Job { state: JobState::Done, error: None, failures: 0, ..job.clone() };
    if jobs::advance(tx, job, &done, Duration::ZERO, now).await? { Ok(Progress::Worked) } else { Err(CANCELLED) }
}

async fn work_on_period(
    tx: &mut Transaction<'_>,
    db: &Db,
    board: &Board,
    job: &Job,
    reopened_at: Option<RulesVersion>,
    now: DateTime<Utc>,
) -> Result<()> {
    let (label, as_it_is) = (&job.next_label, Rebuild::default());
    let order = if let Task::Rebuild(order) = &job.task { order } else { &as_it_is };
    locks::share_ledger(tx).await?;
    let board = &boards::named(tx, &board.name).await?;
    if !board.keeps(label) {
        return Ok(());
    }
    let period = periods::find(tx, board.id, label).await?;
    let unopened = BoardPeriod::unopened(board, board.period(label, now)?, &[]);
    sealing::check(board, period.as_ref().unwrap_or(&unopened), &job.task, false)?;
    let period = match period {
        None if board.is_final(label) => return previews::check_kept(tx, order, label, PeriodId::UNOPENED).await,
        None => return Ok(()),
        Some(period) => period,
    };
    check_divided(&period, &job.task)?;
    if let (Task::Regroup(regroup), Some(range), None) = (&job.task, period.whole_range(), period.results) {
        return sizing::regroup(tx, db, period, range, regroup.total_groups).await;
    }
    let period = repair::mend(tx, board, period, job.task.reopens()).await?;
    if period.results.is_some() && reopened_at.is_none() {
        check_change(board, &period, &job.task)?;
    }
    let old_filter = period.filter.clone();
    let mut period = rebuild::as_ordered(board, period, order, board.is_late(label, job.created_at), reopened_at);
    if let Task::Regroup(regroup) = &job.task {
        period.total_groups = regroup.total_groups;
    }
    // A draft learns of new events from the change log, which has none that only the new filter takes.
    let period = rebuild::rebuild(tx, (period.filter == old_filter).then_some(db), board, period).await?;
    let Some(results) = period.results else { return periods::revise(tx, &period).await };
    if reopened_at.is_none() {
        previews::check_kept(tx, order, label, period.id).await?;
        return periods::revise(tx, &period).await;
    }
    if board.announces(&period.bounds) {
        webhooks::announce_close(tx, board, &period.bounds, results.version, now).await?;
    }
    closing::close_again(tx, &period, now).await?;
    previews::check_kept(tx, order, label, period.id).await?;
    closing::revise_reopened(tx, &period).await
}
