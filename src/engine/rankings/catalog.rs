//! The cached boards and periods, and what each change does to them.

use std::{sync::Arc, time::Instant};

use parking_lot::RwLock;

use super::{board_cache::BoardCache, freshness::Freshness, period_cache::PeriodCache, tick::Tick};
use crate::{
    error::Result,
    store::{Db, Timeline, boards::Board, changes::Change},
};

pub struct Catalog {
    pub freshness: Arc<Freshness>,
    pub periods: PeriodCache,
    boards: BoardCache,
    timeline: Timeline,
    /// The last change of the timeline that has been acted on.
    timeline_since: RwLock<Option<Instant>>,
}

impl Catalog {
    pub fn new(db: &Db) -> Self {
        let freshness = Arc::new(Freshness::new());
        Self {
            periods: PeriodCache::new(db.clone(), freshness.clone()),
            boards: BoardCache::new(db.clone()),
            timeline: db.timeline.clone(),
            timeline_since: RwLock::default(),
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

    /// Forgets everything if any connection has met another history of the database. Returns when one last did.
    pub fn follow_timeline(&self) -> Option<Instant> {
        let since = self.timeline.changed_at();
        if *self.timeline_since.read() != since {
            let mut acted_on = self.timeline_since.write();
            self.forget_all();
            *acted_on = since;
        }
        since
    }

    /// For when anything may have changed.
    pub fn forget_all(&self) {
        self.freshness.forgot_at.raise(Tick::now());
        self.boards.expire();
        self.periods.forget(|_| true);
    }
}
