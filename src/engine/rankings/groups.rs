//! Finds a group's scores in the cheapest place that is fresh enough: memory, Redis, PostgreSQL.

use std::{sync::Arc, time::Duration};

use moka::{future::Cache, ops::compute::Op};

use super::{
    cached_period::CachedPeriod,
    follower::Follower,
    freshness::MAX_LAG,
    large_groups::{self, LargeGroups},
    request::Scores,
    tick::Tick,
};
use crate::{
    error::{Error, Result},
    metrics::Metrics,
    projection::{Found, Redis},
    rules::{
        league::Quota,
        ranking::{Paging, Table},
    },
    store::{Db, periods::GroupKey, scores},
};

/// Groups up to this size are cached whole, and are never behind what this instance acknowledged.
pub const SMALL: usize = 1_000;
/// How long a group is taken to be large before it is measured again.
const LARGE_FOR: Duration = Duration::from_secs(10);
/// A group that changed more recently than this is not worth asking Redis for.
const USUAL_REDIS_LAG: Duration = Duration::from_millis(300);
/// The cache's own bookkeeping for an entry.
const ENTRY_BYTES: usize = 400;

#[derive(Clone)]
struct Loaded {
    as_of: Tick,
    /// `None` for a large group.
    table: Option<Arc<Table>>,
}

impl Loaded {
    fn serves(&self, fresh_after: Tick) -> bool {
        if self.table.is_some() { self.as_of > fresh_after } else { self.as_of.age() < LARGE_FOR }
    }
}

pub struct Groups {
    pub db: Db,
    pub follower: Arc<Follower>,
    pub redis: Option<Arc<Redis>>,
    pub metrics: Arc<Metrics>,
    pub large_groups: LargeGroups,
    pub cache: GroupCache,
}

pub struct GroupCache(Cache<GroupKey, Loaded>);

impl GroupCache {
    pub fn new(max_bytes: u64) -> Self {
        let weigh = |_: &GroupKey, loaded: &Loaded| {
            (ENTRY_BYTES + loaded.table.as_ref().map_or(0, |table| table.bytes())) as u32
        };
        Self(Cache::builder().max_capacity(max_bytes).weigher(weigh).build())
    }

    pub fn bytes(&self) -> u64 {
        self.0.weighted_size()
    }
}

impl Groups {
    /// The group's scores, and whether they include every change that has been applied.
    pub async fn get(
        &self,
        cached: &CachedPeriod,
        group_id: u32,
        quota: Option<Quota>,
        caller: Option<&str>,
        paging: Paging,
    ) -> Result<(Scores, bool)> {
        let key = cached.period.key(group_id);
        let fresh_after = cached.fresh_after(group_id);
        let loaded = match self.cache.0.get(&key).await.filter(|loaded| loaded.serves(fresh_after)) {
            Some(loaded) => {
                if loaded.table.is_some() {
                    self.metrics.count_read("memory");
                }
                loaded
            }
            None => Box::pin(self.load_once(self.redis_for(cached), key, quota, fresh_after)).await?,
        };
        match loaded.table {
            Some(table) => Ok((Scores::Whole(table), true)),
            None => Box::pin(self.large(cached, key, quota, fresh_after, caller, paging)).await,
        }
    }

    /// Redis knows nothing of the gaps in a final period, whose copies seldom need loading anyway.
    fn redis_for(&self, cached: &CachedPeriod) -> Option<&Redis> {
        self.redis.as_deref().filter(|_| cached.period.results.is_none())
    }

    /// Readers who miss together queue on the key; the first loads, and the rest find its result.
    async fn load_once(
        &self,
        redis: Option<&Redis>,
        key: GroupKey,
        quota: Option<Quota>,
        fresh_after: Tick,
    ) -> Result<Loaded> {
        let mut answer = None;
        let refresh = async |entry: Option<moka::Entry<GroupKey, Loaded>>| {
            answer = entry.map(moka::Entry::into_value).filter(|loaded| loaded.serves(fresh_after));
            if answer.is_some() {
                return Ok::<_, Error>(Op::Nop);
            }
            Ok(Op::Put(answer.insert(self.load(redis, key, quota, fresh_after).await?).clone()))
        };
        self.cache.0.entry(key).and_try_compute_with(refresh).await?;
        Ok(answer.expect("both ways through the closure set it"))
    }

    async fn load(
        &self,
        redis: Option<&Redis>,
        key: GroupKey,
        quota: Option<Quota>,
        fresh_after: Tick,
    ) -> Result<Loaded> {
        if let Some(redis) = redis.filter(|_| fresh_after.age() > USUAL_REDIS_LAG)
            && let Some(Found { position, value: rows }) = redis.whole_group(key, SMALL).await
            && let Some(as_of) = self.follower.date(&position).filter(|as_of| *as_of > fresh_after)
        {
            self.metrics.count_read("redis");
            return Ok(Loaded { as_of, table: rows.map(|rows| Arc::new(Table::new(rows, quota))) });
        }
        self.metrics.count_read("postgres");
        let as_of = Tick::now();
        let rows = self.db.run(async |conn| scores::of_group(conn, key, Some(SMALL + 1)).await).await?;
        Ok(Loaded { as_of, table: (rows.count() <= SMALL).then(|| Arc::new(Table::new(rows, quota))) })
    }

    async fn large(
        &self,
        cached: &CachedPeriod,
        key: GroupKey,
        quota: Option<Quota>,
        fresh_after: Tick,
        caller: Option<&str>,
        paging: Paging,
    ) -> Result<(Scores, bool)> {
        let usable_after = cached.usable_after(fresh_after, MAX_LAG);
        if let Some(redis) = self.redis_for(cached)
            && let Some(Found { position, value: excerpt }) = redis.page(key, caller, paging).await
            && let Some(as_of) = self.follower.date(&position).filter(|as_of| *as_of > usable_after)
        {
            self.metrics.count_read("redis");
            return Ok((Scores::Excerpt(excerpt, quota), as_of > fresh_after));
        }
        self.metrics.count_read("snapshot");
        let max_lag =
            if self.redis.as_ref().is_some_and(|redis| redis.is_up()) { MAX_LAG } else { large_groups::MAX_LAG };
        let (as_of, table) =
            self.large_groups.get(key, quota, fresh_after, cached.usable_after(fresh_after, max_lag), max_lag).await?;
        Ok((Scores::Whole(table), as_of > fresh_after))
    }
}
