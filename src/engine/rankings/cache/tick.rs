//! Moments on this process's monotonic clock, small enough for an atomic.

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, Instant},
};

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tick(i64);

impl Tick {
    pub const LONG_AGO: Self = Self(i64::MIN / 2);

    pub fn now() -> Self {
        Self(ORIGIN.elapsed().as_nanos() as i64)
    }

    pub fn ago(duration: Duration) -> Self {
        Self(Self::now().0 - duration.as_nanos() as i64)
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn age(self) -> Duration {
        Duration::from_nanos((Self::now().0 - self.0).max(0) as u64)
    }
}

/// A moment that only moves forward.
pub struct Latest(AtomicI64);

impl Latest {
    pub fn new(tick: Tick) -> Self {
        Self(AtomicI64::new(tick.0))
    }

    pub fn get(&self) -> Tick {
        Tick(self.0.load(Ordering::Acquire))
    }

    pub fn raise(&self, tick: Tick) {
        self.0.fetch_max(tick.0, Ordering::AcqRel);
    }

    /// Like [`Self::raise`], but always moves, so that no call goes unnoticed. Returns the old moment and the new.
    pub fn advance(&self, tick: Tick) -> (Tick, Tick) {
        let advanced = |old: i64| tick.0.max(old + 1);
        let old = self.0.update(Ordering::AcqRel, Ordering::Acquire, advanced);
        (Tick(old), Tick(advanced(old)))
    }
}
