//! Copies of small groups, within a budget of bytes.

use std::{sync::Arc, time::Duration};

use moka::{future::Cache, ops::compute::Op, policy::EvictionPolicy};
use parking_lot::Mutex;

use super::{period::CachedPeriod, tick::Tick};
use crate::{
    error::{Error, Result},
    rules::{
        order::Score,
        table::{Table, Update},
    },
    store::{
        GroupKey, Snapshot,
        changes::{NewScore, ScoredBatch},
    },
};

/// Groups up to this size are cached whole, and are never behind what this instance acknowledged.
pub const SMALL: usize = 1_000;
/// How long a group is taken to be large before it is measured again.
const LARGE_FOR: Duration = Duration::from_secs(10);
/// The cache's own bookkeeping for an entry, and an empty table.
const ENTRY_BYTES: usize = 500;

/// `None` for a large group.
pub type SmallGroup = Option<Arc<Table>>;

pub struct GroupCopy {
    table: SmallGroup,
    /// When its load began.
    as_of: Tick,
    /// Its load saw at least these transactions.
    snapshot: Snapshot,
    /// It has every change that was stamped before this.
    complete_until: Tick,
}

impl GroupCopy {
    pub fn new(table: SmallGroup, as_of: Tick, snapshot: Snapshot) -> Self {
        Self { table, as_of, snapshot, complete_until: as_of }
    }

    fn serves(&self, cached: &CachedPeriod, fresh_after: Tick) -> bool {
        match self.table {
            Some(_) => {
                self.as_of > fresh_after || self.complete_until > fresh_after && self.as_of > cached.trusted_after()
            }
            None => self.as_of.age() < LARGE_FOR,
        }
    }

    /// A batch that the load saw must be passed over: the copy may have what came after it, even an erasure.
    fn unseen<'a>(&self, scores: &Scores<'a>) -> impl Iterator<Item = Update<'a>> {
        let unseen = scores.iter().filter(|(batch, _)| !self.snapshot.has_ended(batch.xid));
        unseen.map(|&(batch, NewScore { key, points, reached_at, .. })| Update {
            user_id: &key.user_id,
            points: *points,
            reached_at: *reached_at,
            batch_number: batch.number,
        })
    }

    /// Returns whether it now has all of the scores.
    fn update(&mut self, scores: &Scores<'_>, newcomers: Vec<Score>) -> bool {
        let updates = Vec::from_iter(self.unseen(scores));
        let Some(table) = &mut self.table else { return false };
        updates.is_empty()
            || table.rows() + newcomers.len() <= SMALL && Arc::make_mut(table).update(newcomers, &updates)
    }
}

/// New scores of one group, each with its batch.
type Scores<'a> = [(&'a ScoredBatch, &'a NewScore)];

#[derive(Clone)]
pub struct Slot(Arc<Mutex<GroupCopy>>);

impl Slot {
    fn usable(&self, cached: &CachedPeriod, fresh_after: Tick) -> Option<SmallGroup> {
        let copy = self.0.lock();
        copy.serves(cached, fresh_after).then(|| copy.table.clone())
    }

    /// The users of these scores whose rows it would need in order to take them.
    pub fn newcomers<'a>(&self, scores: &Scores<'a>) -> Vec<&'a str> {
        let copy = self.0.lock();
        let is_new = |user_id: &&str| copy.table.as_ref().is_some_and(|table| !table.contains(user_id));
        copy.unseen(scores).map(|update| update.user_id).filter(is_new).collect()
    }
}

pub struct GroupCache(Cache<GroupKey, Slot>);

impl GroupCache {
    /// It keeps what was used last. By frequency, last week's groups would keep out the new week's.
    pub fn new(max_bytes: u64) -> Self {
        let weigh = |_: &GroupKey, slot: &Slot| {
            (ENTRY_BYTES + slot.0.lock().table.as_ref().map_or(0, |table| table.bytes())) as u32
        };
        Self(Cache::builder().max_capacity(max_bytes).weigher(weigh).eviction_policy(EvictionPolicy::lru()).build())
    }

    pub fn bytes(&self) -> u64 {
        self.0.weighted_size()
    }

    pub async fn get(&self, cached: &CachedPeriod, key: GroupKey, fresh_after: Tick) -> Option<SmallGroup> {
        self.0.get(&key).await?.usable(cached, fresh_after)
    }

    /// Readers who miss together queue on the key; the first loads, and the rest find its result.
    pub async fn load_once(
        &self,
        cached: &CachedPeriod,
        key: GroupKey,
        fresh_after: Tick,
        load: impl Future<Output = Result<GroupCopy>>,
    ) -> Result<SmallGroup> {
        let mut answer = None;
        let refresh = async |entry: Option<moka::Entry<GroupKey, Slot>>| {
            answer = entry.and_then(|entry| entry.value().usable(cached, fresh_after));
            if answer.is_some() {
                return Ok::<_, Error>(Op::Nop);
            }
            let copy = load.await?;
            answer = Some(copy.table.clone());
            Ok(Op::Put(Slot(Arc::new(Mutex::new(copy)))))
        };
        self.0.entry(key).and_try_compute_with(refresh).await?;
        Ok(answer.expect("both ways through the closure set it"))
    }

    /// The group's copy, if it has every change so far.
    pub async fn current(&self, cached: &CachedPeriod, group_id: u32) -> Option<Slot> {
        let slot = self.0.get(&cached.period.key(group_id)).await?;
        slot.usable(cached, cached.fresh_after(group_id))?.map(|_| slot)
    }

    /// Stamps a group as changed, and saves its copy, if that is still current, by giving it the new scores.
    pub async fn update(
        &self,
        cached: &CachedPeriod,
        group_id: u32,
        slot: Option<&Slot>,
        scores: &Scores<'_>,
        newcomers: Vec<Score>,
    ) {
        let grows = !newcomers.is_empty();
        {
            let copy = slot.map(|slot| slot.0.lock());
            let (last_stamp, stamp) = cached.stamp(group_id).advance(Tick::now());
            let Some(mut copy) = copy.filter(|copy| copy.complete_until > last_stamp) else { return };
            if !copy.update(scores, newcomers) {
                return;
            }
            copy.complete_until = stamp.next();
        }
        // An entry is weighed only when it is inserted.
        if let Some(slot) = slot.filter(|_| grows) {
            self.0.insert(cached.period.key(group_id), slot.clone()).await;
        }
    }
}
