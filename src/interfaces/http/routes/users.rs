use axum::{
    Json,
    extract::{FromRequestParts, Request, State},
    http::{StatusCode, request::Parts},
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::rankings::checked_limit;
use crate::{
    engine::{EventPage, Merged, User},
    error::{Error, Result},
    interfaces::http::{
        App,
        access::ServerKey,
        body::{self, EVENTS_BYTES, JsonBody, NoBody},
        extract::{Nothing, Path, Query},
    },
    rules::{Fault, event_json::split_batch, json::decode_text, per_user, profile::UserProfile, text::check_id},
};

/// The checked `{id}` of a route that takes no query parameter.
pub struct UserId(String);

impl FromRequestParts<App> for UserId {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        Query::<Nothing>::from_request_parts(parts, app).await?;
        let Path(id) = Path::<String>::from_request_parts(parts, app).await?;
        check_id(&id).map(|()| Self(id)).map_err(|cause| Error::parameter("id", cause))
    }
}

/// Read a user
///
/// Needs the server key.
#[utoipa::path(
    get, path = "/v1/users/{id}", tag = "users", params(("id" = String, Path)),
    responses((status = 200, description = "The user.", body = User)),
)]
pub async fn get_user(_: ServerKey, State(app): State<App>, UserId(id): UserId) -> Result<Json<User>> {
    app.engine.user(&id).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<u32>,
    /// The `next` of the page before.
    #[param(min_length = 1)]
    before: Option<String>,
}

/// A user's events
///
/// All that the ledger has of them, newest first. Needs the server key.
#[utoipa::path(
    get, path = "/v1/users/{id}/events", tag = "users", params(("id" = String, Path), PageQuery),
    responses((status = 200, description = "One page.", body = EventPage)),
)]
pub async fn get_user_events(
    _: ServerKey,
    State(app): State<App>,
    Path(id): Path<String>,
    Query(query): Query<PageQuery>,
) -> Result<Json<EventPage>> {
    check_id(&id).map_err(|cause| Error::parameter("id", cause))?;
    app.engine.user_events(&id, query.before.as_deref(), checked_limit(query.limit)?).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `from`")]
pub struct Merge {
    /// The guest's id.
    #[schema(value_type = String, example = "guest-7")]
    from: Box<RawValue>,
}

/// Merge a guest into a user
///
/// The guest's events count for the user instead, in every period that is not final. Needs the server key.
#[utoipa::path(
    post, path = "/v1/users/{id}/merges", tag = "users", params(("id" = String, Path)),
    request_body = Merge, responses((status = 200, description = "Merged.", body = Merged)),
)]
pub async fn merge_user(
    ServerKey(actor): ServerKey,
    State(app): State<App>,
    UserId(id): UserId,
    JsonBody(json): JsonBody<Box<RawValue>>,
) -> Result<Json<Merged>> {
    let Merge { from } = decode_text(&json)?;
    let guest_id = per_user::user_id(&from).map_err(|cause| Fault::new("from", cause))?;
    app.engine.merge_user(actor, &id, &guest_id).await.map(Json)
}

#[derive(Serialize, ToSchema)]
pub struct StoredProfiles {
    /// How many users.
    stored: usize,
}

/// Set many profiles and attributes
///
/// Up to 10,000, as an array or NDJSON; all or none. Needs the server key.
#[utoipa::path(
    post, path = "/v1/profiles", tag = "users",
    request_body(content = Vec<UserProfile>, example = json!([{"user_id": "42", "profile": {"name": "Owl"}}])),
    responses((status = 200, description = "Stored.", body = StoredProfiles)),
)]
pub async fn post_profiles(
    ServerKey(actor): ServerKey,
    State(app): State<App>,
    _: Query<Nothing>,
    request: Request,
) -> Result<Json<StoredProfiles>> {
    let (bytes, _share) = body::read(&app, request, EVENTS_BYTES).await?;
    let profiles = split_batch(&bytes).map_err(|error| Error::of_batch(error, "profiles"))?;
    Ok(Json(StoredProfiles { stored: app.engine.set_profiles(actor, &profiles).await? }))
}

/// Set a profile
///
/// A JSON object of up to 1 KiB, shown in the user's entries. Needs the server key.
#[utoipa::path(
    put, path = "/v1/users/{id}/profile", tag = "users", params(("id" = String, Path)),
    request_body(content = Object, example = json!({"name": "Owl", "avatar": "owl.png"})),
    responses((status = 204, description = "Stored.")),
)]
pub async fn put_profile(
    ServerKey(actor): ServerKey,
    State(app): State<App>,
    UserId(id): UserId,
    JsonBody(json): JsonBody<Box<RawValue>>,
) -> Result<StatusCode> {
    app.engine.set_profile(actor, &id, json.get()).await.map(|()| StatusCode::NO_CONTENT)
}

/// Set a user's attributes
///
/// Up to 16 strings of 1 to 64 bytes, which replace those that they have. They are private, and give the user their
/// segment on boards with `segment_by`. Needs the server key.
#[utoipa::path(
    put, path = "/v1/users/{id}/attributes", tag = "users", params(("id" = String, Path)),
    request_body(content = Object, example = json!({"region": "kr", "class": "4b"})),
    responses((status = 204, description = "Stored.")),
)]
pub async fn put_attributes(
    ServerKey(actor): ServerKey,
    State(app): State<App>,
    UserId(id): UserId,
    JsonBody(json): JsonBody<Box<RawValue>>,
) -> Result<StatusCode> {
    app.engine.set_attributes(actor, &id, &json).await.map(|()| StatusCode::NO_CONTENT)
}

/// Hide a user
///
/// Takes them out of every ranking, in all periods. Their events still count. Needs the server key.
#[utoipa::path(
    put, path = "/v1/users/{id}/hidden", tag = "users", params(("id" = String, Path)),
    responses((status = 204, description = "Hidden.")),
)]
pub async fn hide_user(
    ServerKey(actor): ServerKey,
    State(app): State<App>,
    UserId(id): UserId,
    _: NoBody,
) -> Result<StatusCode> {
    app.engine.set_hidden(actor, &id, true).await.map(|()| StatusCode::NO_CONTENT)
}

/// Unhide a user
///
/// Puts them back with their points. Needs the server key.
#[utoipa::path(
    delete, path = "/v1/users/{id}/hidden", tag = "users", params(("id" = String, Path)),
    responses((status = 204, description = "Visible.")),
)]
pub async fn unhide_user(
    ServerKey(actor): ServerKey,
    State(app): State<App>,
    UserId(id): UserId,
) -> Result<StatusCode> {
    app.engine.set_hidden(actor, &id, false).await.map(|()| StatusCode::NO_CONTENT)
}

/// Erase a user
///
/// Removes their events, scores, profile and attributes for good, and those of their guests. Needs the server key.
#[utoipa::path(
    delete, path = "/v1/users/{id}", tag = "users", params(("id" = String, Path)),
    responses((status = 204, description = "Erased.")),
)]
pub async fn erase_user(ServerKey(actor): ServerKey, State(app): State<App>, UserId(id): UserId) -> Result<StatusCode> {
    app.engine.erase_user(actor, &id).await.map(|()| StatusCode::NO_CONTENT)
}
