//! Moves `pruned_before` along with the clock, and deletes behind it: events first, and then the other records.

use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;
use sqlx::PgConnection;
use tokio::time::sleep;

use super::{Progress, REST, Round, Task};
use crate::{
    engine::Engine,
    error::Result,
    rules::pruning::{by_the_clock, next_move},
    store::{
        BoardId, locks,
        pruning::{self, Pruning, bases, slices},
        schema::indexes,
    },
};

/// Between two searches of a ledger that was too large for one. `pruned_before` must move on meanwhile.
const WAIT_FOR_INDEX: Duration = Duration::from_secs(60);

/// Since when this process has seen `pruned_before` where it is. The monotonic clock tells, which nobody can set.
#[derive(Default)]
pub struct Standstill(Mutex<Option<(DateTime<Utc>, Instant)>>);

impl Standstill {
    fn length(&self, pruned_before: DateTime<Utc>) -> Duration {
        let mut seen = self.0.lock();
        seen.take_if(|(time, _)| *time != pruned_before);
        seen.get_or_insert((pruned_before, Instant::now())).1.elapsed()
    }
}

impl Engine {
    /// For a command, since with no server running nobody else would. `progress` is told how far the deleting has come.
    pub async fn finish_pruning(&self, progress: impl Fn(DateTime<Utc>)) -> Result<()> {
        if self.look(indexes::are_due_for_pruning).await? {
            indexes::build_missing(&self.pools.background).await?;
        }
        loop {
            let mut round = Round::default();
            self.check_writable()?;
            self.prune(&mut round).await?;
            progress(self.look(pruning::read).await?.deleted_before);
            match round.progress {
                Progress::Worked => {}
                Progress::Waiting => sleep(REST).await,
                Progress::Idle => return round.failure.map_or(Ok(()), Err),
            }
        }
    }

    pub(super) async fn prune(&self, round: &mut Round) -> Result<()> {
        let pruning = self.look(pruning::read).await?;
        if let Some(pruned_before) = pruning.pruned_before {
            self.step(round, Task::Prune, BoardId::NONE, self.prune_a_little(pruning, pruned_before)).await;
        }
        Ok(())
    }

    async fn prune_a_little(&self, pruning: Pruning, pruned_before: DateTime<Utc>) -> Result<Progress> {
        // A database with a test clock is for rehearsals, where time is meant to leap.
        let rested = Some(self.standstill.length(pruned_before)).filter(|_| self.clock.offset().is_none());
        let next = |now| next_move(pruned_before, by_the_clock(pruning.keep_days()?, now), rested);
        if next(self.clock.agreed()).is_some() {
            let moving = self.write(&self.pools.background, async |tx| {
                locks::intake(tx).await?;
                let (now, latest) = (self.clock.agree(tx).await?, pruning::read(tx).await?);
                if (latest.keep_days(), latest.pruned_before) == (pruning.keep_days(), pruning.pruned_before) {
                    pruning::publish(tx, pruning.keep_days(), next(now)).await?;
                }
                Ok(Progress::Worked)
            });
            return moving.await;
        }
        if let Some((board_id, label)) = self.look(bases::unneeded).await? {
            return self.with_ledger(async |tx| bases::sweep(tx, board_id, &label).await).await;
        }
        if pruning.deleted_before < pruned_before {
            self.delete(pruning, pruned_before).await
        } else {
            Ok(Progress::Idle)
        }
    }

    async fn delete(&self, pruning: Pruning, pruned_before: DateTime<Utc>) -> Result<Progress> {
        let Some(times) = self.look(async |conn| slices::oldest_times(conn, &pruning).await).await? else {
            let started = Instant::now();
            while started.elapsed() < WAIT_FOR_INDEX && !self.look(indexes::has_events_in_time_order).await? {
                sleep(REST).await;
            }
            return Ok(Progress::Waiting);
        };
        self.with_ledger(async |tx| {
            if pruning::read(tx).await? != pruning {
                return Ok(());
            }
            let deleted_before = if !times.is_empty() {
                // The last microsecond is left for the step that deletes the records.
                slices::delete(tx, &times).await?.min(pruned_before - TimeDelta::microseconds(1))
            } else if pruning::delete_records(tx, pruned_before).await? {
                pruning.deleted_before
            } else {
                pruned_before
            };
            pruning::record_progress(tx, deleted_before).await
        })
        .await
    }

    async fn with_ledger(&self, work: impl AsyncFnOnce(&mut PgConnection) -> Result<()>) -> Result<Progress> {
        self.write(&self.pools.background, async |tx| match locks::try_ledger(tx).await? {
            true => work(tx).await.map(|()| Progress::Worked),
            false => Ok(Progress::Waiting),
        })
        .await
    }
}
