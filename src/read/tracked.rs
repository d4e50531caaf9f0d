//! A period that readers have asked for, with when each of its groups last changed.

use std::{collections::HashMap, sync::Mutex};

use tokio::sync::watch;

use super::tick::{Latest, Tick};
use crate::store::periods::Period;

/// Beyond this many groups, some share a stamp, and a change to one also expires the others.
const MAX_STAMPS: u32 = 1 << 18;

pub struct Tracked {
    pub period: Period,
    /// When the period's row was last read.
    pub checked_at: Latest,
    changed_at: Box<[Latest]>,
    /// `None` once changes to this period are no longer recorded.
    watchers: Mutex<Option<HashMap<u32, watch::Sender<()>>>>,
}

impl Tracked {
    /// Changes before now were not recorded, so every group counts as changed now.
    pub fn new(period: Period, checked_at: Tick) -> Self {
        let now = Tick::now();
        let changed_at = (0..period.total_groups.get().min(MAX_STAMPS)).map(|_| Latest::new(now)).collect();
        Self { period, checked_at: Latest::new(checked_at), changed_at, watchers: Mutex::new(Some(HashMap::new())) }
    }

    pub fn stamps(&self) -> usize {
        self.changed_at.len()
    }

    pub fn changed_at(&self, group_id: u32) -> Tick {
        self.stamp(group_id).get()
    }

    pub fn touch(&self, user_id: &str, now: Tick) {
        let group_id = self.period.group_of(user_id);
        self.stamp(group_id).raise(now);
        if let Some(watchers) = self.watchers.lock().unwrap().as_mut()
            && watchers.get(&group_id).is_some_and(|group| group.send(()).is_err())
        {
            watchers.remove(&group_id);
        }
    }

    /// Wakes when the group changes, and closes when the period is no longer tracked.
    pub fn watch(&self, group_id: u32) -> watch::Receiver<()> {
        match self.watchers.lock().unwrap().as_mut() {
            Some(watchers) => watchers.entry(group_id).or_default().subscribe(),
            None => watch::channel(()).1,
        }
    }

    pub fn close(&self) {
        *self.watchers.lock().unwrap() = None;
    }

    fn stamp(&self, group_id: u32) -> &Latest {
        &self.changed_at[group_id as usize % self.changed_at.len()]
    }
}
