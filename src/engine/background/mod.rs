//! Background work: jobs, splits, segments, carry-over, closing, retention, pruning, mending, notifications and
//! housekeeping, each a task of its own.
//!
//! Work on a board is done in steps. A step is one transaction that holds the board's lock and finds in
//! the database what is to be done. So any number of instances can take steps, none is done twice, and a
//! crash loses only the step under way. A board that stays locked is skipped until the next round.

mod backoff;
mod carry;
mod close;
mod feed;
mod housekeeping;
mod jobs;
mod mend;
mod prune;
mod reminders;
mod retention;
mod review;
mod segments;
mod split;

use std::{sync::Arc, time::Duration};

use sqlx::PgConnection;
use tokio::time::sleep;

use self::backoff::Backoff;
pub use self::prune::Standstill;
use super::{Engine, Role, Supervisor};
use crate::{
    error::{Error, Result},
    store::{Board, BoardId, Transaction, boards, locks},
};

/// One for each task, one for housekeeping, two while an index is built, and one for drafts to follow the change log.
pub const CONNECTIONS: u32 = Task::ALL.len() as u32 + 4;
const REST: Duration = Duration::from_millis(400);
/// For work whose length does not depend on the size of a period.
const SHORT_TIME_LIMIT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Task {
    Jobs,
    Split,
    Segments,
    Carry,
    Close,
    Retention,
    Prune,
    Mend,
    Notifications,
}

impl Task {
    const ALL: [Self; 9] = [
        Self::Mend,
        Self::Jobs,
        Self::Split,
        Self::Segments,
        Self::Carry,
        Self::Close,
        Self::Retention,
        Self::Prune,
        Self::Notifications,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Jobs => "jobs",
            Self::Split => "split",
            Self::Segments => "segments",
            Self::Carry => "carry",
            Self::Close => "close",
            Self::Retention => "retention",
            Self::Prune => "prune",
            Self::Mend => "mend",
            Self::Notifications => "notifications",
        }
    }
}

/// What came of looking for work. A round has the greatest of its steps'.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    #[default]
    Idle,
    /// There is work, but its board is locked, or it is backing off or in no hurry.
    Waiting,
    Worked,
}

/// One task's visit to every board. One board's trouble does not stop the work on the others.
#[derive(Default)]
struct Round {
    progress: Progress,
    failure: Option<Error>,
    /// Outlives the round.
    backoff: Backoff,
}

impl Engine {
    pub(super) fn start_background_work(self: &Arc<Self>, supervisor: &mut Supervisor) {
        for task in Task::ALL {
            supervisor.keep_running(task.name(), self.clone(), move |engine| async move { engine.work_on(task).await });
        }
        supervisor.keep_running("housekeeping", self.clone(), |engine| async move { engine.keep_house().await });
        supervisor.keep_running("indexes", self.clone(), |engine| async move { engine.keep_indexes().await });
    }

    /// Works until nothing is left to do, and then shows every commit so far.
    pub async fn settle(&self) -> Result<()> {
        while self.work_a_little().await? {}
        self.rankings.catch_up().await
    }

    /// Closes the periods that are due and wait for nothing else.
    pub async fn close_due_periods(&self) -> Result<()> {
        self.finish(Task::Close).await
    }

    /// Moves the users whose attributes have changed, unless another process is at it.
    pub async fn finish_moves(&self) -> Result<()> {
        self.finish(Task::Segments).await
    }

    /// Moves carry-over forward, unless another process is at it.
    pub(super) async fn finish_carry(&self) -> Result<()> {
        self.finish(Task::Carry).await
    }

    /// Mends what an earlier release wrote, unless another process is at it.
    pub async fn finish_mending(&self) -> Result<()> {
        self.finish(Task::Mend).await
    }

    async fn finish(&self, task: Task) -> Result<()> {
        loop {
            let mut round = Round::default();
            self.visit_boards(task, &mut round).await?;
            if round.progress != Progress::Worked {
                return round.failure.map_or(Ok(()), Err);
            }
        }
    }

