//! Rankings, with the caches that keep them fast and the log that keeps those fresh.

mod cache;
mod live;
mod location;
mod lookup;
mod overtaking;
mod request;

use std::{sync::Arc, time::Duration};

use tokio::sync::Notify;

use self::cache::{
    catalog::Catalog,
    follower::Follower,
    freshness::MAX_LAG,
    groups::{Groups, SMALL},
    hints::Hints,
    large_groups::LargeGroups,
    loader::Loader,
    small_groups::GroupCache,
    unranked::UnrankedUsers,
};
pub use self::{
    cache::tick::Tick,
    live::LiveRanking,
    overtaking::{Move, Overtaking},
    request::{Group, Ranking, RankingRequest, RankingResult, Subject},
};
use super::{Engine, Role, timekeeper::Timekeeper};
use crate::{
    error::{Result, within},
    metrics::Metrics,
    projection::Redis,
    rules::league::League,
    store::{Board, BoardPeriod, Change, Connector, Db, ScoreKey, Xid, events::batch::NewScore},
};

const LARGE_GROUP_CONNECTIONS: u32 = 2;
const SEGMENT_GLANCE: Duration = Duration::from_millis(200);
pub const TIME_LIMIT: Duration = Duration::from_secs(10);

impl Engine {
    pub async fn ranking<'r>(&self, request: &'r RankingRequest) -> Result<RankingResult<'r>> {
        within(TIME_LIMIT, self.rankings.get_and_watch(request, None)).await
    }

    /// Those of the current period, lowest first.
    pub async fn current_leagues(&self, board: &str) -> Result<Vec<League>> {
        within(TIME_LIMIT, self.rankings.current_leagues(board)).await
    }

    pub fn live_ranking(&self, request: RankingRequest) -> LiveRanking {
        LiveRanking::new(self.rankings.clone(), request)
    }
}

pub struct Rankings {
    catalog: Arc<Catalog>,
    groups: Groups,
    hints: Hints,
    unranked: UnrankedUsers,
    clock: Arc<Timekeeper>,
    role: Role,
}

impl Rankings {
    pub(super) fn new(
        database: &Connector,
        db: &Db,
        role: Role,
        clock: Arc<Timekeeper>,
        metrics: Arc<Metrics>,
        redis: Option<Arc<Redis>>,
        cache_bytes: u64,
    ) -> Self {
        let catalog = Arc::new(Catalog::new(db));
        let follower = Arc::new(Follower::new(database.pool(1, TIME_LIMIT / 2), catalog.clone()));
        let large_groups = LargeGroups::new(database.pool(LARGE_GROUP_CONNECTIONS, TIME_LIMIT * 12), cache_bytes * 2);
        let loader = Loader::new(db.clone(), SMALL + 1);
        let cache = GroupCache::new(cache_bytes);
        let groups = Groups { db: db.clone(), follower, redis, metrics, large_groups, loader, cache };
        let unranked = UnrankedUsers::new(db.clone(), catalog.freshness.clone(), cache_bytes / 8);
        // Room for two hints for each user whom the cache has room for.
        Self { unranked, hints: Hints::new(cache_bytes / 8), catalog, groups, clock, role }
    }

    /// Keeps the caches fresh, for as long as it is polled.
    pub async fn follow(&self) {
        let never = Notify::new();
        let wake = self.groups.redis.as_ref().map_or(&never, |redis| &redis.news);
        let tidying = async {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                self.groups.large_groups.tidy();
            }
        };
        tokio::join!(self.groups.follower.run(wake), tidying, self.watch_segments());
    }

    async fn watch_segments(&self) {
        loop {
            tokio::time::sleep(SEGMENT_GLANCE).await;
            let awaited = self.catalog.periods.visit(|periods| {
                Vec::from_iter(periods.values().filter(|cached| cached.awaited_segments.has_streams()).cloned())
            });
            for cached in awaited {
                // The follower warns of a lost database.
                let _ = cached.awaited_segments.wake_opened(&self.groups.db, cached.period.id).await;
            }
        }
    }

    /// Makes the next read show everything that any process has committed so far.
    pub async fn catch_up(&self) -> Result<()> {
        within(TIME_LIMIT, self.groups.follower.catch_up()).await
    }

    /// Makes the next read show changes that this instance has just committed.
    pub async fn committed(&self, changes: &[Change]) -> Result<()> {
        if !changes.is_empty() {
            self.announce();
        }
        self.catalog.apply_all(&self.groups.db, changes).await
    }

    fn announce(&self) {
        if let Some(redis) = &self.groups.redis {
            redis.announce();
        }
    }

    /// The same for a batch of events that began at `started`. Its row in the change log then need not expire its
    /// groups again.
    pub async fn scored(&self, periods: &[&BoardPeriod], scores: &[NewScore], started: Tick, xid: Option<Xid>) {
        for period in periods {
            let Some(cached) = self.catalog.periods.visit(|cached| cached.get(&period.id).cloned()) else { continue };
            if cached.period.revision != period.revision {
                self.catalog.apply(&Change::Periods(vec![period.id]));
                continue;
            }
            let own = scores.iter().filter(|score| score.key.period_id == period.id);
            let mut by_group: Vec<(u32, &NewScore)> = own
                .clone()
                .filter_map(|score| Some((period.group_of(&score.key.user_id, score.key.group_id)?, score)))
                .collect();
            by_group.sort_unstable_by_key(|(group_id, _)| *group_id);
            for members in by_group.chunk_by(|a, b| a.0 == b.0) {
                self.groups.cache.update(&cached, members[0].0, members, started).await;
                members.iter().for_each(|(group_id, score)| cached.wake(&score.key.user_id, Some(*group_id)));
            }
            let unseated = own.filter(|score| period.division.is_some() && score.key.group_id.is_none());
            unseated.for_each(|score| cached.wake(&score.key.user_id, None));
        }
        self.announce();
        if self.role == Role::Server {
            self.groups.follower.pass_over(xid);
        }
    }

    /// Makes the next read show what any instance has committed to these scores.
    pub fn expire(&self, scores: Vec<ScoreKey>) {
        self.catalog.apply(&Change::Scores(scores));
    }

    /// Leaves the projector the ids that the change log is not going to tell it.
    pub async fn before_erasing(&self, user_ids: &[String]) {
        if let Some(redis) = &self.groups.redis {
            redis.note_erased(user_ids).await;
        }
    }

    pub async fn board(&self, name: &str) -> Result<Arc<Board>> {
        self.catalog.follow_timeline();
        within(TIME_LIMIT, self.catalog.board(name)).await
    }

    /// Whether the change log is being followed, which also shows that PostgreSQL answers.
    pub fn is_following(&self) -> bool {
        self.catalog.freshness.lag() < MAX_LAG
    }

    /// Brings up to date the metrics that are read rather than counted.
    pub async fn measure(&self) {
        let Groups { metrics, follower, redis, cache, large_groups, .. } = &self.groups;
        metrics.cache_bytes.set(cache.bytes() as i64);
        metrics.snapshot_bytes.set(large_groups.bytes() as i64);
        metrics.change_log_lag.set(self.catalog.freshness.lag().as_secs_f64());
        if let Some(redis) = redis {
            let as_of = redis.position().await.and_then(|position| follower.date(&position));
            metrics.redis_lag.set(as_of.map_or(f64::INFINITY, |as_of| as_of.age().as_secs_f64()));
        }
    }
}
