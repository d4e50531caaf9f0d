//! Watching the database's clock, and moving the test clock.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::Engine;
use crate::{
    error::{Error, Result},
    rules::{Fault, span},
    store::{Actor, clock, events::ledger, locks, users::Subject},
};

const READ_EVERY: Duration = Duration::from_millis(400);
/// A skew of this part of the limit is warned of.
const WARNING_SHARE: i32 = 10;
const MAX_OFFSET: TimeDelta = TimeDelta::days(100 * 365);

#[derive(Serialize, ToSchema)]
pub struct ClockStatus {
    /// The time that periods go by.
    pub now: DateTime<Utc>,
    /// Whether the database has a test clock.
    pub test_clock: bool,
    /// How far the test clock is ahead of real time.
    pub offset_seconds: i64,
}

pub enum Advance {
    By(TimeDelta),
    To(DateTime<Utc>),
}

#[derive(PartialEq)]
enum Skew {
    Small,
    Worrying,
    TooLarge,
}

impl Engine {
    pub(super) async fn read_clock(&self) -> Result<()> {
        self.pools.reads.run(async |conn| self.clock.read(conn).await).await
    }

    /// Keeps the reading of the database's clock fresh, and logs what changes.
    pub(super) async fn keep_time(&self) {
        let (mut was, mut offset_was) = (Skew::Small, None);
        loop {
            // The follower warns of a lost database.
            if self.read_clock().await.is_ok() {
                was = self.report_skew(was);
                let offset = self.clock.offset();
                if let Some(offset) = offset.filter(|_| offset != offset_was) {
                    tracing::info!(offset = span::words(offset), now = %self.clock.now(), "this database has a test clock");
                }
                offset_was = offset;
            }
            tokio::time::sleep(READ_EVERY).await;
        }
    }

    fn report_skew(&self, was: Skew) -> Skew {
        let (skew, verdict) = (self.clock.skew(), self.clock.check());
        let is_worrying = self.clock.max_skew.is_some_and(|limit| skew.abs() > limit / WARNING_SHARE);
        let is = if verdict.is_err() {
            Skew::TooLarge
        } else if is_worrying {
            Skew::Worrying
        } else {
            Skew::Small
        };
        match verdict {
            _ if is == was => {}
            Err(error) => tracing::error!(%error, "this instance is unready, and writes nothing"),
            Ok(()) if is_worrying => tracing::warn!(
                seconds_ahead = skew.num_seconds(),
                "this clock differs from the database's; beyond WEEKBOARD_MAX_CLOCK_SKEW, nothing is written"
            ),
            Ok(()) => tracing::info!("this clock agrees with the database's again"),
        }
        is
    }

    pub async fn clock_status(&self) -> Result<ClockStatus> {
        self.read_clock().await?;
        let offset = self.clock.offset();
        let offset_seconds = offset.unwrap_or_default().num_seconds();
        Ok(ClockStatus { now: self.clock.now(), test_clock: offset.is_some(), offset_seconds })
    }

    /// Gives the database a test clock, for good.
    pub async fn enable_test_clock(&self, actor: Actor) -> Result<ClockStatus> {
        self.write(&self.pools.admin, async |tx| {
            locks::intake(tx).await?;
            if clock::lock_offset(tx).await?.is_some() {
                return Ok(());
            } else if !ledger::is_unused(tx).await? {
                let cause = "this database has events or scores, so it may be in production; enable the test clock on a new one";
                return Err(Error::Conflict(cause.to_owned()));
            }
            clock::set_offset(tx, TimeDelta::zero()).await?;
            self.audit(actor).record(tx, "clock.enabled", Subject::Clock, json!({})).await
        })
        .await?;
        self.clock_status().await
    }

    pub async fn advance_test_clock(&self, actor: Actor, advance: Advance) -> Result<ClockStatus> {
        self.write(&self.pools.admin, async |tx| {
            let cause =
                "this database has no test clock; `weekboard clock enable` gives one to a database without events";
            let old = clock::lock_offset(tx).await?.ok_or_else(|| Error::Conflict(cause.to_owned()))?;
            let from = self.clock.real().now() + old;
            let step = match advance {
                Advance::By(step) => step,
                Advance::To(to) => to - from,
            };
            if step < TimeDelta::zero() {
                let cause = format!("the test clock never goes back, and it is {} already", from.format("%FT%TZ"));
                return Err(Error::Conflict(cause));
            } else if step > MAX_OFFSET - old {
                return Err(Fault::new("now", "must be within 100 years of real time").into());
            }
            // Rounded up, so that the time which was asked for has come.
            clock::set_offset(tx, old + step + TimeDelta::nanoseconds(999)).await?;
            self.audit(actor)
                .record(tx, "clock.advanced", Subject::Clock, json!({"from": from, "to": from + step}))
                .await
        })
        .await?;
        self.clock_status().await
    }
}
