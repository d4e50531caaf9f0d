//! The cached boards, periods and small groups, and what each change does to them.

use std::{collections::HashMap, sync::Arc, time::Instant};

use parking_lot::RwLock;

use super::{
    boards::BoardCache, freshness::Freshness, hints::Hints, periods::PeriodCache, small_groups::GroupCache, tick::Tick,
};
use crate::{
    error::Result,
    store::{Board, Change, Db, Timeline, changes::is_alias, scores},
};

/// Beyond so many hashes, looking for the groups of changed users would hold up readers for too long.
const MAX_HASHES: usize = 200_000;

pub struct Catalog {
    pub freshness: Arc<Freshness>,
    pub periods: PeriodCache,
    pub groups: GroupCache,
    pub hints: Hints,
    boards: BoardCache,
    timeline: Timeline,
    /// The last change of the timeline that has been acted on.
    timeline_since: RwLock<Option<Instant>>,
}

impl Catalog {
    pub fn new(db: &Db, cache_bytes: u64) -> Self {
        let freshness = Arc::new(Freshness::new());
        Self {
            periods: PeriodCache::new(db.clone(), freshness.clone()),
            groups: GroupCache::new(cache_bytes),
            // Room for two hints for each user whom the cache has room for.
            hints: Hints::new(cache_bytes / 8),
            boards: BoardCache::new(db.clone()),
            timeline: db.timeline.clone(),
            timeline_since: RwLock::default(),
            freshness,
        }
    }

    pub async fn board(&self, name: &str) -> Result<Arc<Board>> {
        self.boards.get(name, self.freshness.trusted_after()).await
    }

    /// Applies changes of any kind. One to a user needs their groups in divided periods looked up, after its
    /// commit, so that a first score that raced it is either found or comes with a change of its own.
    pub async fn apply_all(&self, db: &Db, changes: impl IntoIterator<Item = &Change>) -> Result<()> {
        let mut user_ids = Vec::new();
        for change in changes {
            self.apply(change);
            if let Change::Users(changed) = change {
                user_ids.extend_from_slice(changed);
            }
        }
        if !user_ids.is_empty()
            && self.periods.visit(|periods| periods.values().any(|cached| cached.period.division.is_some()))
        {
            self.apply(&Change::Scores(db.run(async |conn| scores::of_users_everywhere(conn, &user_ids).await).await?));
        }
        Ok(())
    }

    /// Expires what the change has outdated.
    pub fn apply(&self, change: &Change) {
        let now = Tick::now();
        match change {
            Change::Scores(_) | Change::Batch(_) => {
                let keys = change.score_keys();
                self.periods.visit(|periods| {
                    for key in &keys {
                        periods.get(&key.period_id).inspect(|cached| cached.touch(&key.user_id, key.group_id, now));
                    }
                });
                // Its user was erased before this was read, so the group can no longer be computed.
                for key in keys.iter().filter(|key| key.group_id.is_none() && is_alias(&key.user_id)) {
                    self.periods.forget(|id| id == key.period_id);
                }
            }
            Change::Users(user_ids) if user_ids.len() * self.periods.visit(HashMap::len) > MAX_HASHES => {
                self.forget_all()
            }
            Change::Users(user_ids) => self.periods.visit(|periods| {
                for user_id in user_ids {
                    self.freshness.user_stamp(user_id).advance(now);
                    periods.values().for_each(|cached| cached.touch(user_id, None, now));
                }
            }),
            Change::Periods(period_ids) => {
                self.periods.forget(|id| period_ids.contains(&id));
                // The league of one who has yet to score follows from an earlier period.
                self.periods.visit(|periods| {
                    let divided = periods.values().filter(|cached| cached.period.division.is_some());
                    divided.for_each(|cached| cached.wake_all())
                });
            }
            // A period keeps its rules, so its groups stay good. Streams find out whether their board is still there.
            Change::Boards => {
                self.freshness.boards_changed_at.raise(now);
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
