use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
};
use chrono::{DateTime, Utc};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::{
    engine::Receipt,
    error::{Error, Result},
    interfaces::http::{
        App,
        access::ServerKey,
        body::{self, EVENTS_BYTES},
        extract::{Path, Query},
    },
    rules::{
        event_json::{MAX_EVENTS, parse_batch},
        text::{check_id, check_kind},
    },
};

const SHORTEST_EVENT: &str = r#"{"event_id":1,"user_id":1}"#;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EventsQuery {
    /// `standings` adds each user's new rank and whom they passed, for up to 100 events.
    #[serde(rename = "return")]
    #[param(inline)]
    extra: Option<Extra>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Extra {
    Standings,
}

/// Send events
///
/// All are stored or none, and the answer comes after the commit. An event counts once however
/// often it is sent, so any request may be retried. Up to 10,000 at once. The server also takes a single event or NDJSON,
/// and integers as ids. Needs the server key.
#[utoipa::path(
    post, path = "/v1/events", tag = "events", params(EventsQuery),
    request_body(content = Vec<Event>, example = json!([{"event_id": "attempt-981", "user_id": "42", "amount": 15}])),
    responses((status = 200, description = "Committed.", body = Receipt)),
)]
pub async fn post_events(
    _: ServerKey,
    State(app): State<App>,
    Query(query): Query<EventsQuery>,
    request: Request,
) -> Result<Json<Receipt>> {
    let (bytes, _share) = body::read(&app, request, EVENTS_BYTES).await?;
    // Under overload, parsing what will be refused would take the processor from the writers.
    app.engine.check_room((bytes.len() / SHORTEST_EVENT.len()).min(MAX_EVENTS))?;
    let events = parse_batch(&bytes, app.engine.clock.now()).map_err(|error| Error::of_batch(error, "events"))?;
    drop(bytes);
    match query.extra {
        None => app.engine.submit(Arc::new(events)).await.map(Json),
        Some(Extra::Standings) => Box::pin(app.engine.submit_for_standings(Arc::new(events))).await.map(Json),
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct VoidQuery {
    /// Only the event of this kind. Default: every kind with that id.
    #[param(min_length = 1, max_length = 64)]
    kind: Option<String>,
}

/// Void an event
///
/// It stops counting in every period that is not final. It stays in the ledger, so sending it again is a
/// duplicate. Needs the server key.
#[utoipa::path(
    delete, path = "/v1/users/{id}/events/{event_id}", tag = "events",
    params(("id" = String, Path), ("event_id" = String, Path), VoidQuery),
    responses((status = 204, description = "Voided.")),
)]
pub async fn void_event(
    ServerKey(actor): ServerKey,
    State(app): State<App>,
    Path((user_id, event_id)): Path<(String, String)>,
    Query(VoidQuery { kind }): Query<VoidQuery>,
) -> Result<StatusCode> {
    check_id(&user_id).map_err(|cause| Error::parameter("id", cause))?;
    check_id(&event_id).map_err(|cause| Error::parameter("event_id", cause))?;
    kind.as_deref().map_or(Ok(()), check_kind).map_err(|cause| Error::parameter("kind", cause))?;
    app.engine.void_event(actor, &user_id, &event_id, kind.as_deref()).await.map(|()| StatusCode::NO_CONTENT)
}

/// Something that a user did. The three of `user_id`, `event_id` and `kind` count once.
#[derive(ToSchema)]
#[expect(dead_code, reason = "events are read from their source text, so this only describes them")]
struct Event {
    #[schema(min_length = 1, max_length = 128)]
    event_id: String,
    #[schema(min_length = 1, max_length = 128)]
    user_id: String,
    #[schema(required = false, min_length = 1, max_length = 64, default = "xp")]
    kind: String,
    /// Within ±10^14.
    #[schema(required = false, default = 1)]
    amount: i64,
    /// Picks the period. Default: now.
    #[schema(required = false)]
    occurred_at: DateTime<Utc>,
    /// Up to 1 KiB, for a board's `where` and for analysts.
    #[schema(required = false, value_type = Object)]
    metadata: (),
}
