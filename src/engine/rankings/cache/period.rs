//! A period that readers have asked for, with its groups' stamps and streams.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

use super::{
    awaited_segments::AwaitedSegments,
    freshness::Freshness,
    tick::{Latest, Tick},
};
use crate::{rules::division::GroupRange, store::BoardPeriod};

/// What a stream waits for.
#[derive(PartialEq, Eq, Hash)]
pub enum Topic {
    Group(u32),
    /// The first seat, the placement or the attributes of one who has no seat yet.
    User(Box<str>),
}

pub struct CachedPeriod {
    pub period: BoardPeriod,
    /// When the period's row was last read.
    pub checked_at: Latest,
    pub used_at: Latest,
    /// The ranges met so far, by first group. None changes within a revision.
    ranges: RwLock<BTreeMap<u32, GroupRange>>,
    /// The groups of the segments that have been asked for by name.
    segments: RwLock<HashMap<Arc<str>, u32>>,
    pub awaited_segments: AwaitedSegments,
    /// Changes before this were not recorded, so every group counts as changed then.
    cached_at: Tick,
    freshness: Arc<Freshness>,
    /// Random, so that periods seldom share stamps.
    first_stamp: u32,
    /// `None` once changes to this period are no longer recorded.
    watchers: Mutex<Option<HashMap<Topic, watch::Sender<()>>>>,
}

impl CachedPeriod {
    pub fn new(period: BoardPeriod, checked_at: Tick, freshness: Arc<Freshness>) -> Self {
        Self {
            period,
            checked_at: Latest::new(checked_at),
            used_at: Latest::new(checked_at),
            cached_at: Tick::now(),
            freshness,
            ranges: RwLock::default(),
            segments: RwLock::default(),
            awaited_segments: AwaitedSegments::default(),
            first_stamp: fastrand::u32(..),
            watchers: Mutex::new(Some(HashMap::new())),
        }
    }

    /// A copy of the group serves only if its load began after this.
    pub fn fresh_after(&self, group_id: u32) -> Tick {
        self.stamp(group_id).get().max(self.trusted_after())
    }

    /// Since when all changes to this period are known.
    pub fn trusted_after(&self) -> Tick {
        self.cached_at.max(self.freshness.trusted_after())
    }

    /// The same for a large group, whose copy may lag by so much.
    pub fn usable_after(&self, fresh_after: Tick, max_lag: Duration) -> Tick {
        fresh_after.min(Tick::ago(max_lag)).max(self.freshness.forgot_at.get())
    }

    pub fn known_range(&self, group_id: u32) -> Option<GroupRange> {
        let nearest = self.ranges.read().range(..=group_id).next_back().map(|(_, range)| range.clone());
        nearest.filter(|range| range.contains(group_id))
    }

    pub fn remember(&self, range: GroupRange) {
        self.ranges.write().insert(range.first_group, range);
    }

    pub fn known_segment(&self, segment: &str) -> Option<GroupRange> {
        let group_id = *self.segments.read().get(segment)?;
        self.known_range(group_id)
    }

    /// For a segment that is one ranking.
    pub fn remember_segment(&self, range: GroupRange) {
        self.segments.write().extend(range.segment.clone().map(|segment| (segment, range.first_group)));
        self.remember(range);
    }

    /// `named` is the user's group, if the change names it.
    pub fn touch(&self, user_id: &str, named: Option<i32>, now: Tick) {
        let group_id = self.period.group_of(user_id, named);
        if let Some(group_id) = group_id {
            self.stamp(group_id).advance(now);
        }
        self.wake(user_id, group_id);
    }

    pub fn wake(&self, user_id: &str, group_id: Option<u32>) {
        if let Some(watchers) = self.watchers.lock().as_mut().filter(|watchers| !watchers.is_empty()) {
            let user = self.period.division.as_ref().map(|_| Topic::User(user_id.into()));
            for topic in group_id.map(Topic::Group).into_iter().chain(user) {
                if watchers.get(&topic).is_some_and(|streams| streams.send(()).is_err()) {
                    watchers.remove(&topic);
                }
            }
        }
    }

    /// Wakes at a change, and closes when the period is no longer cached.
    pub fn watch(&self, topic: Topic) -> watch::Receiver<()> {
        let mut watchers = self.watchers.lock();
        let Some(watchers) = watchers.as_mut() else { return watch::channel(()).1 };
        if watchers.len() == watchers.capacity() {
            watchers.retain(|_, streams| !streams.is_closed());
            watchers.reserve(watchers.len());
        }
        watchers.entry(topic).or_default().subscribe()
    }

    /// Makes every stream look again, and expires nothing.
    pub fn wake_all(&self) {
        self.watchers.lock().iter_mut().for_each(HashMap::clear);
    }

    pub fn close(&self) {
        *self.watchers.lock() = None;
    }

    pub fn stamp(&self, group_id: u32) -> &Latest {
        self.freshness.stamp(self.first_stamp.wrapping_add(group_id))
    }
}
