//! The cached boards and periods, and what each change does to them.

use std::sync::Arc;

use super::{board_cache::BoardCache, freshness::Freshness, period_cache::PeriodCache, tick::Tick};
use crate::{
    error::Result,
    store::{Db, boards::Board, changes::Change},
};

pub struct Catalog {
    pub freshness: Arc<Freshness>,
    pub periods: PeriodCache,
    boards: BoardCache,
}

impl Catalog {
    pub fn new(db: &Db) -> Self {
        let freshness = Arc::new(Freshness::new());
        Self {
            periods: PeriodCache::new(db.clone(), freshness.clone()),
            boards: BoardCache::new(db.clone()),
            freshness,
        }
    }

    pub async fn board(&self, name: &str) -> Result<Arc<Board>> {
        self.boards.get(name, self.freshness.trusted_after()).await
    }

    pub fn apply(&self, change: &Change) {
        let now = Tick::now();
        match change {
            Change::Scores { period_ids, user_ids } => self.periods.visit(|periods| {
                for (period_id, user_id) in period_ids.iter().zip(user_ids) {
                    periods.get(period_id).inspect(|cached| cached.touch(user_id, now));
                }
            }),
            Change::Users(user_ids) => self.periods.visit(|periods| {
                periods.values().for_each(|cached| user_ids.iter().for_each(|user_id| cached.touch(user_id, now)));
            }),
            Change::Periods(period_ids) => self.periods.forget(|id| period_ids.contains(&id)),
            // A period keeps its rules, so its groups stay good. Streams find out whether their board is still there.
            Change::Boards => {
                self.boards.expire();
                self.periods.visit(|periods| periods.values().for_each(|cached| cached.wake_all()));
            }
        }
    }

    /// For when anything may have changed.
    pub fn forget_all(&self) {
        self.boards.expire();
        self.periods.forget(|_| true);
    }
}
