//! Keeps one player from starving the rest, in memory that does not grow with the players.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::{
        Arc, Mutex,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
};

use chrono::{DateTime, Utc};

use crate::error::{Error, Result};

/// Players whose ids hash alike share an allowance, which matters only if one of them floods.
const BUCKETS: usize = 1 << 18;
/// A player may save up this much allowance.
const BURST_MICROS: i64 = 2_000_000;
const STREAMS_PER_PLAYER: usize = 10;

pub struct Throttle {
    per_second: u32,
    /// The generic cell rate algorithm: the time until which each bucket's allowance is spent.
    spent_until: Box<[AtomicI64]>,
    hasher: RandomState,
    streams: Arc<Mutex<HashMap<String, usize>>>,
}

impl Throttle {
    pub fn new(per_second: u32) -> Self {
        let spent_until = (0..BUCKETS).map(|_| AtomicI64::new(0)).collect();
        Self { per_second, spent_until, hasher: RandomState::new(), streams: Arc::default() }
    }

    pub fn admit(&self, user_id: &str, now: DateTime<Utc>) -> Result<()> {
        let Some(cost) = 1_000_000_i64.checked_div(self.per_second.into()) else { return Ok(()) };
        let now = now.timestamp_micros();
        let spend = |until: i64| {
            // More than a burst ahead can only mean that the clock was set back.
            let until = if until > now + 2 * BURST_MICROS { now } else { until.max(now) };
            Some(until + cost).filter(|until| *until <= now + BURST_MICROS)
        };
        match self.spent_until[self.hasher.hash_one(user_id) as usize % BUCKETS].fetch_update(Relaxed, Relaxed, spend) {
            Ok(_) => Ok(()),
            Err(_) => Err(Error::RateLimited(format!("a player may make {} requests a second", self.per_second))),
        }
    }

    /// Counts a stream against the player until the returned guard is dropped.
    pub fn open_stream(&self, user_id: &str) -> Result<impl Send + use<>> {
        let mut streams = self.streams.lock().unwrap();
        let open = streams.entry(user_id.to_owned()).or_default();
        if *open == STREAMS_PER_PLAYER {
            return Err(Error::RateLimited(format!("a player may keep {STREAMS_PER_PLAYER} streams open")));
        }
        *open += 1;
        Ok(OpenStream { streams: self.streams.clone(), user_id: user_id.to_owned() })
    }
}

struct OpenStream {
    streams: Arc<Mutex<HashMap<String, usize>>>,
    user_id: String,
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        let mut streams = self.streams.lock().unwrap();
        match streams.get_mut(&self.user_id) {
            Some(open) if *open > 1 => *open -= 1,
            _ => drop(streams.remove(&self.user_id)),
        }
    }
}
