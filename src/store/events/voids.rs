//! Taking single events out of the count.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::{
    error::Result,
    rules::event::Event,
    store::{Board, BoardPeriod, Change, Transaction, sql_file},
};

/// Voids the user's events with this id, of one kind or of all, and their copies among `user_ids`. Returns them all.
pub async fn mark(
    tx: &mut PgConnection,
    (user_id, event_id, kind): EventName<'_>,
    user_ids: &[String],
    now: DateTime<Utc>,
) -> Result<Vec<Event>> {
    let mark = sql_file!("events/void_events").bind("user_id", user_id).bind("event_id", event_id).bind("kind", kind);
    mark.bind("user_ids", user_ids).bind("now", now).rows(tx).await
}

/// A user, an event's id, and its kind unless all are meant.
pub type EventName<'a> = (&'a str, &'a str, Option<&'a str>);

/// The caller holds the user, and has seen that no step is at work on the period.
pub async fn rescore(tx: &mut Transaction<'_>, board: &Board, period: &BoardPeriod, user_id: &str) -> Result<()> {
    let rescore = sql_file!("events/rescore_user").scoring(board, period)?.include("chosen", "user_id = :user_id");
    let group_ids = rescore.bind("user_id", user_id).column(tx).await?;
    tx.log(Change::of_scores(vec![period.id], vec![user_id.to_owned()], group_ids)).await
}
