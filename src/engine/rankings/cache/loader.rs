//! Loads all the groups that are missing at one moment in one statement. As with writes, no timer delays a lone
//! request: a batch is whatever has arrived while the statements before it ran.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::{
    error::{Error, Result},
    rules::table::Rows,
    store::{Db, GroupKey, scores},
};

const STATEMENTS_AT_ONCE: usize = 3;
const GROUPS_PER_STATEMENT: usize = 24;

type Request = (GroupKey, oneshot::Sender<Result<Rows>>);

pub struct Loader {
    db: Db,
    /// The most rows of one group.
    limit: usize,
    waiting: Mutex<VecDeque<Request>>,
    /// Taken and given back only under the lock of `waiting`, so that no request is left without a task.
    tasks: Arc<Semaphore>,
}

impl Loader {
    pub fn new(db: Db, limit: usize) -> Arc<Self> {
        Arc::new(Self { db, limit, waiting: Mutex::default(), tasks: Arc::new(Semaphore::new(STATEMENTS_AT_ONCE)) })
    }

    /// The rows as of some moment after this call.
    pub async fn load(self: &Arc<Self>, key: GroupKey) -> Result<Rows> {
        let (reply, rows) = oneshot::channel();
        {
            let mut waiting = self.waiting.lock();
            waiting.push_back((key, reply));
            if let Ok(permit) = self.tasks.clone().try_acquire_owned() {
                tokio::spawn(self.clone().drain(permit));
            }
        }
        rows.await.map_err(|_| Error::Panicked("loading a group"))?
    }

    async fn drain(self: Arc<Self>, permit: OwnedSemaphorePermit) {
        let mut session = self.db.session();
        loop {
            let (keys, replies): (Vec<_>, Vec<_>) = {
                let mut waiting = self.waiting.lock();
                let wanted = std::iter::from_fn(|| waiting.pop_front()).filter(|(_, reply)| !reply.is_closed());
                match wanted.take(GROUPS_PER_STATEMENT).collect::<Vec<_>>() {
                    none if none.is_empty() => return drop(permit),
                    batch => batch.into_iter().unzip(),
                }
            };
            let groups = session.run(async |conn| scores::of_groups(conn, &keys, self.limit).await).await;
            let groups = groups.unwrap_or_else(|error| keys.iter().map(|_| Err(error.clone())).collect());
            for (reply, rows) in replies.into_iter().zip(groups) {
                let _ = reply.send(rows);
            }
        }
    }
}
