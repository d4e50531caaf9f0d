//! Taking turns at a limited number of connections.

use std::{sync::Arc, time::Duration};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{Error, Result};

tokio::task_local! {
    /// Set within work that has a connection.
    static HOLDING: ();
}

/// A process's connections, and the shares of them that one kind of work is confined to.
#[derive(Clone)]
pub(super) struct Limit {
    pub(super) connections: u32,
    all: Arc<Semaphore>,
    /// The narrowest first, so that whoever waits for one holds nothing that other kinds of work could use.
    shares: Vec<Arc<Semaphore>>,
}

/// The right to one connection, until it is dropped.
pub(super) type Turn = Vec<OwnedSemaphorePermit>;

impl Limit {
    /// The fewest connections that leave every kind of work its share.
    pub(super) const LEAST: u32 = 10;
    /// So many let every kind of work have all that it asks for.
    const AMPLE: u32 = 41;

    pub(super) fn new(connections: u32) -> Self {
        let connections = connections.min(Self::AMPLE);
        let all = Arc::new(Semaphore::new(connections as usize));
        // The last one is for work that needs a second connection, so that such work cannot wait in a circle.
        Self { connections, all, shares: Vec::new() }.at_most(connections - 1)
    }

    /// The same connections, of which the users of the result together get only so many.
    pub(super) fn at_most(&self, connections: u32) -> Self {
        let share = Arc::new(Semaphore::new(connections as usize));
        Self { shares: [share].into_iter().chain(self.shares.iter().cloned()).collect(), ..self.clone() }
    }

    /// From `least` under the lowest limit, evenly up to `most` under an ample one.
    pub(super) fn between(&self, least: u32, most: u32) -> u32 {
        least + (most - least) * (self.connections - Self::LEAST) / (Self::AMPLE - Self::LEAST)
    }

    /// A second connection is outside every share: the work's first one may be what fills it.
    pub(super) async fn take_turn(&self, patience: Duration) -> Result<Turn> {
        let shares = if HOLDING.try_with(|()| ()).is_ok() { &[][..] } else { &self.shares };
        let waiting = async {
            let mut turn = Turn::new();
            for share in shares {
                turn.extend(share.clone().acquire_owned().await);
            }
            turn.extend(self.all.clone().acquire_owned().await);
            turn
        };
        let busy = Error::Overloaded("no connection to the database came free within WEEKBOARD_DATABASE_CONNECTIONS");
        tokio::time::timeout(patience, waiting).await.map_err(|_| busy)
    }
}

/// Runs work that has a connection, so that any other that it asks for is known to be its second.
pub(super) fn holding<F: Future>(work: F) -> impl Future<Output = F::Output> {
    HOLDING.scope((), work)
}
