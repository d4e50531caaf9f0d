//! Taking single events out of the count.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::{
    error::Result,
    store::{
        Transaction,
        boards::{Board, BoardPeriod},
        changes::Change,
        connection::{Sql, sql_file},
    },
};

/// Voids the user's events with this id, of one kind or of all, and returns when each occurred.
/// One that was void already keeps its stamp.
pub async fn mark(
    tx: &mut PgConnection,
    user_id: &str,
    event_id: &str,
    kind: Option<&str>,
    now: DateTime<Utc>,
) -> Result<Vec<DateTime<Utc>>> {
    let mark = "UPDATE weekboard.events \
                SET voided_version = coalesce(voided_version, (SELECT rules_version FROM weekboard.installation)), \
                    voided_at = coalesce(voided_at, :now) \
                WHERE user_id = :user_id AND event_id = :event_id AND kind = coalesce(:kind, kind) \
                RETURNING occurred_at";
    let mark = Sql::new(mark).bind("user_id", user_id).bind("event_id", event_id).bind("kind", kind);
    mark.bind("now", now).column(tx).await
}

/// The caller holds the user, and keeps background work away.
pub async fn rescore(tx: &mut Transaction<'_>, board: &Board, period: &BoardPeriod, user_id: &str) -> Result<()> {
    let group_ids =
        sql_file!("events/rescore_user").scoring(board, period)?.bind("user_id", user_id).column(tx).await?;
    tx.log(Change::of_scores(vec![period.id], vec![user_id.to_owned()], group_ids)).await
}
