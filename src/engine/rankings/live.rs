//! A ranking that is answered again whenever it changes.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use chrono::{DateTime, Utc};
use futures_util::future::select_all;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{RankingRequest, Rankings, TIME_LIMIT};
use crate::error::{Result, within};

/// Changes within this time of an update go out together, as the next one.
const COALESCE: Duration = Duration::from_millis(200);
/// How often a quiet stream looks at the clock and at the health of the change log.
const GLANCE: Duration = Duration::from_millis(500);
/// The turn of a period is spread over this much time for each open stream.
const TURN_SPREAD: Duration = Duration::from_millis(1);

/// The least time between looks at the league that is due to a user without a seat. It grows with the streams, so that
/// an instance asks for at most a thousand a second.
const DUE_LEAGUE_GLANCE: Duration = Duration::from_secs(1);

/// Nothing is computed until it is asked for, so a slow reader skips states rather than queueing them.
pub struct LiveRanking {
    rankings: Arc<Rankings>,
    request: RankingRequest,
    /// Empty when there is nothing to subscribe to.
    changes: Vec<watch::Receiver<()>>,
    /// When the request starts to mean another period.
    turns_at: Option<DateTime<Utc>>,
    /// Whether the caller has yet to join a league. Which that is follows from other periods and from placements,
    /// and no subscription covers those.
    awaits_seat: bool,
    sent: Option<u64>,
}

impl LiveRanking {
    pub(super) fn new(rankings: Arc<Rankings>, request: RankingRequest) -> Self {
        Self { rankings, request, changes: Vec::new(), turns_at: None, awaits_seat: false, sent: None }
    }

    /// The ranking as JSON, unless it is what was returned last.
    pub async fn render(&mut self) -> Result<Option<Vec<u8>>> {
        let (now, mut changes) = (self.rankings.clock.now(), Vec::new());
        self.changes.clear();
        let result =
            Box::pin(within(TIME_LIMIT, self.rankings.get_and_watch(&self.request, Some(&mut changes)))).await?;
        let ends_at = result.period.ends_at.filter(|end| result.period.starts_at <= Some(now) && now < *end);
        self.turns_at = ends_at.or_else(|| result.board.settings.calendar().at(now).ends_at);
        let is_unseated = self.request.subject.caller().is_some_and(|caller| !result.scores.contain(caller));
        self.awaits_seat = is_unseated && result.league.is_some() && !result.period.is_final;
        self.changes = if result.up_to_date { changes } else { Vec::new() };
        let json = result.to_json();
        Ok((self.sent.replace(digest(&json)) != self.sent).then_some(json))
    }

    /// For when what was returned last could not be sent.
    pub fn retract(&mut self) {
        self.sent = None;
    }

    /// Returns when the ranking may have changed.
    pub async fn changed(&mut self) {
        sleep(COALESCE).await;
        // With nothing to subscribe to, the stream polls.
        if self.changes.is_empty() {
            return sleep(GLANCE).await;
        }
        let mut any_change = select_all(self.changes.iter_mut().map(|changes| Box::pin(changes.changed())));
        let started = Instant::now();
        while timeout(GLANCE, &mut any_change).await.is_err() && self.rankings.is_following() {
            let streams = self.rankings.groups.metrics.streams.get().max(0) as u32;
            if self.turns_at.is_some_and(|turn| self.rankings.clock.now() >= turn) {
                return sleep(TURN_SPREAD * fastrand::u32(0..=streams)).await;
            } else if self.awaits_seat && started.elapsed() >= DUE_LEAGUE_GLANCE.max(TURN_SPREAD * streams) {
                return;
            }
        }
    }
}

fn digest(json: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    json.hash(&mut hasher);
    hasher.finish()
}
