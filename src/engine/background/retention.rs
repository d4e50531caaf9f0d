//! Drops the periods that `keep_periods` no longer covers, and sweeps away what has been dropped.

use chrono::{DateTime, TimeDelta, Utc};

use super::{Progress, Round, Task};
use crate::{
    engine::Engine,
    error::Result,
    store::{
        Board, BoardId, PeriodId,
        boards::{self, retention},
        locks,
        scores::carry,
    },
};

/// A period that has just ended may still be the current one for an instance whose clock is behind.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(1);

impl Engine {
    pub(super) async fn apply_retention(&self, round: &mut Round) -> Result<()> {
        let now = self.clock.now();
        for board in self.look(boards::all).await?.iter().filter(|board| newly_oldest(board, now).is_some()) {
            self.step(round, Task::Retention, board.id, self.drop_periods(board.id, now)).await;
        }
        for (board_id, period_id) in self.look(retention::dropped).await? {
            self.step(round, Task::Retention, board_id, self.sweep(board_id, period_id)).await;
        }
        Ok(())
    }

    /// A period is dropped only once it has handed its carry on.
    async fn drop_periods(&self, board_id: BoardId, now: DateTime<Utc>) -> Result<Progress> {
        self.with_board(board_id, async |tx, board| {
            let Some(kept_from) = newly_oldest(&board, now) else { return Ok(Progress::Idle) };
            if carry::sources(tx, &board, "", now, Some(1)).await?.iter().any(|source| *source < kept_from) {
                return Ok(Progress::Waiting);
            }
            locks::intake(tx).await?;
            boards::update(tx, &Board { kept_from, ..board }).await.map(|()| Progress::Worked)
        })
        .await
    }

    async fn sweep(&self, board_id: BoardId, period_id: PeriodId) -> Result<Progress> {
        self.write(&self.pools.background, async |tx| match locks::try_board(tx, board_id).await? {
            true => retention::sweep(tx, board_id, period_id).await.map(|()| Progress::Worked),
            false => Ok(Progress::Waiting),
        })
        .await
    }
}

/// On a board that closes, no period is dropped before it is final.
fn newly_oldest(board: &Board, now: DateTime<Utc>) -> Option<String> {
    let current_elsewhere = board.settings.calendar().at(now - CLOCK_SKEW).label;
    let mut oldest = board.settings.oldest_kept(now)?.min(current_elsewhere);
    if board.settings.close_after.is_some()
        || board.schedule.last_due(board.settings.calendar(), now).is_some_and(|due| !board.is_final(&due.label))
    {
        oldest = oldest.min(board.settings.calendar().after(&board.last_final()?)?.label);
    }
    Some(oldest).filter(|oldest| *oldest > board.kept_from)
}
