//! What this instance knows of boards and periods, and how far that can be trusted.
//!
//! Nothing is ever evicted for being wrong. Instead everything cached carries the moment at
//! which its load began, and is used only if no change was heard of after that moment. So a slow
//! load cannot put back what a commit has just changed.

use std::{
    collections::HashMap,
    sync::{Arc, RwLock},
    time::Duration,
};

use moka::future::Cache;
use tokio::sync::Mutex;

use super::{
    tick::{Latest, Tick},
    tracked::Tracked,
};
use crate::{
    error::{Error, Result},
    rules::period::Span,
    store::{
        Db,
        boards::{self, Board},
        changes::Change,
        periods,
    },
};

/// The promise is one second; the rest is left for the answer to travel.
pub const MAX_LAG: Duration = Duration::from_millis(900);
const MAX_PERIODS: usize = 1_000;
const MAX_STAMPS: usize = 1 << 21;

pub struct Known {
    db: Db,
    state: RwLock<State>,
    /// Every change committed before this moment has been applied.
    confirmed_at: Latest,
    /// So that a crowd loads the boards, or opens a new week, once.
    loading: Mutex<()>,
    /// By board and label: the players that an unopened period would be sized for, which are slow to count.
    crowds: Cache<(i32, String), u64>,
}

struct State {
    rules_changed_at: Tick,
    boards: Option<(Tick, Vec<Arc<Board>>)>,
    periods: HashMap<i32, Arc<Tracked>>,
    period_ids: HashMap<(i32, String), i32>,
}

impl State {
    fn forget_periods(&mut self) {
        self.periods.drain().for_each(|(_, tracked)| tracked.close());
        self.period_ids.clear();
    }
}

impl Known {
    pub fn new(db: Db) -> Self {
        let state = State {
            rules_changed_at: Tick::LONG_AGO,
            boards: None,
            periods: HashMap::new(),
            period_ids: HashMap::new(),
        };
        let crowds = Cache::builder().max_capacity(MAX_PERIODS as u64).time_to_live(MAX_LAG).build();
        Self {
            db,
            state: RwLock::new(state),
            confirmed_at: Latest::new(Tick::LONG_AGO),
            loading: Mutex::new(()),
            crowds,
        }
    }

    pub fn apply(&self, change: &Change) {
        let now = Tick::now();
        match change {
            Change::Scores { period_ids, user_ids } => {
                let state = self.state.read().unwrap();
                for (period_id, user_id) in period_ids.iter().zip(user_ids) {
                    if let Some(tracked) = state.periods.get(period_id) {
                        tracked.touch(user_id, now);
                    }
                }
            }
            Change::Users(user_ids) => {
                for tracked in self.state.read().unwrap().periods.values() {
                    user_ids.iter().for_each(|user_id| tracked.touch(user_id, now));
                }
            }
            Change::Periods(period_ids) => {
                let mut state = self.state.write().unwrap();
                state.rules_changed_at = Tick::now();
                period_ids.iter().filter_map(|id| state.periods.remove(id)).for_each(|tracked| tracked.close());
            }
            Change::Boards => {
                let mut state = self.state.write().unwrap();
                state.rules_changed_at = Tick::now();
                state.boards = None;
                state.forget_periods();
            }
        }
    }

    pub fn confirm(&self, as_of: Tick) {
        self.confirmed_at.raise(as_of);
    }

    pub fn lag(&self) -> Duration {
        self.confirmed_at.get().age()
    }

    /// The moment before which a load is too old to use even if no change was heard of. While
    /// the change log is followed, there is none.
    pub fn trusted_after(&self) -> Tick {
        let limit = Tick::ago(MAX_LAG);
        if self.confirmed_at.get() > limit { Tick::LONG_AGO } else { limit }
    }

    pub async fn board(&self, name: &str) -> Result<Arc<Board>> {
        let pick = |boards: &[Arc<Board>]| {
            boards.iter().find(|board| board.name == name).cloned().ok_or_else(|| Error::no_board(name))
        };
        let trusted_after = self.trusted_after();
        let cached = || {
            let state = self.state.read().unwrap();
            state.boards.as_ref().filter(|(as_of, _)| *as_of > trusted_after).map(|(_, boards)| pick(boards))
        };
        if let Some(board) = cached() {
            return board;
        }
        let _loading = self.loading.lock().await;
        if let Some(board) = cached() {
            return board;
        }
        let as_of = Tick::now();
        let boards: Vec<Arc<Board>> = self.db.run(boards::all).await?.into_iter().map(Arc::new).collect();
        let board = pick(&boards);
        let mut state = self.state.write().unwrap();
        if as_of > state.rules_changed_at {
            state.boards = Some((as_of, boards));
        }
        board
    }

    /// The period, if it has opened. The current period opens by being read.
    pub async fn period(&self, board: &Board, span: &Span, is_current: bool) -> Result<Option<Arc<Tracked>>> {
        let (key, trusted_after) = ((board.id, span.label.clone()), self.trusted_after());
        let cached = || {
            let state = self.state.read().unwrap();
            let tracked = state.periods.get(state.period_ids.get(&key)?)?;
            (tracked.checked_at.get() > trusted_after).then(|| tracked.clone())
        };
        if let Some(tracked) = cached() {
            return Ok(Some(tracked));
        }
        let _loading = if is_current { Some(self.loading.lock().await) } else { None };
        if let Some(tracked) = cached() {
            return Ok(Some(tracked));
        }
        let as_of = Tick::now();
        let load = async |conn: &mut sqlx::PgConnection| match is_current {
            true => periods::open_one(conn, board, span).await.map(Some),
            false => periods::find(conn, board.id, &span.label).await,
        };
        Ok(self.db.run(load).await?.map(|period| self.track(key.clone(), period, as_of)))
    }

    /// The period as it would be if it opened now.
    pub async fn unopened(&self, board: &Board, span: &Span) -> Result<periods::Period> {
        let count = self.db.run(async |conn| periods::players_before(conn, board, span).await);
        let players = Box::pin(self.crowds.try_get_with((board.id, span.label.clone()), count)).await;
        Ok(periods::Period::unopened(board, span.clone(), players.map_err(Arc::unwrap_or_clone)?))
    }

    fn track(&self, key: (i32, String), period: periods::Period, as_of: Tick) -> Arc<Tracked> {
        let mut state = self.state.write().unwrap();
        if let Some(tracked) = state.periods.get(&period.id).filter(|old| old.period.revision == period.revision) {
            tracked.checked_at.raise(as_of);
            return tracked.clone();
        }
        let tracked = Arc::new(Tracked::new(period, as_of));
        if as_of <= state.rules_changed_at {
            // Right for the request that loaded it, but perhaps already outdated for the next.
            tracked.close();
            return tracked;
        }
        if state.period_ids.len() >= MAX_PERIODS
            || state.periods.values().map(|old| old.stamps()).sum::<usize>() >= MAX_STAMPS
        {
            state.forget_periods();
        }
        state.period_ids.insert(key, tracked.period.id);
        if let Some(replaced) = state.periods.insert(tracked.period.id, tracked.clone()) {
            replaced.close();
        }
        tracked
    }
}
