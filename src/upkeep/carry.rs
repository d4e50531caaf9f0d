//! Moves carry-over forward, from the oldest period that has any to hand on.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgConnection;

use super::take_turn;
use crate::{
    error::Result,
    store::{boards::Board, carry, periods},
};

/// How long before its start a period is seeded.
const LEAD: TimeDelta = TimeDelta::minutes(10);

pub async fn step(conn: &mut PgConnection, board: &Board, now: DateTime<Utc>) -> Result<bool> {
    let Some(source) = carry::next_source(conn, board, now + LEAD).await? else { return Ok(false) };
    let Some(next) = board.settings.calendar().after(&source.span) else { return Ok(false) };
    periods::open_one(conn, board, &next).await?;

    let Some((mut tx, board)) = take_turn(conn, board).await? else { return Ok(true) };
    let source = periods::find(&mut tx, board.id, &source.span.label).await?;
    let target = periods::find(&mut tx, board.id, &next.label).await?;
    match source.filter(|source| board.keeps(&source.span.label)).zip(target) {
        Some((source, _)) if !source.feeds_next => carry::start_feeding(&mut tx, &source).await?,
        Some((source, _)) if !source.backlog_queued => carry::queue_backlog(&mut tx, &source).await?,
        Some((source, target)) => carry::carry_chunk(&mut tx, &source, &target).await?,
        None => {}
    }
    tx.commit().await?;
    Ok(true)
}
