//! Finds a group's scores in the cheapest place that is fresh enough: memory, Redis, PostgreSQL.

use std::{sync::Arc, time::Duration};

use sqlx::PgConnection;

use super::{
    catalog::Catalog,
    follower::Follower,
    freshness::MAX_LAG,
    large_groups::{self, LargeGroups},
    period::CachedPeriod,
    small_groups::{GroupCopy, SMALL},
    tick::Tick,
};
use crate::{
    engine::{
        loader::{Loader, Request},
        rankings::request::Scores,
    },
    error::Result,
    metrics::Metrics,
    projection::{Found, Redis},
    rules::{
        league::Quota,
        ranking::Paging,
        table::{Rows, Table},
    },
    store::{Db, GroupKey, Snapshot, scores},
};

/// A group that changed more recently than this is not worth asking Redis for.
const USUAL_REDIS_LAG: Duration = Duration::from_millis(300);

pub struct Groups {
    pub db: Db,
    pub follower: Arc<Follower>,
    pub redis: Option<Arc<Redis>>,
    pub metrics: Arc<Metrics>,
    pub large_groups: LargeGroups,
    pub loader: Arc<Loader<GroupKey>>,
    pub catalog: Arc<Catalog>,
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
        let table = match self.catalog.groups.get(cached, key, fresh_after).await {
            Some(table) => table.inspect(|_| self.metrics.count_read("memory")),
            None => {
                let load = Box::pin(self.load(self.redis_for(cached), key, quota, fresh_after));
                Box::pin(self.catalog.groups.load_once(cached, key, fresh_after, load)).await?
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
    ) -> Result<GroupCopy> {
        if let Some(redis) = redis.filter(|_| fresh_after.age() > USUAL_REDIS_LAG)
            && let Some(Found { position, value: rows }) = redis.whole_group(key, SMALL).await
            && let Some(as_of) = self.follower.date(&position).filter(|as_of| *as_of > fresh_after)
        {
            self.metrics.count_read("redis");
            return Ok(GroupCopy::new(rows.map(|rows| Arc::new(Table::new(rows, key.order, quota))), as_of, position));
        }
        self.metrics.count_read("postgres");
        let as_of = Tick::now();
        let (rows, snapshot) = self.loader.load(key).await??;
        let table = (rows.count() <= SMALL).then(|| Arc::new(Table::new(rows, key.order, quota)));
        Ok(GroupCopy::new(table, as_of, snapshot))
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

impl Request for GroupKey {
    /// One group's period may have been revised, and not the others'.
    type Answer = Result<(Rows, Snapshot)>;

    const STATEMENTS_AT_ONCE: usize = 3;

    fn batch_size(&self) -> usize {
        24
    }

    async fn load(conn: &mut PgConnection, batch: &[Self]) -> Result<Vec<Self::Answer>> {
        scores::of_groups(conn, batch, SMALL + 1).await
    }
}
