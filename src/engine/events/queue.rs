//! Where submissions wait for a writer.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{
    sync::{Mutex, OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch},
    time::timeout,
};

use super::{COMMIT_TIME_LIMIT, Receipt, SLOW_COMMIT_TIME_LIMIT};
use crate::{
    engine::rankings::Move,
    error::{Error, Result, within},
    rules::event::Event,
};

const MAX_EVENTS: usize = 100_000;
/// A batch has a fixed cost, so a small one waits this long for the one before it, and grows meanwhile.
const HEAD_START: Duration = Duration::from_millis(5);
/// While commits are slow, so many events do not wait. Fewer would spend too much of their batch on its fixed cost.
const WORTH_A_BATCH: usize = 32;
const FULL: Error = Error::Overloaded("too many events are waiting to be stored");

#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    Quick,
    Slow,
}

pub struct Submission {
    pub events: Arc<Vec<Event>>,
    pub wants_standings: bool,
    reply: oneshot::Sender<Result<Outcome>>,
    is_deferred: Arc<AtomicBool>,
    /// Travels with the events, which stay in the queue even if their caller hangs up.
    _room: OwnedSemaphorePermit,
}

impl Submission {
    pub fn reply(self, outcome: Result<Outcome>) {
        let _ = self.reply.send(outcome);
    }

    pub fn is_abandoned(&self) -> bool {
        self.reply.is_closed()
    }
}

pub enum Outcome {
    /// With the scores that it changed, if it wants standings.
    Committed(Receipt, Vec<Move>),
    /// One of its periods or users is held. It waits outside the queue, so that others pass.
    Locked,
}

pub struct Queue {
    /// By lane.
    senders: [mpsc::UnboundedSender<Submission>; 2],
    receivers: [Mutex<mpsc::UnboundedReceiver<Submission>>; 2],
    /// By lane. Each batch in flight holds a receiver.
    flights: [watch::Sender<()>; 2],
    has_slow_commits: AtomicBool,
    room: Arc<Semaphore>,
}

impl Queue {
    pub fn new() -> Self {
        let (quick, slow) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let receivers = [quick.1, slow.1].map(Mutex::new);
        let room = Arc::new(Semaphore::new(MAX_EVENTS));
        Self {
            senders: [quick.0, slow.0],
            receivers,
            flights: Default::default(),
            has_slow_commits: false.into(),
            room,
        }
    }

    /// How many events are waiting or being stored.
    pub fn len(&self) -> usize {
        MAX_EVENTS - self.room.available_permits()
    }

    pub fn check_room(&self, events: usize) -> Result<()> {
        if events <= self.room.available_permits() { Ok(()) } else { Err(FULL) }
    }

    pub async fn submit(&self, events: Arc<Vec<Event>>, wants_standings: bool) -> Result<Outcome> {
        let _room = self.room.clone().try_acquire_many_owned(events.len() as u32).map_err(|_| FULL)?;
        let ((reply, mut outcome), is_deferred) = (oneshot::channel(), Arc::<AtomicBool>::default());
        let submission = Submission { events, wants_standings, reply, is_deferred: is_deferred.clone(), _room };
        let _ = self.senders[Lane::Quick as usize].send(submission);
        let mut wait = async |limit| within(limit, async { Ok((&mut outcome).await) }).await;
        let replied = match wait(COMMIT_TIME_LIMIT).await {
            Err(_) if is_deferred.load(Relaxed) => wait(SLOW_COMMIT_TIME_LIMIT - COMMIT_TIME_LIMIT).await,
            replied => replied,
        };
        replied?.map_err(|_| Error::Overloaded("the writer stopped before it had answered"))?
    }

    /// Moves a submission to the slow lane.
    pub fn defer(&self, submission: Submission) {
        submission.is_deferred.store(true, Relaxed);
        self.put_back(Lane::Slow, submission);
    }

    pub fn put_back(&self, lane: Lane, submission: Submission) {
        let _ = self.senders[lane as usize].send(submission);
    }

    /// Whether the last batch spent longer on the disk, a replica and the network than on its work. The next ones then
    /// use that time. With a fast disk they would only take the processor from each other.
    pub fn note_commit(&self, was_slow: bool) {
        self.has_slow_commits.store(was_slow, Relaxed);
    }

    /// Waits for one submission, and takes those behind it until there are enough events. The caller keeps the
    /// flight until it has committed them.
    pub async fn take_batch(&self, lane: Lane, enough: usize) -> (Vec<Submission>, Flight) {
        let (mut receiver, flights) = (self.receivers[lane as usize].lock().await, &self.flights[lane as usize]);
        let mut batch = Gathered::default();
        batch.add(receiver.recv().await);
        let starts_at = if self.has_slow_commits.load(Relaxed) { WORTH_A_BATCH.min(enough) } else { enough };
        let gathering = async {
            while batch.events < starts_at {
                tokio::select! {
                    biased;
                    () = flights.closed() => break,
                    next = receiver.recv() => batch.add(next),
                }
            }
        };
        let _ = timeout(HEAD_START, gathering).await;
        while batch.events < enough
            && let Ok(next) = receiver.try_recv()
        {
            batch.add(Some(next));
        }
        (batch.submissions, flights.subscribe())
    }
}

/// A batch is in flight until this is dropped.
pub type Flight = watch::Receiver<()>;

#[derive(Default)]
struct Gathered {
    submissions: Vec<Submission>,
    events: usize,
}

impl Gathered {
    fn add(&mut self, next: Option<Submission>) {
        self.events += next.as_ref().map_or(0, |next| next.events.len());
        self.submissions.extend(next);
    }
}
