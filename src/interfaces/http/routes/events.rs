use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
};
use serde::Deserialize;
use serde_json::json;
use utoipa::{
    IntoParams, PartialSchema, ToSchema,
    openapi::{RefOr, Schema},
};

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
/// often it is sent, so any request may be retried. Needs the server key.
#[utoipa::path(
    post, path = "/v1/events", tag = "events", params(EventsQuery),
    request_body(content((Events = "application/json"), (Events = "application/x-ndjson"))),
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

/// Events are read from their source text rather than by serde, so their schema is written out.
struct Events;

impl ToSchema for Events {}

impl PartialSchema for Events {
    fn schema() -> RefOr<Schema> {
        let printable = r"^[^\x00-\x1f\x7f-\x9f]+$";
        let id = json!({"oneOf": [{"type": "string", "pattern": printable, "maxLength": 128}, {"type": "integer"}]});
        let amount =
            json!({"type": "integer", "minimum": -100_000_000_000_000_i64, "maximum": 100_000_000_000_000_i64});
        let event = json!({
            "type": "object",
            "required": ["event_id", "user_id"],
            "additionalProperties": false,
            "properties": {
                "event_id": id,
                "user_id": id,
                "kind": {"type": ["string", "null"], "pattern": printable, "maxLength": 64, "default": "xp"},
                "amount": {"oneOf": [amount, {"type": "string"}], "default": 1, "description": "A whole number."},
                "occurred_at": {"type": ["string", "null"], "format": "date-time", "description": "Picks the period. Default: now."},
                "metadata": {"type": ["object", "null"], "description": "Up to 1 KiB, for a board's `where` and for analysts."},
            },
            "examples": [{"event_id": "attempt-981", "user_id": "42", "amount": 15}],
        });
        serde_json::from_value(json!({"oneOf": [event, {"type": "array", "items": event, "maxItems": MAX_EVENTS}]}))
            .expect("the schema is valid")
    }
}
