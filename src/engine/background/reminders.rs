//! Announces that a period is about to end. It takes no board's lock, so that no job holds a reminder up.

use chrono::{DateTime, Utc};

use super::Progress;
use crate::{
    engine::Engine,
    error::Result,
    store::{
        Board, periods,
        results::{reminders, webhooks},
    },
};

impl Engine {
    pub(super) async fn remind(&self, board: &Board, now: DateTime<Utc>) -> Result<Progress> {
        let opened = self.look(async |conn| periods::at(conn, board, now).await).await?;
        let period = opened.map_or_else(|| board.settings.calendar().at(now), |opened| opened.bounds);
        let is_running = period.contains(now) && board.settings.runs_in(&period);
        let Some(ends_at) = period.ends_at.filter(|_| is_running) else { return Ok(Progress::Idle) };
        let wanted = board.settings.remind_before.iter().flatten().map(|seconds| *seconds as i32);
        let due = Vec::from_iter(wanted.filter(|seconds| (ends_at - now).as_seconds_f64() <= f64::from(*seconds)));
        if due.is_empty()
            || self.look(async |conn| reminders::unsent(conn, board, ends_at, &due).await).await?.is_empty()
        {
            return Ok(Progress::Idle);
        }
        self.write(&self.pools.background, async |tx| {
            for seconds_before in reminders::take(tx, board, ends_at, &due).await? {
                webhooks::announce_ending(tx, board, &period, seconds_before, now).await?;
            }
            Ok(Progress::Worked)
        })
        .await
    }
}
