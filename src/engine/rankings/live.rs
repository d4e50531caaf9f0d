//! A ranking that is answered again whenever it changes.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use chrono::{DateTime, Utc};
use futures_util::Stream;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::{RankingRequest, Rankings, TIME_LIMIT};
use crate::error::{Result, within};

/// Changes within this time of an update go out together, as the next one.
const COALESCE: Duration = Duration::from_millis(200);
/// How often a quiet stream looks at the clock and at the health of the change log.
const GLANCE: Duration = Duration::from_millis(500);
/// The turn of a period is spread over this much time for each open stream.
const TURN_SPREAD: Duration = Duration::from_millis(1);

/// What to wait for before answering again.
struct Wait {
    changes: Option<watch::Receiver<()>>,
    /// When the request starts to mean another period.
    turns_at: Option<DateTime<Utc>>,
}

impl Rankings {
    /// The ranking as JSON, now and after each change. Nothing is computed until the consumer asks
    /// for the next item, so a slow one skips states rather than queueing them.
    pub async fn live(self: Arc<Self>, request: RankingRequest) -> Result<impl Stream<Item = Vec<u8>> + Send + use<>> {
        let (first, mut wait) = self.observe(&request).await?;
        Ok(async_stream::stream! {
            let mut sent = digest(&first);
            yield first;
            loop {
                sleep(COALESCE).await;
                self.wait_for_news(&mut wait).await;
                match Box::pin(self.observe(&request)).await {
                    Ok((json, next_wait)) => {
                        wait = next_wait;
                        if std::mem::replace(&mut sent, digest(&json)) != sent {
                            yield json;
                        }
                    }
                    Err(error) if error.is_transient() => wait.changes = None,
                    Err(_) => break,
                }
            }
        })
    }

    async fn observe(&self, request: &RankingRequest) -> Result<(Vec<u8>, Wait)> {
        let now = self.clock.now();
        let mut changes = None;
        let result = within(TIME_LIMIT, self.get_and_watch(request, Some(&mut changes))).await?;
        let turns_at = result.board.settings.calendar().at(now).ends_at;
        Ok((result.to_json(), Wait { changes: changes.filter(|_| result.up_to_date), turns_at }))
    }

    async fn wait_for_news(&self, wait: &mut Wait) {
        // With nothing to subscribe to, the stream polls.
        let Some(changes) = &mut wait.changes else { return sleep(GLANCE).await };
        while timeout(GLANCE, changes.changed()).await.is_err() && self.is_following() {
            if wait.turns_at.is_some_and(|turn| self.clock.now() >= turn) {
                let streams = self.groups.metrics.streams.get().max(0) as u32;
                return sleep(TURN_SPREAD * fastrand::u32(0..=streams)).await;
            }
        }
    }
}

fn digest(json: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    json.hash(&mut hasher);
    hasher.finish()
}
