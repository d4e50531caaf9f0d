//! Drops the periods that `keep_periods` no longer covers, and sweeps away what has been dropped.

use chrono::{DateTime, Utc};

use super::{Progress, Round, Task};
use crate::{
    engine::{Engine, retention::newly_oldest},
    error::Result,
    store::{
        Board, BoardId, PeriodId,
        boards::{
            self,
            retention::{self, Delays},
        },
        locks,
        scores::carry,
    },
};

impl Engine {
    pub(super) async fn apply_retention(&self, round: &mut Round) -> Result<()> {
        let now = self.clock.agreed();
        for board in self.look(boards::all).await?.iter().filter(|board| board.settings.keep_periods.is_some()) {
            self.step(round, Task::Retention, board.id, self.drop_periods(board, now)).await;
        }
        for (board_id, period_id) in self.look(retention::dropped).await? {
            self.step(round, Task::Retention, board_id, self.sweep(board_id, period_id)).await;
        }
        Ok(())
    }

    /// A period is dropped only once it has handed its carry on.
    async fn drop_periods(&self, board: &Board, now: DateTime<Utc>) -> Result<Progress> {
        if self.look(async |conn| newly_oldest(conn, board, Delays::new(), now).await).await?.is_none() {
            return Ok(Progress::Idle);
        }
        self.with_board(board.id, async |tx, board| {
            let now = self.clock.agree(tx).await?;
            let Some(kept_from) = newly_oldest(tx, &board, Delays::new(), now).await? else {
                return Ok(Progress::Idle);
            };
            if carry::sources(tx, &board, "", now, Some(1)).await?.iter().any(|source| *source < kept_from) {
                return Ok(Progress::Waiting);
            }
            locks::intake(tx).await?;
            retention::drop_periods(tx, &Board { kept_from, ..board }).await.map(|()| Progress::Worked)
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