    /// Takes one step of each kind on each board. Returns whether there may be more to do.
    pub async fn work_a_little(&self) -> Result<bool> {
        self.read_clock().await?;
        let mut round = Round::default();
        for task in Task::ALL {
            self.visit_boards(task, &mut round).await?;
        }
        match (round.progress, round.failure) {
            (Progress::Worked, _) => Ok(true),
            (_, Some(failure)) => Err(failure),
            (Progress::Waiting, None) => {
                sleep(REST / 10).await;
                Ok(true)
            }
            (Progress::Idle, None) => Ok(false),
        }
    }

    async fn work_on(&self, task: Task) {
        let mut backoff = Backoff::default();
        loop {
            let mut round = Round { backoff, ..Round::default() };
            // The follower warns of a lost database, and housekeeping of a schema that is too new.
            if let Err(error) = self.visit_boards(task, &mut round).await {
                self.metrics.upkeep_failures.inc();
                tracing::debug!(task = task.name(), error = error.with_cause(), "cannot look for work");
            }
            backoff = round.backoff;
            if round.progress != Progress::Worked {
                sleep(REST).await;
            }
        }
    }

    async fn visit_boards(&self, task: Task, round: &mut Round) -> Result<()> {
        self.check_writable()?;
        match task {
            Task::Jobs => self.run_jobs(round).await,
            Task::Split => self.split_periods(round).await,
            Task::Segments => self.follow_attributes(round).await,
            Task::Carry => self.carry_over(round).await,
            Task::Close => self.close_periods(round).await,
            Task::Retention => self.apply_retention(round).await,
            Task::Mend => self.mend_periods(round).await,
            Task::Notifications if self.role == Role::Server => self.notify(round).await,
            // A command would use up the comparison that is to sum up all changes until an instance starts.
            Task::Notifications => Ok(()),
            Task::Prune if self.role == Role::Server => self.prune(round).await,
            // An import or a rebuild would not end before a backlog of years had been deleted.
            Task::Prune => Ok(()),
        }
    }

    async fn notify(&self, round: &mut Round) -> Result<()> {
        let boards = self.look(boards::all).await?;
        for board in boards.iter().filter(|board| board.settings.remind_before.is_some()) {
            self.step(round, Task::Notifications, board.id, self.remind(board, self.clock.now())).await;
        }
        self.keep_feeds(round, &boards).await
    }

    /// Runs a query that looks for work.
    async fn look<T>(&self, query: impl AsyncFnOnce(&mut PgConnection) -> Result<T>) -> Result<T> {
        self.pools.background.with_limit(SHORT_TIME_LIMIT).run(query).await
    }

    /// Takes a step on one board, unless its last one failed too recently.
    async fn step(
        &self,
        round: &mut Round,
        task: Task,
        board_id: BoardId,
        step: impl Future<Output = Result<Progress>>,
    ) {
        if round.backoff.is_waiting(board_id) {
            return;
        }
        match Box::pin(step).await {
            Ok(progress) => {
                round.backoff.succeed(board_id);
                round.progress = round.progress.max(progress);
            }
            Err(error) => {
                let (task, retry_in) = (task.name(), round.backoff.fail(board_id));
                self.metrics.upkeep_failures.inc();
                tracing::warn!(task, %board_id, ?retry_in, error = error.with_cause(), "background work failed");
                round.failure = Some(error);
            }
        }
    }

    /// Runs `work` in a transaction under the board's lock, with the board as it is then.
    async fn with_board(
        &self,
        board_id: BoardId,
        work: impl AsyncFnOnce(&mut Transaction<'_>, Board) -> Result<Progress>,
    ) -> Result<Progress> {
        self.write(&self.pools.background, async |tx| {
            if !locks::try_board(tx, board_id).await? {
                return Ok(Progress::Waiting);
            }
            match boards::by_id(tx, board_id).await? {
                Some(board) => work(tx, board).await,
                None => Ok(Progress::Waiting),
            }
        })
        .await
    }
}
