//! Storing events: a bounded queue, drained by group commit.
//!
//! Whatever arrives while a batch commits forms the next batch, so no timer delays a lone
//! request and batches grow with the load.

mod planner;
mod queue;
mod receipt;
mod writer;

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use self::{queue::Outcome, writer::Writer};
pub use self::{queue::Queue, receipt::Receipt};
use super::{Engine, Supervisor};
use crate::{
    error::{Error, Result, within},
    rules::event::Event,
};

/// Batches in flight: one can compute while the other waits for the disk.
pub const WRITERS: usize = 2;
/// The most events that a caller with a stream of them should submit at once. It is also the
/// most periods of one board that a submission may touch.
pub const CHUNK: usize = 1_000;
pub const COMMIT_TIME_LIMIT: Duration = Duration::from_secs(15);
/// How long a submission waits for a period that a job holds.
const PATIENCE: Duration = Duration::from_secs(30);

impl Engine {
    /// Events are stored for as long as the supervisor lives.
    pub fn start_writers(self: &Arc<Self>) -> Supervisor {
        let mut supervisor = Supervisor::new(self);
        for _ in 0..WRITERS {
            supervisor.keep_running("writer", self.clone(), |engine| Writer::new(engine).run());
        }
        supervisor
    }

    /// Stores all of the events or none, and returns once PostgreSQL has committed them.
    pub async fn submit(&self, events: Arc<Vec<Event>>) -> Result<Receipt> {
        let started = Instant::now();
        loop {
            self.health.check_compatible()?;
            match within(COMMIT_TIME_LIMIT, self.queue.submit(events.clone())).await? {
                Outcome::Committed(receipt) => {
                    self.metrics.count_events("accepted", receipt.accepted);
                    self.metrics.count_events("duplicate", receipt.duplicates);
                    self.metrics.count_events("ignored", receipt.ignored);
                    return Ok(receipt);
                }
                Outcome::Locked if started.elapsed() > PATIENCE => {
                    return Err(Error::Overloaded("a period that these events count in is being rebuilt or regrouped"));
                }
                Outcome::Locked => {
                    sleep((started.elapsed() / 4).clamp(Duration::from_millis(5), Duration::from_millis(250))).await
                }
            }
        }
    }

    /// Fails as submitting so many events now would.
    pub fn check_room(&self, events: usize) -> Result<()> {
        self.queue.check_room(events)
    }

    /// Keeps Kafka records that were not valid events.
    #[cfg(feature = "kafka")]
    pub async fn keep_dead_letters(&self, letters: &[super::DeadLetter]) -> Result<()> {
        use crate::store::dead_letters;
        self.write(&self.pools.admin, async |tx| dead_letters::keep(tx, letters, self.clock.now()).await).await?;
        self.metrics.dead_letters.inc_by(letters.len() as u64);
        Ok(())
    }
}
