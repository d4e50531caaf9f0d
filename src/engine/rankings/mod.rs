//! Rankings, with the caches that keep them fast and the log that keeps those fresh.

mod board_cache;
mod cached_period;
mod catalog;
mod follower;
mod freshness;
mod groups;
mod large_groups;
mod live;
mod period_cache;
mod request;
mod tick;

use std::{sync::Arc, time::Duration};

use tokio::sync::{Notify, watch};

use self::{
    catalog::Catalog,
    follower::Follower,
    groups::{GroupCache, Groups},
    large_groups::LargeGroups,
    request::Scores,
};
pub use self::{
    live::LiveRanking,
    request::{Group, Ranking, RankingRequest, RankingResult, Subject},
};
use super::{Engine, Role, periods::neighbour_at};
use crate::{
    clock::Clock,
    error::{Error, Result, within},
    metrics::Metrics,
    projection::Redis,
    rules::closing::PeriodStatus,
    store::{
        Connector, Db,
        boards::Board,
        changes::{Change, Xid},
        scores,
    },
};

const LARGE_GROUP_CONNECTIONS: u32 = 2;
pub const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Where to put a subscription to the group. It is made before the read, so that no change can fall in between.
type Watcher<'a> = Option<&'a mut Option<watch::Receiver<()>>>;

impl Engine {
    pub async fn ranking<'r>(&self, request: &'r RankingRequest) -> Result<RankingResult<'r>> {
        within(TIME_LIMIT, self.rankings.get_and_watch(request, None)).await
    }

    pub fn live_ranking(&self, request: RankingRequest) -> LiveRanking {
        LiveRanking::new(self.rankings.clone(), request)
    }
}

pub struct Rankings {
    catalog: Arc<Catalog>,
    groups: Groups,
    clock: Clock,
    role: Role,
}

impl Rankings {
    pub(super) fn new(
        database: &Connector,
        db: &Db,
        role: Role,
        clock: Clock,
        metrics: Arc<Metrics>,
        redis: Option<Arc<Redis>>,
        cache_bytes: u64,
    ) -> Self {
        let catalog = Arc::new(Catalog::new(db));
        let follower = Arc::new(Follower::new(database.pool(1, TIME_LIMIT / 2), catalog.clone()));
        let large_groups = LargeGroups::new(database.pool(LARGE_GROUP_CONNECTIONS, TIME_LIMIT * 12), cache_bytes * 2);
        let groups =
            Groups { db: db.clone(), follower, redis, metrics, large_groups, cache: GroupCache::new(cache_bytes) };
        Self { catalog, groups, clock, role }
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
        tokio::join!(self.groups.follower.run(wake), tidying);
    }

    /// Makes the next read show everything that any process has committed so far.
    pub async fn catch_up(&self) -> Result<()> {
        within(TIME_LIMIT, self.groups.follower.catch_up()).await
    }

    /// Makes the next read show a change that this instance has just committed.
    pub fn committed(&self, change: &Change) {
        self.catalog.apply(change);
        if let Some(redis) = &self.groups.redis {
            redis.announce();
        }
    }

    /// The same for a known transaction, whose row in the change log then need not expire its groups again.
    pub fn committed_as(&self, change: &Change, xid: Option<Xid>) {
        self.committed(change);
        if self.role == Role::Server {
            self.groups.follower.pass_over(xid);
        }
    }

    pub async fn board(&self, name: &str) -> Result<Arc<Board>> {
        self.catalog.follow_timeline();
        within(TIME_LIMIT, self.catalog.board(name)).await
    }

    /// Whether the change log is being followed, which also shows that PostgreSQL answers.
    pub fn is_following(&self) -> bool {
        self.catalog.freshness.lag() < freshness::MAX_LAG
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

    async fn get_and_watch<'r>(
        &self,
        request: &'r RankingRequest,
        mut watcher: Watcher<'_>,
    ) -> Result<RankingResult<'r>> {
        loop {
            let timeline = self.catalog.follow_timeline();
            match self.try_get(request, watcher.as_deref_mut()).await {
                Err(Error::Revised) => {}
                // The read itself has met another database, where the ids that it used may mean something else.
                Ok(_) if self.catalog.follow_timeline() != timeline => {}
                result => return result,
            }
        }
    }

    async fn try_get<'r>(&self, request: &'r RankingRequest, watcher: Watcher<'_>) -> Result<RankingResult<'r>> {
        let now = self.clock.now();
        let board = self.catalog.board(&request.board).await?;
        let mut bounds = board.period(&request.period, now)?;
        // The current period opens by being read.
        let opens = bounds.contains(now) && self.role != Role::Reader;
        let mut cached = self.catalog.periods.get(&board, &bounds, opens).await?;
        if request.period == "current"
            && let Some(stored) = cached.as_ref().map(|cached| &cached.period.bounds)
            && let Some(neighbour) = neighbour_at(&board, stored, now)
        {
            cached = self.catalog.periods.get(&board, &neighbour, opens).await?;
            bounds = neighbour;
        }
        if let Some(stored) = cached.as_ref().map(|cached| &cached.period.bounds) {
            (bounds.starts_at, bounds.ends_at) = (stored.starts_at, stored.ends_at);
        }
        let unopened;
        let period = match &cached {
            Some(cached) => &cached.period,
            None => {
                unopened = self.catalog.periods.unopened(&board, &bounds).await?;
                &unopened
            }
        };

        let total_groups = period.total_groups.get();
        let group_id = match &request.subject {
            Subject::User(caller) | Subject::Friends { caller, .. } => period.group_of(caller),
            Subject::Group(id) if *id < total_groups => *id,
            Subject::Group(id) => {
                return Err(Error::NotFound(format!(
                    "{} has groups 0 to {}, not {id}",
                    bounds.label,
                    total_groups - 1
                )));
            }
        };
        let (scores, up_to_date) = match (&cached, &request.subject) {
            (None, _) => (Scores::Whole(Arc::default()), true),
            (Some(_), Subject::Friends { caller, friends }) => {
                let user_ids: Vec<&str> = friends.iter().chain([caller]).map(String::as_str).collect();
                let rows = self.groups.db.run(async |conn| scores::of_users(conn, period.id, &user_ids).await).await?;
                (Scores::Whole(Arc::new(rows.rank())), true)
            }
            (Some(cached), subject) => {
                if let Some(watcher) = watcher {
                    *watcher = Some(cached.watch(group_id));
                }
                let found = self.groups.get(cached, group_id, subject.caller(), request.paging).await;
                if let Err(Error::Revised) = found {
                    // The change log has yet to say so.
                    self.catalog.apply(&Change::Periods(vec![period.id]));
                }
                found?
            }
        };
        // An open period's own row says whether it is final, so that the flag and the scores go together.
        let is_final = if cached.is_some() { period.results.is_some() } else { board.is_final(&bounds.label) };
        let period = PeriodStatus::new(bounds, &board.schedule, is_final);
        Ok(RankingResult { request, board, period, group_id, total_groups, scores, up_to_date })
    }
}
