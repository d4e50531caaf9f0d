//! Copies of small groups, within a budget of bytes.

use std::{sync::Arc, time::Duration};

use moka::{future::Cache, ops::compute::Op};
use parking_lot::Mutex;

use super::{period::CachedPeriod, tick::Tick};
use crate::{
    error::{Error, Result},
    rules::table::Table,
    store::{GroupKey, events::batch::NewScore},
};

/// How long a group is taken to be large before it is measured again.
const LARGE_FOR: Duration = Duration::from_secs(10);
/// The cache's own bookkeeping for an entry, and an empty table.
const ENTRY_BYTES: usize = 500;

/// `None` for a large group.
pub type SmallGroup = Option<Arc<Table>>;

struct GroupCopy {
    table: SmallGroup,
    /// When its load began.
    as_of: Tick,
    /// It has every change that was stamped before this.
    complete_until: Tick,
    /// It has nothing that was committed after this.
    changed_at: Tick,
}

impl GroupCopy {
    fn serves(&self, cached: &CachedPeriod, fresh_after: Tick) -> bool {
        match self.table {
            Some(_) => {
                self.as_of > fresh_after || self.complete_until > fresh_after && self.as_of > cached.trusted_after()
            }
            None => self.as_of.age() < LARGE_FOR,
        }
    }
}

type Slot = Arc<Mutex<GroupCopy>>;

pub struct GroupCache(Cache<GroupKey, Slot>);

impl GroupCache {
    pub fn new(max_bytes: u64) -> Self {
        let weigh = |_: &GroupKey, slot: &Slot| {
            (ENTRY_BYTES + slot.lock().table.as_ref().map_or(0, |table| table.bytes())) as u32
        };
        Self(Cache::builder().max_capacity(max_bytes).weigher(weigh).build())
    }

    pub fn bytes(&self) -> u64 {
        self.0.weighted_size()
    }

    pub async fn get(&self, cached: &CachedPeriod, key: GroupKey, fresh_after: Tick) -> Option<SmallGroup> {
        usable(&self.0.get(&key).await?, cached, fresh_after)
    }

    /// Readers who miss together queue on the key; the first loads, and the rest find its result. `load` also says
    /// as of when.
    pub async fn load_once(
        &self,
        cached: &CachedPeriod,
        key: GroupKey,
        fresh_after: Tick,
        load: impl Future<Output = Result<(Tick, SmallGroup)>>,
    ) -> Result<SmallGroup> {
        let mut answer = None;
        let refresh = async |entry: Option<moka::Entry<GroupKey, Slot>>| {
            answer = entry.and_then(|entry| usable(entry.value(), cached, fresh_after));
            if answer.is_some() {
                return Ok::<_, Error>(Op::Nop);
            }
            let (as_of, table) = load.await?;
            answer = Some(table.clone());
            let copy = GroupCopy { table, as_of, complete_until: as_of, changed_at: Tick::now() };
            Ok(Op::Put(Arc::new(Mutex::new(copy))))
        };
        self.0.entry(key).and_try_compute_with(refresh).await?;
        Ok(answer.expect("both ways through the closure set it"))
    }

    /// Stamps a group as changed by a batch that began at `started`, and saves its copy by giving it the new points.
    /// That is safe only if the copy was complete, and nothing in it can be newer than the batch.
    pub async fn update(&self, cached: &CachedPeriod, group_id: u32, scores: &[(u32, &NewScore)], started: Tick) {
        let slot = self.0.get(&cached.period.key(group_id)).await;
        let copy = slot.as_ref().map(|slot| slot.lock());
        let (last_stamp, stamp) = cached.stamp(group_id).advance(Tick::now());
        let new_points = scores.iter().map(|(_, score)| (score.key.user_id.as_str(), score.points, score.reached_at));
        if let Some(mut copy) = copy.filter(|copy| copy.complete_until > last_stamp && copy.changed_at < started)
            && copy.table.as_mut().is_some_and(|table| Arc::make_mut(table).update(new_points))
        {
            (copy.complete_until, copy.changed_at) = (stamp.next(), Tick::now());
        }
    }
}

fn usable(slot: &Slot, cached: &CachedPeriod, fresh_after: Tick) -> Option<SmallGroup> {
    let copy = slot.lock();
    copy.serves(cached, fresh_after).then(|| copy.table.clone())
}
