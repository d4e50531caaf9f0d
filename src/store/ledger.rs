//! Reading the ledger.

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::value::RawValue;
use sqlx::{FromRow, PgConnection};
use utoipa::ToSchema;

use super::{
    RulesVersion,
    boards::Board,
    sql::{Sql, sql_file},
};
use crate::{
    error::Result,
    rules::{event::Event, filter::Filter, period::Period},
};

/// An event as the ledger has it.
#[derive(Serialize, ToSchema, FromRow)]
pub struct StoredEvent {
    pub event_id: String,
    pub user_id: String,
    pub kind: String,
    pub amount: i64,
    pub occurred_at: DateTime<Utc>,
    pub received_at: DateTime<Utc>,
    #[sqlx(json(nullable))]
    #[schema(value_type = Option<Object>, required)]
    pub metadata: Option<Box<RawValue>>,
    /// When it was voided, or its user merged into another.
    #[schema(required)]
    pub voided_at: Option<DateTime<Utc>>,
}

/// An event's time, id and kind, by which a user's events are ordered.
pub type EventPosition = (DateTime<Utc>, String, String);

/// Newest first.
pub async fn of_user(
    conn: &mut PgConnection,
    user_id: &str,
    before: Option<EventPosition>,
    limit: usize,
) -> Result<Vec<StoredEvent>> {
    let (occurred_at, event_id, kind) =
        before.map_or((None, None, None), |(at, id, kind)| (Some(at), Some(id), Some(kind)));
    let query = "SELECT event_id, user_id, kind, amount, occurred_at, received_at, metadata, voided_at \
                 FROM weekboard.events WHERE user_id = :user_id \
                   AND (:occurred_at IS NULL OR (occurred_at, event_id, kind) < (:occurred_at, :event_id, :kind)) \
                 ORDER BY occurred_at DESC, event_id DESC, kind DESC LIMIT :limit";
    let query = Sql::new(query).bind("user_id", user_id).bind("occurred_at", occurred_at).bind("event_id", event_id);
    query.bind("kind", kind).bind("limit", limit as i64).rows(conn).await
}

/// The amounts that the ledger holds under these events' keys. A statement of its own, because
/// the one that met a concurrent duplicate cannot see it.
pub async fn stored_amounts(conn: &mut PgConnection, events: &[&Event]) -> Result<Vec<Option<i64>>> {
    sql_file!("stored_amounts").event_keys(events).column(conn).await
}

/// When the first event of the board's kinds occurred.
pub async fn earliest(conn: &mut PgConnection, board: &Board) -> Result<Option<DateTime<Utc>>> {
    Sql::new("SELECT min(occurred_at) FROM weekboard.events WHERE {{of_board}}").board_filter(board).value(conn).await
}

pub async fn has_events(conn: &mut PgConnection, board: &Board, filter: &Filter, period: &Period) -> Result<bool> {
    // With EXISTS, the planner would hope for an early hit and read the ledger from its start.
    let query = Sql::new("SELECT count(*) > 0 FROM weekboard.events WHERE {{in_period}} AND {{of_board}}");
    query.filter(board, filter).bounds(period).planned_each_time().value(conn).await
}

/// The time and user of an event from each stretch, within these bounds, for which the board has no period.
pub async fn unscored(
    conn: &mut PgConnection,
    board: &Board,
    first_version: RulesVersion,
    starts_at: Option<DateTime<Utc>>,
    ends_at: Option<DateTime<Utc>>,
) -> Result<Vec<(DateTime<Utc>, String)>> {
    let query = sql_file!("unscored_events").board_filter(board).bind("first_version", first_version);
    query.bind("starts_at", starts_at).bind("ends_at", ends_at).rows(conn).await
}
