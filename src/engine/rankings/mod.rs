//! Rankings, with the caches that keep them fast and the log that keeps those fresh.

mod cache;
mod live;
mod location;
mod lookup;
mod overtaking;
mod request;

use std::{sync::Arc, time::Duration};

use sqlx::PgConnection;
use tokio::sync::Notify;

use self::cache::{
    catalog::Catalog, follower::Follower, freshness::MAX_LAG, groups::Groups, large_groups::LargeGroups,
    unranked::UnrankedUsers, updates::Updates,
};
use self::location::SeatRequest;
pub use self::{
    cache::tick::Tick,
    live::LiveRanking,
    overtaking::{Move, Overtaking},
    request::{Group, Ranking, RankingRequest, RankingResult, Subject},
};
use super::{Engine, Role, loader::Loader, timekeeper::Timekeeper};
use crate::{
    error::{Result, within},
    metrics::Metrics,
    projection::Redis,
    rules::league::League,
    store::{Board, BoardPeriod, Change, Connector, Db, ScoreKey, changes::ScoredBatch},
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
    seats: Arc<Loader<SeatRequest>>,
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
        let catalog = Arc::new(Catalog::new(db, cache_bytes));
        let follower = Arc::new(Follower::new(database.pool(1, TIME_LIMIT / 2), catalog.clone()));
        let large_groups = LargeGroups::new(database.pool(LARGE_GROUP_CONNECTIONS, TIME_LIMIT * 12), cache_bytes * 2);
        let loader = Loader::new(db.clone());
        let groups =
            Groups { db: db.clone(), follower, redis, metrics, large_groups, loader, catalog: catalog.clone() };
        let unranked = UnrankedUsers::new(db.clone(), catalog.freshness.clone(), cache_bytes / 8);
        Self { seats: Loader::new(db.clone()), unranked, catalog, groups, clock, role }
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

    /// The same for a batch of events in these periods. Its row in the change log then need not be read.
    pub async fn scored(&self, conn: &mut PgConnection, periods: &[&BoardPeriod], batch: &ScoredBatch) -> Result<()> {
        for period in periods {
            let revision = self.catalog.periods.visit(|cached| Some(cached.get(&period.id)?.period.revision));
            if revision.is_some_and(|revision| revision != period.revision) {
                self.catalog.apply(&Change::Periods(vec![period.id]));
            }
        }
        let mut updates = Updates::of(&self.catalog, [batch]).await;
        updates.look_up_newcomers(conn).await?;
        updates.apply().await;
        self.announce();
        if self.role == Role::Server {
            self.groups.follower.pass_over(batch.xid);
        }
        Ok(())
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
        let Groups { metrics, follower, redis, large_groups, .. } = &self.groups;
        metrics.cache_bytes.set(self.catalog.groups.bytes() as i64);
        metrics.snapshot_bytes.set(large_groups.bytes() as i64);
        metrics.change_log_lag.set(self.catalog.freshness.lag().as_secs_f64());
        if let Some(redis) = redis {
            let as_of = redis.position().await.and_then(|position| follower.date(&position));
            metrics.redis_lag.set(as_of.map_or(f64::INFINITY, |as_of| as_of.age().as_secs_f64()));
        }
    }
}
