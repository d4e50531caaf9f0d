//! Begins the review of periods whose `late_at` has come before their close.

use chrono::{DateTime, Utc};

use super::Progress;
use crate::{
    error::Result,
    rules::period::Period,
    store::{
        Board, Transaction, locks, periods,
        results::{closing, webhooks},
    },
};

/// The most that one step announces.
const PERIODS_PER_STEP: usize = 100;

/// The last period that is to be in review, and is not yet. One that is due to close as well gets no review.
pub fn newly_late(board: &Board, now: DateTime<Utc>) -> Option<Period> {
    let is_due = |late: &Period| board.last_due(now).is_some_and(|due| late.label <= due.label);
    board.last_late(now).filter(|late| late.label > board.late_through && !is_due(late))
}

/// Waits for the batches in flight, so that no event moves a list once its review is announced.
pub async fn begin(tx: &mut Transaction<'_>, board: &Board, now: DateTime<Utc>) -> Result<Progress> {
    let Some(last) = newly_late(board, now) else { return Ok(Progress::Idle) };
    let calendar = board.settings.calendar();
    let passed = board.last_due(now).map(|due| due.label).unwrap_or_default().max(board.late_through.clone());
    let mut fresh = Vec::from_iter(calendar.backward(last).take_while(|period| period.label > passed));
    fresh.drain(..fresh.len().saturating_sub(PERIODS_PER_STEP));
    for bounds in fresh.iter().rev() {
        let stored = periods::find(tx, board.id, &bounds.label).await?;
        let bounds = stored.as_ref().map_or(bounds, |period| &period.bounds);
        if board.announces(bounds) {
            webhooks::announce_review(tx, board, bounds, now).await?;
        }
    }
    locks::intake(tx).await?;
    tracing::info!(board = board.name, through = fresh[0].label, "beginning a review");
    closing::begin_review(tx, board, &fresh[0].label, now).await.map(|()| Progress::Worked)
}
