//! Which periods `keep_periods` drops, and when.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgConnection;

use crate::{
    error::Result,
    store::{
        Board,
        boards::retention::{self, Delays},
        results::webhooks,
    },
};

/// A period that has just ended may still be the current one for an instance whose clock is behind.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(1);

/// The oldest period to keep, if an older one can be dropped now. `coming` has the delays of closes that the caller
/// takes for done.
pub async fn newly_oldest(
    conn: &mut PgConnection,
    board: &Board,
    coming: Delays,
    now: DateTime<Utc>,
) -> Result<Option<String>> {
    let Some(mut oldest) = by_the_calendar(board, now) else { return Ok(None) };
    let is_held = |(label, seconds): &(String, i64)| {
        board.settings.oldest_kept(now - TimeDelta::seconds(*seconds)).is_none_or(|oldest| *label >= oldest)
    };
    // While a hold lasts, the first is usually the one, and the only one that is read.
    for limit in [Some(1), None] {
        let delays = retention::delays(conn, board, &oldest, limit).await?;
        oldest = delays.into_iter().filter(is_held).map(|(label, _)| label).fold(oldest, String::min);
    }
    let held = coming.into_iter().filter(is_held).map(|(label, _)| label);
    let oldest = held.chain(webhooks::first_retried(conn, board).await?).fold(oldest, String::min);
    Ok(Some(oldest).filter(|oldest| *oldest > board.kept_from))
}

/// On a board that closes, no period is dropped before it is final.
fn by_the_calendar(board: &Board, now: DateTime<Utc>) -> Option<String> {
    let current_elsewhere = board.settings.calendar().at(now - CLOCK_SKEW).label;
    let mut oldest = board.settings.oldest_kept(now)?.min(current_elsewhere);
    if board.settings.close_after.is_some()
        || board.schedule.last_due(board.settings.calendar(), now).is_some_and(|due| !board.is_final(&due.label))
    {
        oldest = oldest.min(board.settings.calendar().after(&board.last_final()?)?.label);
    }
    Some(oldest).filter(|oldest| *oldest > board.kept_from)
}
