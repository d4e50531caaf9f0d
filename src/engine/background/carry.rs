//! Moves carry-over forward: first in recent periods, and then from the oldest on.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgConnection;

use super::{Progress, Round, Task};
use crate::{
    engine::{Engine, periods::open_one},
    error::Result,
    store::{Board, BoardPeriod, boards, locks, periods, scores::carry},
};

/// How long before its start a period is seeded.
const LEAD: TimeDelta = TimeDelta::minutes(10);
/// How many periods before the current one go ahead of a backlog.
const RECENT_PERIODS: u32 = 24;

impl Engine {
    pub(super) async fn carry_over(&self, round: &mut Round) -> Result<()> {
        let now = self.clock.now();
        let unexamined = self.look(async |conn| carry::boards_to_examine(conn, now).await).await?;
        for board in self.look(boards::all).await? {
            self.step(round, Task::Carry, board.id, self.carry_on(&board, unexamined.contains(&board.id), now)).await;
        }
        Ok(())
    }

    async fn carry_on(&self, board: &Board, is_unexamined: bool, now: DateTime<Utc>) -> Result<Progress> {
        let Some(source) = self.look(async |conn| next_source(conn, board, now).await).await? else {
            if is_unexamined {
                self.with_board(board.id, async |tx, board| {
                    carry::rule_out(tx, &board, now).await.map(|()| Progress::Idle)
                })
                .await?;
            }
            return Ok(Progress::Idle);
        };
        let Some(next) = board.settings.calendar().after(&source.bounds) else { return Ok(Progress::Idle) };
        // Only once there is somebody to carry, so that an empty period ends the chain.
        if self.look(async |conn| carry::has_queued(conn, &source).await).await? {
            self.look(async |conn| open_one(conn, board, &next).await).await?;
        }
        self.with_board(board.id, async |tx, board| {
            let source =
                periods::find(tx, board.id, source.label()).await?.filter(|source| board.keeps(source.label()));
            let target = periods::find(tx, board.id, &next.label).await?;
            locks::work_on(tx, &Vec::from_iter(source.iter().chain(&target).map(|period| period.id))).await?;
            match (source, target) {
                (Some(source), _) if !source.feeds_next => carry::start_feeding(tx, &source).await?,
                (Some(source), _) if !source.backlog_queued => carry::queue_backlog(tx, &source).await?,
                (Some(source), Some(target)) => carry::carry_chunk(tx, &source, &target).await?,
                _ => {}
            }
            Ok(Progress::Worked)
        })
        .await
    }
}

async fn next_source(conn: &mut PgConnection, board: &Board, now: DateTime<Utc>) -> Result<Option<BoardPeriod>> {
    let Some(mut label) = carry::sources(conn, board, "", now + LEAD, Some(1)).await?.pop() else { return Ok(None) };
    let recent = board.settings.calendar().ago(RECENT_PERIODS, now).label;
    if label < recent {
        label = carry::sources(conn, board, &recent, now + LEAD, Some(1)).await?.pop().unwrap_or(label);
    }
    periods::find(conn, board.id, &label).await
}
