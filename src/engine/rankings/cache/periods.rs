//! This instance's copies of the periods that are being read.

use std::{collections::HashMap, sync::Arc};

use moka::future::Cache;
use parking_lot::RwLock;
use tokio::sync::Mutex;

use super::{
    freshness::{Freshness, MAX_LAG},
    period::CachedPeriod,
    tick::Tick,
};
use crate::{
    engine::periods::open_one,
    error::Result,
    rules::{division::GroupRange, period::Period},
    store::{Board, BoardId, BoardPeriod, Db, PeriodId, grouping::sizing, periods},
};

const MAX_PERIODS: usize = 1_000;

type Key = (BoardId, String);

pub struct PeriodCache {
    db: Db,
    freshness: Arc<Freshness>,
    state: RwLock<State>,
    /// So that simultaneous readers open a new week once.
    opening: Mutex<()>,
    /// The players that an unopened period would be sized for, which are slow to count.
    player_estimates: Cache<Key, Vec<u64>>,
}

struct State {
    revised_at: Tick,
    periods: HashMap<PeriodId, Arc<CachedPeriod>>,
    ids: HashMap<Key, PeriodId>,
}

impl State {
    fn remove(&mut self, unwanted: impl Fn(PeriodId) -> bool) {
        self.periods.extract_if(|id, _| unwanted(*id)).for_each(|(_, cached)| cached.close());
        self.ids.retain(|_, id| !unwanted(*id));
    }
}

impl PeriodCache {
    pub fn new(db: Db, freshness: Arc<Freshness>) -> Self {
        let state = RwLock::new(State { revised_at: Tick::LONG_AGO, periods: HashMap::new(), ids: HashMap::new() });
        let player_estimates = Cache::builder().max_capacity(MAX_PERIODS as u64).time_to_live(MAX_LAG).build();
        Self { db, freshness, state, opening: Mutex::new(()), player_estimates }
    }

    /// Calls `visit` with the cached periods, by id.
    pub fn visit<T>(&self, visit: impl FnOnce(&HashMap<PeriodId, Arc<CachedPeriod>>) -> T) -> T {
        visit(&self.state.read().periods)
    }

    pub fn forget(&self, revised: impl Fn(PeriodId) -> bool) {
        let mut state = self.state.write();
        state.revised_at = Tick::now();
        state.remove(revised);
    }

    /// The period, if it has opened or is to be opened now.
    pub async fn get(&self, board: &Board, bounds: &Period, opens: bool) -> Result<Option<Arc<CachedPeriod>>> {
        let (key, trusted_after) = ((board.id, bounds.label.clone()), self.freshness.trusted_after());
        let look_up = || {
            let state = self.state.read();
            let cached = state.periods.get(state.ids.get(&key)?)?;
            cached.used_at.raise(Tick::now());
            (cached.checked_at.get() > trusted_after).then(|| cached.clone())
        };
        if let Some(cached) = look_up() {
            return Ok(Some(cached));
        }
        let _opening = if opens { Some(self.opening.lock().await) } else { None };
        if let Some(cached) = look_up() {
            return Ok(Some(cached));
        }
        let as_of = Tick::now();
        let load = async |conn: &mut sqlx::PgConnection| match opens {
            true => open_one(conn, board, bounds).await.map(Some),
            false => periods::find(conn, board.id, &bounds.label).await,
        };
        Ok(self.db.run(load).await?.map(|period| self.insert(key.clone(), period, as_of)))
    }

    /// The period as it would be if it opened now, and the ranges of groups that it would have.
    pub async fn unopened(&self, board: &Board, bounds: &Period) -> Result<(BoardPeriod, Vec<GroupRange>)> {
        let count = self.db.run(async |conn| sizing::players_before(conn, board, bounds).await);
        let players = Box::pin(self.player_estimates.try_get_with((board.id, bounds.label.clone()), count)).await;
        let players = players.map_err(Arc::unwrap_or_clone)?;
        Ok((BoardPeriod::unopened(board, bounds.clone(), &players), board.settings.first_ranges(&players)))
    }

    fn insert(&self, key: Key, period: BoardPeriod, as_of: Tick) -> Arc<CachedPeriod> {
        let mut state = self.state.write();
        if let Some(cached) = state.periods.get(&period.id).filter(|old| old.period.revision == period.revision) {
            cached.checked_at.raise(as_of);
            return cached.clone();
        }
        let cached = Arc::new(CachedPeriod::new(period, as_of, self.freshness.clone()));
        if as_of <= state.revised_at {
            // Right for the request that loaded it, but perhaps already outdated for the next.
            cached.close();
            return cached;
        }
        if state.periods.len() >= MAX_PERIODS {
            let idlest = state.periods.values().min_by_key(|old| old.used_at.get()).map(|old| old.period.id);
            state.remove(|id| Some(id) == idlest);
        }
        state.ids.insert(key, cached.period.id);
        if let Some(replaced) = state.periods.insert(cached.period.id, cached.clone()) {
            replaced.close();
        }
        cached
    }
}
