//! A period that readers have asked for, with its groups' stamps and streams.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::{
    freshness::Freshness,
    tick::{Latest, Tick},
};
use crate::store::periods::BoardPeriod;

pub struct CachedPeriod {
    pub period: BoardPeriod,
    /// When the period's row was last read.
    pub checked_at: Latest,
    pub used_at: Latest,
    /// Changes before this were not recorded, so every group counts as changed then.
    cached_at: Tick,
    freshness: Arc<Freshness>,
    /// Random, so that periods seldom share stamps.
    first_stamp: u32,
    /// `None` once changes to this period are no longer recorded.
    watchers: Mutex<Option<HashMap<u32, watch::Sender<()>>>>,
}

impl CachedPeriod {
    pub fn new(period: BoardPeriod, checked_at: Tick, freshness: Arc<Freshness>) -> Self {
        Self {
            period,
            checked_at: Latest::new(checked_at),
            used_at: Latest::new(checked_at),
            cached_at: Tick::now(),
            freshness,
            first_stamp: fastrand::u32(..),
            watchers: Mutex::new(Some(HashMap::new())),
        }
    }

    /// A copy of the group serves only if its load began after this.
    pub fn fresh_after(&self, group_id: u32) -> Tick {
        self.stamp(group_id).get().max(self.cached_at).max(self.freshness.trusted_after())
    }

    /// The same for a large group, whose copy may lag by so much.
    pub fn usable_after(&self, fresh_after: Tick, max_lag: Duration) -> Tick {
        fresh_after.min(Tick::ago(max_lag)).max(self.freshness.forgot_at.get())
    }

    pub fn touch(&self, user_id: &str, now: Tick) {
        let group_id = self.period.group_of(user_id);
        self.stamp(group_id).raise(now);
        if let Some(watchers) = self.watchers.lock().as_mut()
            && watchers.get(&group_id).is_some_and(|group| group.send(()).is_err())
        {
            watchers.remove(&group_id);
        }
    }

    /// Wakes when the group changes, and closes when the period is no longer cached.
    pub fn watch(&self, group_id: u32) -> watch::Receiver<()> {
        match self.watchers.lock().as_mut() {
            Some(watchers) => watchers.entry(group_id).or_default().subscribe(),
            None => watch::channel(()).1,
        }
    }

    /// Makes every stream look again, and expires nothing.
    pub fn wake_all(&self) {
        self.watchers.lock().iter_mut().for_each(HashMap::clear);
    }

    pub fn close(&self) {
        *self.watchers.lock() = None;
    }

    fn stamp(&self, group_id: u32) -> &Latest {
        self.freshness.stamp(self.first_stamp.wrapping_add(group_id))
    }
}
