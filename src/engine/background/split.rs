//! Splits a current period that was badly underestimated.

use std::num::NonZeroU32;

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::{Progress, Round, Task};
use crate::{
    engine::Engine,
    error::Result,
    rules::{division::GroupRange, group},
    store::{
        Board, BoardPeriod, boards,
        grouping::{divisions, sizing},
        periods,
    },
};

/// Enough groups to tell, twice a second and at little cost, that a period is far from overfull.
const GLANCE: u32 = 32;

impl Engine {
    pub(super) async fn split_periods(&self, round: &mut Round) -> Result<()> {
        for board in self.look(boards::all).await? {
            self.step(round, Task::Split, board.id, self.split(&board, self.clock.now())).await;
        }
        Ok(())
    }

    async fn split(&self, board: &Board, now: DateTime<Utc>) -> Result<Progress> {
        if self.pools.background.run(async |conn| overfull(conn, board, now).await).await?.is_none() {
            return Ok(Progress::Idle);
        }
        self.with_board(board.id, async |tx, board| {
            if let Some((period, range, total_groups)) = overfull(tx, &board, now).await? {
                tracing::info!(board = board.name, period = period.label(), total_groups, "splitting groups");
                sizing::regroup(tx, &self.pools.background, period, range, total_groups).await?;
            }
            Ok(Progress::Worked)
        })
        .await
    }
}

/// The current period, a range of its groups that is due to split, and how many that is to have.
async fn overfull(
    conn: &mut PgConnection,
    board: &Board,
    now: DateTime<Utc>,
) -> Result<Option<(BoardPeriod, GroupRange, NonZeroU32)>> {
    let current = board.settings.calendar().at(now);
    let period = periods::find(conn, board.id, &current.label).await?.filter(|_| !current.in_last_seventh(now));
    let Some((size, period)) = period.and_then(|period| Some((period.split_size?, period))) else { return Ok(None) };

    let Some(range) = period.whole_range() else {
        let mut leagues = divisions::league_ranges(conn, period.id).await?.into_iter();
        let found =
            leagues.find_map(|(range, players)| Some((group::split(players, range.total_groups, size)?, range)));
        return Ok(found.map(|(total_groups, range)| (period, range, total_groups)));
    };
    let roughly = sizing::estimate_players(conn, &period, GLANCE).await?;
    if group::split(roughly + roughly / 10, period.total_groups, size).is_none() {
        return Ok(None);
    }
    let players = sizing::estimate_players(conn, &period, u32::MAX).await?;
    Ok(group::split(players, period.total_groups, size).map(|total_groups| (period, range, total_groups)))
}
