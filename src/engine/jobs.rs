//! Ordering, watching and cancelling rebuilds and regroups.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::{Engine, closing::check_order};
use crate::{
    error::{Error, Result},
    rules::{
        job::{Rebuild, Task},
        period::Period,
    },
    store::{
        JobId, Transaction,
        boards::{self, Board},
        jobs::{self, Job},
        ledger,
        recompute::preview::{Preview, preview},
    },
};

impl Engine {
    pub async fn order_job(&self, board: &str, task: &Task) -> Result<JobId> {
        self.write(&self.pools.admin, async |tx| {
            let (board, now) = (boards::named(tx, board).await?, self.clock.now());
            let range = plan(tx, &board, task, now).await?;
            jobs::insert(tx, &board, task, &range, now).await
        })
        .await
    }

    /// What a rebuild would do: one preview for each period in which somebody's points would change.
    pub async fn preview_rebuild(&self, board: &str, order: &Rebuild) -> Result<Vec<Preview>> {
        let previewing = async |conn: &mut PgConnection| {
            let mut tx = Transaction::begin(conn).await?;
            let (board, now) = (boards::named(&mut tx, board).await?, self.clock.now());
            let range = plan(&mut tx, &board, &Task::Rebuild(order.clone()), now).await?;
            let previews = preview(&mut tx, &board, &range, order, now).await?;
            tx.rollback().await.map(|()| previews)
        };
        self.pools.bulk.run(previewing).await
    }

    /// Where a rebuild of everything starts: the kept period of the first event of the board's kinds.
    pub async fn first_label(&self, board: &str) -> Result<String> {
        let (board, now) = (self.board(board).await?, self.clock.now());
        let earliest = self.pools.bulk.run(async |conn| ledger::earliest(conn, &board).await).await?;
        Ok(board.settings.calendar().at(earliest.unwrap_or(now).min(now)).label.max(board.kept_from))
    }

    /// Whoever is told of progress finds it in this instance's next ranking.
    pub async fn job(&self, id: JobId) -> Result<Job> {
        let job = self.pools.reads.run(async |conn| jobs::get(conn, id).await).await?;
        self.rankings.catch_up().await.map(|()| job)
    }

    /// Newest first.
    pub async fn recent_jobs(&self, limit: u32) -> Result<Vec<Job>> {
        self.pools.reads.run(async |conn| jobs::recent(conn, None, limit.into()).await).await
    }

    /// The periods that are done stay done, and the one under way is rolled back.
    pub async fn cancel_job(&self, id: JobId) -> Result<Job> {
        self.write(&self.pools.admin, async |tx| jobs::cancel(tx, id, self.clock.now()).await).await?;
        match self.job(id).await? {
            job if job.cancelled => Ok(job),
            job => Err(Error::Conflict(format!("job {id} has ended already, as {}", job.state.name()))),
        }
    }
}

/// Checks a task, and gives the periods that it would work on.
async fn plan(conn: &mut PgConnection, board: &Board, task: &Task, now: DateTime<Utc>) -> Result<Vec<Period>> {
    let periods = task.periods(&board.settings, now)?;
    match periods.iter().find(|period| !board.keeps(&period.label)) {
        Some(dropped) => Err(Error::Dropped(dropped.label.clone())),
        None => check_order(conn, board, task, &periods, now).await.map(|()| periods),
    }
}
