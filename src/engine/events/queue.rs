//! Where submissions wait for a writer.

use std::sync::Arc;

use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use super::{CHUNK, Receipt};
use crate::{
    error::{Error, Result},
    rules::event::Event,
};

const MAX_EVENTS: usize = 100_000;
const FULL: Error = Error::Overloaded("too many events are waiting to be stored");

pub struct Submission {
    pub events: Arc<Vec<Event>>,
    reply: oneshot::Sender<Result<Outcome>>,
    /// Travels with the events, which stay in the queue even if their caller hangs up.
    _room: OwnedSemaphorePermit,
}

impl Submission {
    pub fn reply(self, outcome: Result<Outcome>) {
        let _ = self.reply.send(outcome);
    }
}

pub enum Outcome {
    Committed(Receipt),
    /// A job holds one of its periods. It waits outside the queue, so that others pass.
    Locked,
}

pub struct Queue {
    sender: mpsc::UnboundedSender<Submission>,
    receiver: Mutex<mpsc::UnboundedReceiver<Submission>>,
    room: Arc<Semaphore>,
}

impl Queue {
    pub fn new() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self { sender, receiver: Mutex::new(receiver), room: Arc::new(Semaphore::new(MAX_EVENTS)) }
    }

    /// How many events are waiting or being stored.
    pub fn len(&self) -> usize {
        MAX_EVENTS - self.room.available_permits()
    }

    pub fn check_room(&self, events: usize) -> Result<()> {
        if events <= self.room.available_permits() { Ok(()) } else { Err(FULL) }
    }

    pub async fn submit(&self, events: Arc<Vec<Event>>) -> Result<Outcome> {
        let _room = self.room.clone().try_acquire_many_owned(events.len() as u32).map_err(|_| FULL)?;
        let (reply, outcome) = oneshot::channel();
        let _ = self.sender.send(Submission { events, reply, _room });
        outcome.await.map_err(|_| Error::Overloaded("the writer stopped before it had answered"))?
    }

    /// Waits for one submission, and takes those behind it up to a chunk of events.
    pub async fn take_batch(&self) -> Vec<Submission> {
        let mut receiver = self.receiver.lock().await;
        let (mut batch, mut events) = (Vec::new(), 0);
        while events < CHUNK {
            let next = if batch.is_empty() { receiver.recv().await } else { receiver.try_recv().ok() };
            let Some(submission) = next else { break };
            if !submission.reply.is_closed() {
                events += submission.events.len();
                batch.push(submission);
            }
        }
        batch
    }
}
