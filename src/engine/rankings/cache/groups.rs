//! Finds a group's scores in the cheapest place that is fresh enough: memory, Redis, PostgreSQL.

use std::{sync::Arc, time::Duration};

use super::{
    follower::Follower,
    freshness::MAX_LAG,
    large_groups::{self, LargeGroups},
    loader::Loader,
    period::CachedPeriod,
    small_groups::{GroupCache, SmallGroup},
    tick::Tick,
};
use crate::{
    engine::rankings::request::Scores,
    error::Result,
    metrics::Metrics,
    projection::{Found, Redis},
    rules::{league::Quota, ranking::Paging, table::Table},
    store::{Db, GroupKey},
};

/// Groups up to this size are cached whole, and are never behind what this instance acknowledged.
pub const SMALL: usize = 1_000;
/// A group that changed more recently than this is not worth asking Redis for.
const USUAL_REDIS_LAG: Duration = Duration::from_millis(300);

pub struct Groups {
    pub db: Db,
    pub follower: Arc<Follower>,
    pub redis: Option<Arc<Redis>>,
    pub metrics: Arc<Metrics>,
    pub large_groups: LargeGroups,
    pub loader: Arc<Loader>,
    pub cache: GroupCache,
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
        let table = match self.cache.get(cached, key, fresh_after).await {
            Some(table) => table.inspect(|_| self.metrics.count_read("memory")),
            None => {
                let load = Box::pin(self.load(self.redis_for(cached), key, quota, fresh_after));
                Box::pin(self.cache.load_once(cached, key, fresh_after, load)).await?
            }
        };
        match table {
            Some(table) => Ok((Scores::Whole(table), true)),
            None => Box::pin(self.large(cached, key, quota, fresh_after, caller, paging)).await,
        }
    }

    /// Redis knows nothing of the gaps in a final period, whose copies seldom need loading anyway.
    fn redis_for(&self, cached: &CachedPeriod) -> Option<&Redis> {
        self.redis.as_deref().filter(|_| cached.period.results.is_none())
    }

    async fn load(
        &self,
        redis: Option<&Redis>,
        key: GroupKey,
        quota: Option<Quota>,
        fresh_after: Tick,
    ) -> Result<(Tick, SmallGroup)> {
        if let Some(redis) = redis.filter(|_| fresh_after.age() > USUAL_REDIS_LAG)
            && let Some(Found { position, value: rows }) = redis.whole_group(key, SMALL).await
            && let Some(as_of) = self.follower.date(&position).filter(|as_of| *as_of > fresh_after)
        {
            self.metrics.count_read("redis");
            return Ok((as_of, rows.map(|rows| Arc::new(Table::new(rows, key.order, quota)))));
        }
        self.metrics.count_read("postgres");
        let as_of = Tick::now();
        let rows = self.loader.load(key).await?;
        Ok((as_of, (rows.count() <= SMALL).then(|| Arc::new(Table::new(rows, key.order, quota)))))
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
        // A league's lines may lie outside the page.
        if let Some(redis) = self.redis_for(cached).filter(|_| paging.limit <= Paging::MAX_LIMIT && quota.is_none())
            && let Some(Found { position, value: excerpt }) = redis.page(key, caller, paging).await
            && let Some(as_of) = self.follower.date(&position).filter(|as_of| *as_of > usable_after)
        {
            self.metrics.count_read("redis");
            return Ok((Scores::Excerpt(excerpt), as_of > fresh_after));
        }
        self.metrics.count_read("snapshot");
        let max_lag =
            if self.redis.as_ref().is_some_and(|redis| redis.is_up()) { MAX_LAG } else { large_groups::MAX_LAG };
        let (as_of, table) =
            self.large_groups.get(key, quota, fresh_after, cached.usable_after(fresh_after, max_lag), max_lag).await?;
        Ok((Scores::Whole(table), as_of > fresh_after))
    }
}
