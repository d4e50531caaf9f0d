//! Whether this instance should get traffic, and the metrics that are read rather than counted.

use std::{sync::OnceLock, time::Duration};

use chrono::TimeDelta;
use parking_lot::RwLock;
use sqlx::PgConnection;

use super::Engine;
use crate::{
    error::{Error, Result, within},
    rules::pruning::by_the_clock,
    store::{boards, feed, grouping::sizing, periods, pruning, results::webhooks, schema, scores::carry},
};

/// Probes and scrapes must be answered before their own deadlines.
const PROBE_TIME_LIMIT: Duration = Duration::from_secs(2);
const GROUPS_SAMPLED: u32 = 256;

#[derive(Default)]
pub struct Health {
    too_new: RwLock<Option<Error>>,
    lost_task: OnceLock<Error>,
}

impl Health {
    pub fn lose_task(&self, error: Error) {
        let _ = self.lost_task.set(error);
    }
}

impl Engine {
    /// Fails while the database holds something from a later release, or this clock is wrong. Writing on could miscount.
    pub fn check_writable(&self) -> Result<()> {
        self.health.too_new.read().clone().map_or_else(|| self.clock.check(), Err)
    }

    pub async fn check_ready(&self) -> Result<()> {
        self.check_writable()?;
        if let Some(error) = self.health.lost_task.get() {
            return Err(error.clone());
        }
        if !self.rankings.is_following() {
            within(PROBE_TIME_LIMIT, self.rankings.catch_up()).await?;
        }
        Ok(())
    }

    /// Looks for a schema or a setting that is too new for this binary.
    pub(super) async fn review_compatibility(&self, conn: &mut PgConnection) -> Result<()> {
        let reading = async {
            schema::inspect(conn).await?;
            boards::all(conn).await?;
            periods::latest(conn).await
        };
        let too_new = match reading.await {
            Ok(_) => None,
            Err(error @ Error::TooNew(_)) => Some(error),
            Err(error) => return Err(error),
        };
        let was_compatible = std::mem::replace(&mut *self.health.too_new.write(), too_new.clone()).is_none();
        if let Some(error) = too_new.filter(|_| was_compatible) {
            tracing::error!(%error, "this instance is unready, and writes nothing");
        }
        Ok(())
    }

    /// Every metric, as OpenMetrics text.
    pub async fn render_metrics(&self) -> String {
        self.rankings.measure().await;
        self.metrics.clock_skew.set(self.clock.skew().as_seconds_f64());
        self.metrics.queued_events.set(self.queue.len() as i64);
        // Without the database the other metrics matter all the more, so its own are just left out.
        let measuring = self.pools.reads.run(async |conn| self.measure_boards(conn).await);
        let sizes = within(PROBE_TIME_LIMIT, measuring).await.unwrap_or_default();
        self.metrics.mean_group_size.clear();
        self.metrics.target_group_size.clear();
        self.metrics.period_elapsed.clear();
        for (board, mean, target, elapsed) in sizes {
            let label = [("board", board)];
            self.metrics.mean_group_size.get_or_create(&label).set(mean);
            self.metrics.target_group_size.get_or_create(&label).set(target.into());
            self.metrics.period_elapsed.get_or_create(&label).set(elapsed);
        }
        self.metrics.render()
    }

    /// Returns each board whose groups aim for a size, with its current mean, that size, and the share of the
    /// period that has passed.
    async fn measure_boards(&self, conn: &mut PgConnection) -> Result<Vec<(String, f64, u32, f64)>> {
        let (now, mut sizes, mut backlog) = (self.clock.now(), Vec::new(), 0);
        let mut close_lag = TimeDelta::zero();
        for board in boards::all(conn).await? {
            let after_final = board.last_final().and_then(|last| board.settings.calendar().after(&last));
            let next = after_final.or_else(|| board.last_due(now));
            close_lag = close_lag.max(
                next.and_then(|next| board.schedule.closes_at(&next))
                    .map(|closes_at| now - closes_at)
                    .unwrap_or_default(),
            );
            backlog += carry::sources(conn, &board, "", now, None).await?.len();
            if let Some(target) = board.settings.target_size()
                && let Some(period) = periods::find(conn, board.id, &board.settings.calendar().at(now).label).await?
            {
                let (players, groups) = sizing::players_and_groups(conn, &period, GROUPS_SAMPLED).await?;
                let elapsed = period.bounds.starts_at.zip(period.bounds.ends_at);
                let elapsed =
                    elapsed.map_or(1.0, |(start, end)| (now - start).as_seconds_f64() / (end - start).as_seconds_f64());
                sizes.push((board.name, players as f64 / groups.max(1) as f64, target.get(), elapsed));
            }
        }
        self.metrics.carry_backlog.set(backlog as i64);
        self.metrics.carry_queue.set(carry::queued_users(conn).await?);
        self.metrics.webhooks_pending.set(webhooks::pending(conn, now).await?);
        self.metrics.feed_lag.set(feed::lag(conn, now).await?);
        let pruning = pruning::read(conn).await?;
        let due = pruning.pruned_before.max(pruning.keep_days().map(|days| by_the_clock(days, now)));
        self.metrics.prune_lag.set(due.map_or(0.0, |due| (due - pruning.deleted_before).as_seconds_f64()));
        self.metrics.close_lag.set(close_lag.as_seconds_f64());
        Ok(sizes)
    }
}
