//! Reading the ledger.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::value::RawValue;
use sqlx::{FromRow, PgConnection};
use utoipa::ToSchema;

use crate::{
    error::Result,
    rules::{event::Event, filter::Filter, period::Period},
    store::{Board, RulesVersion, Sql, periods, sql_file},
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
    let query = sql_file!("events/page_of_events").bind("user_id", user_id).bind("limit", limit as i64);
    query.bind("occurred_at", occurred_at).bind("event_id", event_id).bind("kind", kind).rows(conn).await
}

pub async fn totals(conn: &mut PgConnection, user_ids: &[&str], prefixes: &[String]) -> Result<Vec<StoredEvent>> {
    // The bounds keep it from reading the totals of years.
    let query = sql_file!("events/totals")
        .bind("first_prefix", prefixes.iter().min())
        .bind("last_prefix", prefixes.iter().max());
    query.bind("user_ids", user_ids).bind("prefixes", prefixes).planned_each_time().rows(conn).await
}

pub async fn count_additions(
    conn: &mut PgConnection,
    user_ids: &[String],
    prefixes: &[&str],
    since: DateTime<Utc>,
) -> Result<u64> {
    let patterns = Vec::from_iter(prefixes.iter().map(|prefix| format!("{prefix}%")));
    let query = sql_file!("events/count_additions").bind("user_ids", user_ids).bind("patterns", patterns);
    Ok(query.bind("since", since).planned_each_time().value::<i64>(conn).await? as u64)
}

/// The amounts that the ledger holds under these events' keys. A statement of its own, because
/// the one that met a concurrent duplicate cannot see it.
pub async fn stored_amounts(conn: &mut PgConnection, events: &[&Event]) -> Result<Vec<Option<i64>>> {
    let stored: Vec<(String, String, String, i64)> =
        sql_file!("events/stored_amounts").event_keys(events).rows(conn).await?;
    let by_key: HashMap<_, _> =
        stored.iter().map(|(user_id, event_id, kind, amount)| ((&**user_id, &**event_id, &**kind), *amount)).collect();
    Ok(events.iter().map(|event| by_key.get(&event.key()).copied()).collect())
}

/// Whether it has no event, and no score shows that it had some which have been deleted.
pub async fn is_unused(conn: &mut PgConnection) -> Result<bool> {
    // Citus cannot plan this as `NOT EXISTS`.
    Ok(Sql::new("SELECT true FROM weekboard.events LIMIT 1").column::<bool>(conn).await?.is_empty()
        && Sql::new("SELECT NOT EXISTS (SELECT FROM weekboard.scores)").value(conn).await?)
}

/// When the first event of the board's kinds occurred.
pub async fn earliest(conn: &mut PgConnection, board: &Board) -> Result<Option<DateTime<Utc>>> {
    Sql::new("SELECT min(occurred_at) FROM weekboard.events WHERE {{of_board}}").board_filter(board).value(conn).await
}

/// Also serves to ask whether there are any: with EXISTS, the planner would hope for an early hit and read the ledger
/// from its start.
pub async fn count(conn: &mut PgConnection, board: &Board, filter: &Filter, period: &Period) -> Result<u64> {
    let query = Sql::new("SELECT count(*) FROM weekboard.events WHERE {{in_period}} AND {{of_board}}");
    Ok(query.filter(board, filter).bounds(period).planned_each_time().value::<i64>(conn).await? as u64)
}

/// The time and user of an event from each stretch, within these bounds, for which the board has no period.
pub async fn unscored(
    conn: &mut PgConnection,
    board: &Board,
    first_version: RulesVersion,
    starts_at: Option<DateTime<Utc>>,
    ends_at: Option<DateTime<Utc>>,
) -> Result<Vec<(DateTime<Utc>, String)>> {
    let mut unscored = Vec::new();
    // Gap by gap, since Citus cannot join the gaps to the ledger.
    let gaps = sql_file!("events/period_gaps").board(board).bind("starts_at", starts_at).bind("ends_at", ends_at);
    for (starts_at, ends_at) in gaps.rows::<(Bound, Bound)>(conn).await? {
        let query = sql_file!("events/first_unscored").board_filter(board).bind("first_version", first_version);
        let query = query.bind("closed_version", RulesVersion::AFTER_ALL).bind("results_version", 0);
        let first = query.bind("starts_at", starts_at).bind("ends_at", ends_at).optional(conn).await?;
        let Some((occurred_at, user_id)) = first else { continue };
        // It may have come, and opened its period, since the gaps were read. Damaged bounds are reported as such.
        if periods::find(conn, board.id, &board.settings.calendar().at(occurred_at).label).await?.is_none() {
            unscored.push((occurred_at, user_id));
        }
    }
    Ok(unscored)
}

type Bound = Option<DateTime<Utc>>;
