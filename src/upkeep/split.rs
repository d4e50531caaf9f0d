//! Splits a current period that was badly underestimated.

use std::num::NonZeroU32;

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::take_turn;
use crate::{
    error::Result,
    rules::group,
    store::{
        boards::Board,
        periods::{self, Period},
    },
};

/// Enough groups to tell, twice a second and at little cost, that a period is far from overfull.
const GLANCE: u32 = 32;

pub async fn step(conn: &mut PgConnection, board: &Board, now: DateTime<Utc>) -> Result<bool> {
    if overfull(conn, board, now).await?.is_none() {
        return Ok(false);
    }
    let Some((mut tx, board)) = take_turn(conn, board).await? else { return Ok(true) };
    if let Some((period, total_groups)) = overfull(&mut tx, &board, now).await? {
        tracing::info!(board = board.name, period = period.span.label, total_groups, "splitting groups");
        periods::regroup(&mut tx, period, total_groups).await?;
    }
    tx.commit().await?;
    Ok(true)
}

/// The current period and its new number of groups, if it is due to split.
async fn overfull(conn: &mut PgConnection, board: &Board, now: DateTime<Utc>) -> Result<Option<(Period, NonZeroU32)>> {
    let span = board.settings.calendar().at(now);
    let period = periods::find(conn, board.id, &span.label).await?.filter(|_| !span.in_last_seventh(now));
    let Some((size, period)) = period.and_then(|period| Some((period.split_size?, period))) else { return Ok(None) };

    let roughly = periods::estimate_players(conn, &period, GLANCE).await?;
    if group::split(roughly + roughly / 10, period.total_groups, size).is_none() {
        return Ok(None);
    }
    let players = periods::estimate_players(conn, &period, u32::MAX).await?;
    Ok(group::split(players, period.total_groups, size).map(|total_groups| (period, total_groups)))
}
