//! Large groups without Redis: one copy in memory, reloaded while it is read and changing.

use std::{sync::Arc, time::Duration};

use moka::{policy::EvictionPolicy, sync::Cache};
use parking_lot::RwLock;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::tick::Tick;
use crate::{
    error::Result,
    rules::{league::Quota, table::Table},
    store::{Db, GroupKey, scores},
};

/// The promise is five seconds.
pub const MAX_LAG: Duration = Duration::from_millis(4_500);
const KEPT_UNREAD: Duration = Duration::from_secs(15);

/// With the moment at which its load began.
type GroupCopy = (Tick, Arc<Table>);

#[derive(Default)]
struct Slot {
    latest: RwLock<Option<GroupCopy>>,
    loading: Arc<Mutex<()>>,
}

impl Slot {
    fn newer_than(&self, limit: Tick) -> Option<GroupCopy> {
        self.latest.read().clone().filter(|(as_of, _)| *as_of > limit)
    }
}

#[derive(Clone)]
pub struct LargeGroups {
    db: Db,
    slots: Cache<GroupKey, Arc<Slot>>,
}

impl LargeGroups {
    /// Keeps the most recently read, within `max_bytes`. One that is larger than that is kept alone.
    pub fn new(db: Db, max_bytes: u64) -> Self {
        let max_kib = (max_bytes >> 10).clamp(1, u32::MAX.into());
        let weigh = move |_: &GroupKey, slot: &Arc<Slot>| {
            let bytes = slot.newer_than(Tick::LONG_AGO).map_or(0, |(_, table)| table.bytes());
            (bytes as u64 >> 10).min(max_kib) as u32
        };
        let slots = Cache::builder().max_capacity(max_kib).weigher(weigh).eviction_policy(EvictionPolicy::lru());
        Self { db, slots: slots.time_to_idle(KEPT_UNREAD).build() }
    }

    pub fn bytes(&self) -> u64 {
        self.slots.weighted_size() << 10
    }

    /// A copy taken after `fresh_after`, or failing that, after `usable_after`.
    pub async fn get(
        &self,
        key: GroupKey,
        quota: Option<Quota>,
        fresh_after: Tick,
        usable_after: Tick,
        max_lag: Duration,
    ) -> Result<GroupCopy> {
        let slot = self.slots.get_with(key, Arc::default);
        if let Some((as_of, table)) = slot.newer_than(usable_after) {
            // Reloading ahead of time keeps readers from ever waiting for it.
            if as_of <= fresh_after.min(Tick::ago(max_lag / 3))
                && let Ok(turn) = slot.loading.clone().try_lock_owned()
            {
                tokio::spawn(self.clone().load(key, quota, slot, turn));
            }
            return Ok((as_of, table));
        }
        let turn = slot.loading.clone().lock_owned().await;
        match slot.newer_than(usable_after) {
            Some(copy) => Ok(copy),
            // A task of its own, so that it outlives a reader who gives up.
            None => tokio::spawn(self.clone().load(key, quota, slot, turn)).await.expect("loading does not panic"),
        }
    }

    /// Frees the copies that nobody reads any more.
    pub fn tidy(&self) {
        self.slots.run_pending_tasks();
    }

    async fn load(
        self,
        key: GroupKey,
        quota: Option<Quota>,
        slot: Arc<Slot>,
        _turn: OwnedMutexGuard<()>,
    ) -> Result<GroupCopy> {
        let as_of = Tick::now();
        let rows = self.db.run(async |conn| scores::of_whole_group(conn, key).await).await?;
        // Apart, so that a group of any size stalls no other task.
        let table = tokio::task::spawn_blocking(move || Table::new(rows, key.order, quota))
            .await
            .expect("sorting does not panic");
        let copy = (as_of, Arc::new(table));
        let _outdated = slot.latest.write().replace(copy.clone());
        // An entry is weighed only when it is inserted.
        self.slots.insert(key, slot);
        self.tidy();
        Ok(copy)
    }
}
