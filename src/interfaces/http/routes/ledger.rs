use axum::{Json, extract::State};
use serde::Deserialize;
use utoipa::ToSchema;

use super::boards::Trial;
use crate::{
    engine::{Actor, Ledger, LedgerChange},
    error::Result,
    interfaces::http::{
        App,
        access::AdminKey,
        body::JsonBody,
        extract::{Nothing, Query},
    },
    rules::json::decode,
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct LedgerSettings {
    /// How many days to keep events for; null for ever.
    // Serde would take a missing field for null.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required, minimum = 14, maximum = 36_500)]
    keep_days: Option<u32>,
}

/// Read how long events are kept
///
/// Needs the admin key.
#[utoipa::path(get, path = "/v1/ledger", tag = "operations", responses((status = 200, description = "The setting.", body = Ledger)))]
pub async fn get_ledger(_: AdminKey, State(app): State<App>, _: Query<Nothing>) -> Result<Json<Ledger>> {
    app.engine.ledger().await.map(Json)
}

/// Set how long events are kept
///
/// Older events are deleted in the background, for good. No ranking changes. Needs the admin key.
#[utoipa::path(
    put, path = "/v1/ledger", tag = "operations", params(Trial),
    request_body(content = LedgerSettings, example = json!({"keep_days": null})),
    responses((status = 200, description = "Set, or with `dry_run`, what that would do.", body = LedgerChange)),
)]
pub async fn put_ledger(
    _: AdminKey,
    State(app): State<App>,
    Query(Trial { dry_run }): Query<Trial>,
    JsonBody(body): JsonBody,
) -> Result<Json<LedgerChange>> {
    let LedgerSettings { keep_days } = decode(body)?;
    app.engine.keep_events(Actor::Admin, keep_days, dry_run).await.map(Json)
}
