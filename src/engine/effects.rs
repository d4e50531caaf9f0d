//! What a change to a board does at once, and for good.

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::PgConnection;
use utoipa::ToSchema;

use super::retention::newly_oldest;
use crate::{
    error::Result,
    rules::period::Period,
    store::{
        Board,
        boards::spans::{self, Span},
        periods,
    },
};

/// What cannot be undone. Each is null if it happens to no period that has opened.
#[derive(Default, Serialize, ToSchema)]
pub struct Effects {
    /// The periods that take no more events, and have yet to close.
    #[schema(required)]
    pub reviews: Option<Span>,
    /// The periods that become final.
    #[schema(required)]
    pub closes: Option<Span>,
    /// The periods whose scores and results are deleted.
    #[schema(required)]
    pub drops: Option<Span>,
    /// The periods that can never be rebuilt or reopened, since `keep_days` has taken events from them.
    #[schema(required)]
    pub seals: Option<Span>,
}

/// What background work is about to do to a board that has just been saved, and was `old` before.
pub async fn of_saving(conn: &mut PgConnection, old: &Board, board: &Board, now: DateTime<Utc>) -> Result<Effects> {
    let label = |period: Option<Period>| period.map(|period| period.label).unwrap_or_default();
    let (due, late) = (label(board.last_due(now)), label(board.last_late(now)));
    let reviews = spans::between(conn, board, (&due).max(&board.late_through), &late).await?;
    let closes = spans::between(conn, board, &board.final_through, &due).await?;

    let closed = Board { final_through: due.clone(), ..board.clone() }.with_seals();
    let seals = spans::between(conn, board, &old.sealed_through, &closed.sealed_through).await?;

    let mut drops = None;
    if board.settings.keep_periods.is_some() {
        let closing = periods::between(conn, board, &board.final_through, &due, i32::MAX as usize).await?;
        let delays = board.close_delays(closing.iter().map(|period| &period.bounds), now);
        let calendar = board.settings.calendar();
        let oldest = newly_oldest(conn, &closed, delays, now).await?;
        let last_dropped = oldest.and_then(|oldest| calendar.before(&calendar.parse(&oldest).ok()?));
        drops = spans::between(conn, board, "", &label(last_dropped)).await?;
    }
    Ok(Effects { reviews, closes, drops, seals })
}

pub async fn of_deleting(conn: &mut PgConnection, board: &Board) -> Result<Effects> {
    Ok(Effects { drops: spans::between(conn, board, "", "~").await?, ..Effects::default() })
}
