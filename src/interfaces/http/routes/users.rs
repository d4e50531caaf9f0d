use axum::{
    extract::{FromRequestParts, State},
    http::{StatusCode, request::Parts},
};
use serde_json::value::RawValue;

use crate::{
    error::{Error, Result},
    interfaces::http::{
        App,
        access::ServerKey,
        body::{JsonBody, NoBody},
        extract::{Nothing, Path, Query},
    },
    rules::text::check_id,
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

/// Set a profile
///
/// A JSON object of up to 1 KiB, shown in the user's entries. Needs the server key.
#[utoipa::path(
    put, path = "/v1/users/{id}/profile", tag = "users", params(("id" = String, Path)),
    request_body(content = Object, example = json!({"name": "Owl", "avatar": "owl.png"})),
    responses((status = 204, description = "Stored.")),
)]
pub async fn put_profile(
    _: ServerKey,
    State(app): State<App>,
    UserId(id): UserId,
    JsonBody(json): JsonBody<Box<RawValue>>,
) -> Result<StatusCode> {
    app.engine.set_profile(&id, json.get()).await.map(|()| StatusCode::NO_CONTENT)
}

/// Hide a user
///
/// Takes them out of every ranking, in all periods. Their events still count. Needs the server key.
#[utoipa::path(
    put, path = "/v1/users/{id}/hidden", tag = "users", params(("id" = String, Path)),
    responses((status = 204, description = "Hidden.")),
)]
pub async fn hide_user(_: ServerKey, State(app): State<App>, UserId(id): UserId, _: NoBody) -> Result<StatusCode> {
    app.engine.set_hidden(&id, true).await.map(|()| StatusCode::NO_CONTENT)
}

/// Unhide a user
///
/// Puts them back with their points. Needs the server key.
#[utoipa::path(
    delete, path = "/v1/users/{id}/hidden", tag = "users", params(("id" = String, Path)),
    responses((status = 204, description = "Visible.")),
)]
pub async fn unhide_user(_: ServerKey, State(app): State<App>, UserId(id): UserId) -> Result<StatusCode> {
    app.engine.set_hidden(&id, false).await.map(|()| StatusCode::NO_CONTENT)
}

/// Erase a user
///
/// Removes their events, scores and profile for good. Needs the server key.
#[utoipa::path(
    delete, path = "/v1/users/{id}", tag = "users", params(("id" = String, Path)),
    responses((status = 204, description = "Erased.")),
)]
pub async fn erase_user(_: ServerKey, State(app): State<App>, UserId(id): UserId) -> Result<StatusCode> {
    app.engine.erase_user(&id).await.map(|()| StatusCode::NO_CONTENT)
}
