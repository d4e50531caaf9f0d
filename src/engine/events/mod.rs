//! Storing events: a bounded queue, drained by group commit.
//!
//! Whatever arrives while a batch commits forms the next batch, so no timer delays a lone
//! request and batches grow with the load. A submission that would keep a writer for long, by its size or
//! by waiting for a row, goes to a slow lane with a writer of its own.

mod planner;
mod queue;
mod receipt;
mod writer;

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

pub use self::{queue::Queue, receipt::Receipt};
use self::{
    queue::{Lane, Outcome},
    writer::Writer,
};
use super::{Engine, Supervisor, rankings::Move};
use crate::{
    error::{Error, Result},
    rules::event::Event,
    store::events::batch::Seating,
};

/// Batches in flight. A second one starts when it is full, or the first is slow or waits for the disk.
pub const WRITERS: usize = 2;
/// The most events that a caller with a stream of them should submit at once. It is also the
/// most periods of one board that a submission may touch.
pub const CHUNK: usize = 1_000;
const MAX_EVENTS_FOR_STANDINGS: usize = 100;
pub const COMMIT_TIME_LIMIT: Duration = Duration::from_secs(15);
const SLOW_COMMIT_TIME_LIMIT: Duration = Duration::from_secs(60);
/// How long a submission waits for a period that a job holds.
const PATIENCE: Duration = Duration::from_secs(30);

impl Engine {
    /// Events are stored for as long as the supervisor lives.
    pub fn start_writers(self: &Arc<Self>, seating: Seating) -> Supervisor {
        let mut supervisor = Supervisor::new(self);
        for lane in [Lane::Quick; WRITERS].into_iter().chain([Lane::Slow]) {
            supervisor.keep_running("writer", self.clone(), move |engine| Writer::new(engine, lane, seating).run());
        }
        supervisor.keep_running("clock", self.clone(), |engine| async move { engine.keep_time().await });
        supervisor
    }

    /// Stores all of the events or none, and returns once PostgreSQL has committed them.
    pub async fn submit(&self, events: Arc<Vec<Event>>) -> Result<Receipt> {
        Ok(self.commit(events, false).await?.0)
    }

    /// The same, and the receipt says what the events did to their users' ranks.
    pub async fn submit_for_standings(&self, events: Arc<Vec<Event>>) -> Result<Receipt> {
        if events.len() > MAX_EVENTS_FOR_STANDINGS {
            let cause =
                format!("with return=standings, one request may hold at most {MAX_EVENTS_FOR_STANDINGS} events");
            return Err(Error::TooLarge(cause));
        }
        let (receipt, moves) = self.commit(events, true).await?;
        let standings = self.rankings.overtakings(moves).await;
        let standings =
            standings.inspect_err(|error| tracing::warn!(error = error.with_cause(), "no standings for a receipt"));
        Ok(Receipt { standings: Some(standings.ok()), ..receipt })
    }

    async fn commit(&self, events: Arc<Vec<Event>>, wants_standings: bool) -> Result<(Receipt, Vec<Move>)> {
        let started = Instant::now();
        loop {
            self.check_writable()?;
            match self.queue.submit(events.clone(), wants_standings).await? {
                Outcome::Committed(receipt, moves) => {
                    self.metrics.count_events("accepted", receipt.accepted);
                    self.metrics.count_events("duplicate", receipt.duplicates);
                    self.metrics.count_events("ignored", receipt.ignored);
                    self.metrics.count_events("late", receipt.late);
                    return Ok((receipt, moves));
                }
                Outcome::Locked if started.elapsed() > PATIENCE => {
                    return Err(Error::Overloaded(
                        "a period that these events count in is being rebuilt or regrouped, or their user is being erased",
                    ));
                }
                Outcome::Locked => {
                    sleep((started.elapsed() / 4).clamp(Duration::from_millis(5), Duration::from_millis(250))).await
                }
            }
        }
    }

    /// For a part of a file or a topic, which need not be stored all at once: what is too much work for
    /// one submission is halved until it fits.
    pub async fn submit_in_parts(&self, events: Arc<Vec<Event>>) -> Result<Receipt> {
        match self.submit(events.clone()).await {
            Err(Error::Invalid(_)) if events.len() > 1 => {
                let (first, second) = events.split_at(events.len() / 2);
                let receipt = Box::pin(self.submit_in_parts(Arc::new(first.to_vec()))).await?;
                Ok(receipt.and(Box::pin(self.submit_in_parts(Arc::new(second.to_vec()))).await?))
            }
            outcome => outcome,
        }
    }

    /// Fails as submitting so many events now would.
    pub fn check_room(&self, events: usize) -> Result<()> {
        self.check_writable()?;
        self.queue.check_room(events)
    }

    /// Keeps Kafka records that were not valid events.
    #[cfg(feature = "kafka")]
    pub async fn keep_dead_letters(&self, letters: &[super::DeadLetter]) -> Result<()> {
        use crate::store::events::dead_letters;
        self.write(&self.pools.admin, async |tx| dead_letters::keep(tx, letters, self.clock.now()).await).await?;
        self.metrics.dead_letters.inc_by(letters.len() as u64);
        Ok(())
    }
}
