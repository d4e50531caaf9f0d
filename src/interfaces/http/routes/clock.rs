use axum::{Json, extract::State};
use chrono::{DateTime, Utc};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{
    engine::{Actor, Advance, ClockStatus},
    error::Result,
    interfaces::http::{
        App,
        access::AdminKey,
        body::{JsonBody, NoBody},
        extract::{Nothing, Query},
    },
    rules::json::decode,
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewTime {
    /// No earlier than the clock says.
    now: DateTime<Utc>,
}

/// Read the clock
///
/// Needs the admin key.
#[utoipa::path(get, path = "/v1/clock", tag = "operations", responses((status = 200, description = "The clock.", body = ClockStatus)))]
pub async fn get_clock(_: AdminKey, State(app): State<App>, _: Query<Nothing>) -> Result<Json<ClockStatus>> {
    app.engine.clock_status().await.map(Json)
}

/// Enable the test clock
///
/// For good, and only while the database has no events. Needs the admin key.
#[utoipa::path(post, path = "/v1/clock", tag = "operations", responses((status = 200, description = "Enabled.", body = ClockStatus)))]
pub async fn enable_clock(
    _: AdminKey,
    State(app): State<App>,
    _: Query<Nothing>,
    _: NoBody,
) -> Result<Json<ClockStatus>> {
    app.engine.enable_test_clock(Actor::Admin).await.map(Json)
}

/// Move the test clock forward
///
/// Every instance and command follows within a second, and the clock runs on from there. Needs the admin key.
#[utoipa::path(
    put, path = "/v1/clock", tag = "operations",
    request_body(content = NewTime, example = json!({"now": "2040-01-09T00:10:00Z"})),
    responses((status = 200, description = "Moved.", body = ClockStatus)),
)]
pub async fn put_clock(
    _: AdminKey,
    State(app): State<App>,
    _: Query<Nothing>,
    JsonBody(body): JsonBody,
) -> Result<Json<ClockStatus>> {
    let NewTime { now } = decode(body)?;
    app.engine.advance_test_clock(Actor::Admin, Advance::To(now)).await.map(Json)
}
