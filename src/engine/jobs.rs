//! Ordering, watching and cancelling rebuilds and regroups.

use chrono::{DateTime, Utc};
use serde_json::json;
use sqlx::PgConnection;

use super::{Engine, closing::check_order, previews, sealing};
use crate::{
    error::{Error, Result},
    rules::{
        Fault,
        job::{Rebuild, Task},
        period::Period,
    },
    store::{
        Actor, Board, BoardPeriod, Job, JobId, RulesVersion, Transaction,
        boards::{self, jobs},
        console::nonces,
        events::ledger,
        periods,
        scores::rebuild::as_ordered,
        users::Subject,
    },
};

impl Engine {
    pub async fn order_job(&self, actor: Actor, board: &str, task: &Task) -> Result<JobId> {
        self.write(&self.pools.admin, async |tx| self.order(tx, actor, board, task).await).await
    }

    /// Every later order with the same nonce gets the first one's job.
    pub async fn order_job_once(&self, actor: Actor, board: &str, task: &Task, nonce: &str) -> Result<JobId> {
        self.write(&self.pools.admin, async |tx| {
            if !nonces::spend(tx, nonce, self.clock.real().now()).await?
                && let Some(Some(id)) = nonces::spent_on(tx, nonce).await?
            {
                return Ok(id);
            }
            let id = self.order(tx, actor, board, task).await?;
            nonces::link(tx, nonce, id).await.map(|()| id)
        })
        .await
    }

    async fn order(&self, tx: &mut Transaction<'_>, actor: Actor, board: &str, task: &Task) -> Result<JobId> {
        let (board, now) = (boards::named(tx, board).await?, self.clock.now());
        let range = plan(tx, &board, task, now).await?;
        let mut note = None;
        if let Task::Rebuild(order) = task {
            previews::check_named(tx, &board, order, &range).await?;
            note = sealing::note(&board, &range[0]);
        }
        let id = jobs::insert(tx, &board, task, &range, note, now).await?;
        let detail = json!({"job": id, "task": task});
        self.audit(actor).record(tx, "job.ordered", Subject::Board(&board.name), detail).await.map(|()| id)
    }

    /// The job that a nonce has started, if it has.
    pub async fn job_of_nonce(&self, nonce: &str) -> Result<Option<JobId>> {
        Ok(self.pools.reads.run(async |conn| nonces::spent_on(conn, nonce).await).await?.flatten())
    }

    /// Where a rebuild of everything starts: the period of the first event of the board's kinds, or the first after it
    /// that is kept and not sealed.
    pub async fn first_label(&self, board: &str) -> Result<String> {
        let (board, now) = (self.board(board).await?, self.clock.now());
        let earliest = self.pools.bulk.run(async |conn| ledger::earliest(conn, &board).await).await?;
        let first = board.settings.calendar().at(earliest.unwrap_or(now).min(now));
        Ok(first.label.max(board.first_unsealed().map(|oldest| oldest.label).unwrap_or_default()))
    }

    /// Whoever is told of progress finds it in this instance's next ranking.
    pub async fn job(&self, id: JobId) -> Result<Job> {
        let job = self.pools.reads.run(async |conn| jobs::get(conn, id).await).await?;
        self.rankings.catch_up().await.map(|()| job)
    }

    /// Newest first.
    pub async fn recent_jobs(&self, limit: u32) -> Result<Vec<Job>> {
        self.pools.reads.run(async |conn| jobs::recent(conn, limit.into()).await).await
    }

    /// The periods that are done stay done, and the one under way is rolled back.
    pub async fn cancel_job(&self, actor: Actor, id: JobId) -> Result<Job> {
        self.write(&self.pools.admin, async |tx| {
            if jobs::cancel(tx, id, self.clock.now()).await? {
                let board = jobs::get(tx, id).await?.board.unwrap_or_default();
                self.audit(actor).record(tx, "job.cancelled", Subject::Board(&board), json!({"job": id})).await?;
            }
            Ok(())
        })
        .await?;
        match self.job(id).await? {
            job if job.cancelled => Ok(job),
            job => Err(Error::Conflict(format!("job {id} has ended already, as {}", job.state.name()))),
        }
    }
}

/// Checks a task, and gives the periods that it would work on.
pub(super) async fn plan(
    conn: &mut PgConnection,
    board: &Board,
    task: &Task,
    now: DateTime<Utc>,
) -> Result<Vec<Period>> {
    let periods = task.periods(&board.settings, now)?;
    if let Some(dropped) = periods.iter().find(|period| !board.keeps(&period.label)) {
        return Err(Error::Dropped(dropped.label.clone()));
    }
    let (opened, last_due) = (periods::since(conn, board, &periods[0].label).await?, board.last_due(now));
    for bounds in &periods {
        let period = match opened.binary_search_by_key(&bounds.label.as_str(), BoardPeriod::label) {
            Ok(index) => opened[index].clone(),
            Err(_) => BoardPeriod::unopened(board, bounds.clone(), &[]),
        };
        sealing::check(board, &period, task, last_due.as_ref().is_some_and(|last| bounds.label <= last.label))?;
        check_divided(&period, task)?;
        if let Task::Rebuild(order) = task
            && order.names_rules()
        {
            let period = as_ordered(board, period, order, false, Some(RulesVersion::AFTER_ALL));
            period.scoring().check(&period.filter, period.carry_over, board.settings.window)?;
        }
    }
    check_order(conn, board, task, &periods, now).await.map(|()| periods)
}

/// Refuses what cannot be done to a divided period.
pub(super) fn check_divided(period: &BoardPeriod, task: &Task) -> Result<()> {
    let label = period.label();
    match task {
        _ if period.division.is_none() => Ok(()),
        Task::Regroup(_) => {
            Err(Error::Conflict(format!("{label} has waves, leagues or segments, where users keep their places")))
        }
        Task::Rebuild(Rebuild { carry_over: Some(share), .. }) if share.0 > 0.0 => Err(Fault::new(
            "carry_over",
            format!("cannot be combined with the leagues, groups_per_wave or segment_by of {label}"),
        )
        .into()),
        Task::Rebuild(_) => Ok(()),
    }
}
