//! Taking a user out of one board, and putting them back.

use chrono::{DateTime, Utc};
use serde_json::json;
use sqlx::PgConnection;

use super::Engine;
use crate::{
    error::Result,
    store::{
        Actor, Audit, Board, BoardPeriod, Transaction, boards,
        events::voids,
        grouping::seats,
        locks, periods,
        users::{Subject, busy::Busy, opt_outs},
    },
};

impl Engine {
    /// A correction, so that none of the user's events is under way, and no close.
    pub async fn set_opted_out(&self, actor: Actor, board: &str, user_id: &str, is_out: bool) -> Result<()> {
        self.correct(async |tx, busy| {
            let board = boards::named(tx, board).await?;
            locks::users(tx, &[user_id]).await?;
            match is_out {
                true => opt_out(tx, busy, self.audit(actor), &board, user_id).await,
                false => opt_in(tx, busy, self.audit(actor), &board, user_id).await,
            }
        })
        .await
    }
}

/// The caller holds the user.
pub(super) async fn opt_out(
    tx: &mut Transaction<'_>,
    busy: &mut Busy,
    audit: Audit,
    board: &Board,
    user_id: &str,
) -> Result<()> {
    let now = board.latest_time(audit.at);
    let periods = running_divisions(tx, busy, board, now).await?;
    if opt_outs::begin(tx, board, periods.iter().find(|period| period.bounds.contains(now)), user_id, now).await? {
        audit.record(tx, "user.opted_out", Subject::User(user_id), json!({"board": board.name})).await?;
    }
    Ok(())
}

async fn opt_in(tx: &mut Transaction<'_>, busy: &mut Busy, audit: Audit, board: &Board, user_id: &str) -> Result<()> {
    let Some(back_at) = opt_outs::end(tx, board, user_id, board.latest_time(audit.at)).await? else { return Ok(()) };
    let periods = running_divisions(tx, busy, board, back_at).await?;
    seats::lock_counters(tx, &periods).await?;
    for period in &periods {
        if seats::seat_again(tx, period, user_id).await? {
            voids::rescore(tx, board, period, user_id).await?;
        }
    }
    audit.record(tx, "user.opted_in", Subject::User(user_id), json!({"board": board.name})).await
}

/// The divided periods that have not ended, oldest first, once no step is at work on them. Even one in which the user
/// has no row matters, since a rebuild may be giving them one.
async fn running_divisions(
    conn: &mut PgConnection,
    busy: &mut Busy,
    board: &Board,
    now: DateTime<Utc>,
) -> Result<Vec<BoardPeriod>> {
    let last_ended = board.settings.calendar().last_ended(now).map(|last| last.label).unwrap_or_default();
    let mut periods = periods::since(conn, board, &last_ended).await?;
    periods.retain(|period| period.division.is_some() && period.bounds.ends_at.is_none_or(|end| now < end));
    periods.iter().try_for_each(|period| busy.check(period)).map(|()| periods)
}
