//! This instance's copy of the boards.

use std::sync::Arc;

use parking_lot::RwLock;
use tokio::sync::Mutex;

use super::tick::{Latest, Tick};
use crate::{
    error::{Error, Result},
    store::{Board, Db, boards},
};

pub struct BoardCache {
    db: Db,
    /// With the moment at which their load began.
    boards: RwLock<(Tick, Vec<Arc<Board>>)>,
    changed_at: Latest,
    /// So that simultaneous readers load them once.
    loading: Mutex<()>,
}

impl BoardCache {
    pub fn new(db: Db) -> Self {
        let boards = RwLock::new((Tick::LONG_AGO, Vec::new()));
        Self { db, boards, changed_at: Latest::new(Tick::LONG_AGO), loading: Mutex::new(()) }
    }

    pub fn expire(&self) {
        self.changed_at.raise(Tick::now());
    }

    pub async fn get(&self, name: &str, trusted_after: Tick) -> Result<Arc<Board>> {
        let fresh_after = trusted_after.max(self.changed_at.get());
        let is_stale = || self.boards.read().0 <= fresh_after;
        if is_stale() {
            let _loading = self.loading.lock().await;
            if is_stale() {
                let as_of = Tick::now();
                let boards = self.db.run(boards::all).await?;
                *self.boards.write() = (as_of, boards.into_iter().map(Arc::new).collect());
            }
        }
        self.boards.read().1.iter().find(|board| board.name == name).cloned().ok_or_else(|| Error::no_board(name))
    }
}
