//! Which group a user was last seen in, where the hash alone does not say.
//!
//! A hint is never trusted: it holds only if the user is found in that group. So none has to be expired, and
//! the table can be small, lossy and free of locks.

use std::{
    hash::{BuildHasher, RandomState},
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::store::PeriodId;

/// A bucket is one cache line. Each slot has 32 bits of the key's hash, and then the group.
type Bucket = [AtomicU64; 8];

pub struct Hints {
    /// Made on first use, so that plain boards pay nothing.
    buckets: OnceLock<Box<[Bucket]>>,
    count: usize,
    hasher: RandomState,
}

impl Hints {
    pub fn new(bytes: u64) -> Self {
        let count = (bytes as usize / size_of::<Bucket>()).max(1);
        Self { buckets: OnceLock::new(), count, hasher: RandomState::new() }
    }

    pub fn get(&self, period_id: PeriodId, user_id: &str) -> Option<u32> {
        let (bucket, tag) = self.find(period_id, user_id);
        bucket.iter().map(|slot| slot.load(Relaxed)).find(|slot| slot >> 32 == tag).map(|slot| slot as u32)
    }

    pub fn set(&self, period_id: PeriodId, user_id: &str, group_id: u32) {
        let (bucket, tag) = self.find(period_id, user_id);
        let own_or_free = bucket.iter().find(|slot| [tag, 0].contains(&(slot.load(Relaxed) >> 32)));
        own_or_free
            .unwrap_or_else(|| &bucket[fastrand::usize(..bucket.len())])
            .store(tag << 32 | u64::from(group_id), Relaxed);
    }

    fn find(&self, period_id: PeriodId, user_id: &str) -> (&Bucket, u64) {
        let buckets = self.buckets.get_or_init(|| (0..self.count).map(|_| Bucket::default()).collect());
        let hash = self.hasher.hash_one((period_id, user_id));
        (&buckets[hash as u32 as usize % buckets.len()], (hash >> 32).max(1))
    }
}
