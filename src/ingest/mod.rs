//! The one way in for events: a bounded queue, drained by group commit.
//!
//! Whatever arrives while a batch commits forms the next batch, so no timer delays a lone
//! request and batches grow with the load.

mod plan;
mod writer;

use std::{sync::Arc, time::Duration};

use serde::Serialize;
use sqlx::postgres::PgConnectOptions;
use tokio::{
    sync::{Mutex, OwnedSemaphorePermit, Semaphore, mpsc, oneshot},
    time::{Instant, sleep},
};
use utoipa::ToSchema;

use self::writer::Writer;
use crate::{
    clock::Clock,
    error::{Error, Result},
    metrics::Metrics,
    rules::event::Event,
    store::{
        Db,
        changes::{Change, Xid},
    },
};

/// Batches in flight: one can compute while the other waits for the disk.
pub const WRITERS: usize = 2;
/// The most events that a caller with a stream of them should submit at once. It is also the
/// most periods of one board that a submission may touch.
pub const CHUNK: usize = 1_000;
const QUEUE_EVENTS: usize = 100_000;
const QUEUE_FULL: Error = Error::Overloaded("too many events are waiting to be stored");
const COMMIT_TIME_LIMIT: Duration = Duration::from_secs(15);
/// How long a submission waits for a period that a job holds.
const PATIENCE: Duration = Duration::from_secs(30);

/// What became of a request's events.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Receipt {
    /// New events, now committed.
    pub accepted: usize,
    /// Events that had been counted before.
    pub duplicates: usize,
    /// Events from before their user's erasure.
    pub ignored: usize,
    /// The indexes of duplicates whose amount differs from the one that counts.
    pub conflicts: Vec<usize>,
}

/// Told of each commit before it is acknowledged.
pub type OnCommit = Arc<dyn Fn(&Change, Option<Xid>) + Send + Sync>;

struct Submission {
    events: Arc<Vec<Event>>,
    reply: oneshot::Sender<Result<Answer>>,
    /// Travels with the events, which stay in the queue even if their caller hangs up.
    _room: OwnedSemaphorePermit,
}

enum Answer {
    Committed(Receipt),
    /// A job holds one of its periods. It waits outside the queue, so that others pass.
    Locked,
}

#[derive(Clone)]
pub struct Ingest {
    queue: mpsc::UnboundedSender<Submission>,
    room: Arc<Semaphore>,
    metrics: Arc<Metrics>,
}

impl Ingest {
    /// Starts the writers. They stop when the last clone is dropped.
    pub fn start(database: &PgConnectOptions, clock: &Clock, metrics: &Arc<Metrics>, on_commit: &OnCommit) -> Self {
        let (queue, receiver) = mpsc::unbounded_channel();
        let receiver = Arc::new(Mutex::new(receiver));
        for _ in 0..WRITERS {
            let db = Db::new(database, 1, COMMIT_TIME_LIMIT);
            tokio::spawn(Writer::new(db, clock.clone(), metrics.clone(), on_commit.clone()).run(receiver.clone()));
        }
        Self { queue, room: Arc::new(Semaphore::new(QUEUE_EVENTS)), metrics: metrics.clone() }
    }

    /// Stores all of the events or none, and returns once PostgreSQL has committed them.
    pub async fn submit(&self, events: Arc<Vec<Event>>) -> Result<Receipt> {
        let started = Instant::now();
        loop {
            match self.attempt(&events).await? {
                Answer::Committed(receipt) => {
                    self.metrics.count_events("accepted", receipt.accepted);
                    self.metrics.count_events("duplicate", receipt.duplicates);
                    self.metrics.count_events("ignored", receipt.ignored);
                    return Ok(receipt);
                }
                Answer::Locked if started.elapsed() > PATIENCE => {
                    return Err(Error::Overloaded("a period that these events count in is being rebuilt or regrouped"));
                }
                Answer::Locked => {
                    sleep((started.elapsed() / 4).clamp(Duration::from_millis(5), Duration::from_millis(250))).await
                }
            }
        }
    }

    pub fn queued_events(&self) -> usize {
        QUEUE_EVENTS - self.room.available_permits()
    }

    /// Fails as submitting so many events now would.
    pub fn check_room(&self, events: usize) -> Result<()> {
        if events <= self.room.available_permits() { Ok(()) } else { Err(QUEUE_FULL) }
    }

    async fn attempt(&self, events: &Arc<Vec<Event>>) -> Result<Answer> {
        const STOPPED: Error = Error::Overloaded("the server is stopping");
        let _room = self.room.clone().try_acquire_many_owned(events.len() as u32).map_err(|_| QUEUE_FULL)?;
        let (reply, answer) = oneshot::channel();
        self.queue.send(Submission { events: events.clone(), reply, _room }).map_err(|_| STOPPED)?;
        Db::within(COMMIT_TIME_LIMIT, async { answer.await.map_err(|_| STOPPED)? }).await
    }
}
