//! Answers all the requests of one kind that are waiting at one moment with one statement. As with writes, no timer
//! delays a lone request: a batch is whatever has arrived while the statements before it ran.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::Mutex;
use sqlx::PgConnection;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::timeout,
};

use crate::{
    error::{Error, Result},
    store::Db,
};

/// A statement has a fixed cost, so a batch that is not full waits this long for the one before it, and grows meanwhile.
const HEAD_START: Duration = Duration::from_millis(5);

pub trait Request: Sized + Send + Sync + 'static {
    type Answer: Send + 'static;

    const STATEMENTS_AT_ONCE: usize;

    /// The most requests in a statement that begins with this one.
    fn batch_size(&self) -> usize;

    fn may_join(&self, _first: &Self) -> bool {
        true
    }

    /// One answer for each, in their order. There is at least one.
    fn load(conn: &mut PgConnection, batch: &[Self]) -> impl Future<Output = Result<Vec<Self::Answer>>> + Send;
}

type Waiting<R> = (R, oneshot::Sender<Result<<R as Request>::Answer>>);

pub struct Loader<R: Request> {
    db: Db,
    waiting: Mutex<VecDeque<Waiting<R>>>,
    /// Taken and given back only under the lock of `waiting`, so that no request is left without a task.
    tasks: Arc<Semaphore>,
    /// Held by the task whose batch the next one waits for.
    turn: tokio::sync::Mutex<()>,
}

impl<R: Request> Loader<R> {
    pub fn new(db: Db) -> Arc<Self> {
        let tasks = Arc::new(Semaphore::new(R::STATEMENTS_AT_ONCE));
        Arc::new(Self { db, waiting: Mutex::default(), tasks, turn: ().into() })
    }

    /// The answer as of some moment after this call.
    pub async fn load(self: &Arc<Self>, request: R) -> Result<R::Answer> {
        let (reply, answer) = oneshot::channel();
        {
            let mut waiting = self.waiting.lock();
            waiting.push_back((request, reply));
            if let Ok(permit) = self.tasks.clone().try_acquire_owned() {
                tokio::spawn(self.clone().drain(permit));
            }
        }
        answer.await.map_err(|_| Error::Panicked("loading for a reader"))?
    }

    fn has_full_batch(&self) -> bool {
        let waiting = self.waiting.lock();
        waiting.front().is_some_and(|(first, _)| waiting.len() >= first.batch_size())
    }

    async fn drain(self: Arc<Self>, permit: OwnedSemaphorePermit) {
        let mut session = self.db.session();
        loop {
            let _turn = match self.has_full_batch() {
                true => self.turn.try_lock().ok(),
                false => timeout(HEAD_START, self.turn.lock()).await.ok(),
            };
            let (requests, replies): (Vec<_>, Vec<_>) = {
                let mut waiting = self.waiting.lock();
                match take_batch(&mut waiting) {
                    Some(batch) => batch.into_iter().unzip(),
                    None => return drop(permit),
                }
            };
            match session.run(async |conn| R::load(conn, &requests).await).await {
                Ok(answers) => {
                    replies.into_iter().zip(answers).for_each(|(reply, answer)| drop(reply.send(Ok(answer))))
                }
                Err(error) => replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone())))),
            }
        }
    }
}

/// The oldest request whose caller still waits, and the next ones that may join it.
fn take_batch<R: Request>(waiting: &mut VecDeque<Waiting<R>>) -> Option<Vec<Waiting<R>>> {
    let first = std::iter::from_fn(|| waiting.pop_front()).find(|(_, reply)| !reply.is_closed())?;
    let (size, mut batch, mut passed_over) = (first.0.batch_size(), vec![first], Vec::new());
    while batch.len() < size
        && let Some(next) = waiting.pop_front()
    {
        if !next.1.is_closed() {
            if next.0.may_join(&batch[0].0) { batch.push(next) } else { passed_over.push(next) }
        }
    }
    passed_over.into_iter().rev().for_each(|other| waiting.push_front(other));
    Some(batch)
}
