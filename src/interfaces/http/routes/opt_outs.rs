use axum::{extract::State, http::StatusCode};

use crate::{
    engine::Actor,
    error::{Error, Result},
    interfaces::http::{
        App,
        access::ServerKey,
        body::NoBody,
        extract::{Nothing, Path, Query},
    },
    rules::text::check_id,
};

/// Take a user out of a board
///
/// They leave its running period, and get no seat in later ones. Periods that have ended stay as they are. Needs the
/// server key.
#[utoipa::path(
    put, path = "/v1/boards/{board}/opt-outs/{user_id}", tag = "users",
    params(("board" = String, Path, example = "weekly"), ("user_id" = String, Path)),
    responses((status = 204, description = "Out.")),
)]
pub async fn opt_out(
    ServerKey(actor): ServerKey,
    State(app): State<App>,
    Path(names): Path<(String, String)>,
    _: Query<Nothing>,
    _: NoBody,
) -> Result<StatusCode> {
    set(&app, actor, names, true).await
}

/// Put a user back on a board
///
/// In each period that has not ended they get their old seat or a new one, with all their points. Needs the server key.
#[utoipa::path(
    delete, path = "/v1/boards/{board}/opt-outs/{user_id}", tag = "users",
    params(("board" = String, Path, example = "weekly"), ("user_id" = String, Path)),
    responses((status = 204, description = "Back.")),
)]
pub async fn opt_in(
    ServerKey(actor): ServerKey,
    State(app): State<App>,
    Path(names): Path<(String, String)>,
    _: Query<Nothing>,
) -> Result<StatusCode> {
    set(&app, actor, names, false).await
}

async fn set(app: &App, actor: Actor, (board, user_id): (String, String), is_out: bool) -> Result<StatusCode> {
    check_id(&user_id).map_err(|cause| Error::parameter("user_id", cause))?;
    app.engine.set_opted_out(actor, &board, &user_id, is_out).await.map(|()| StatusCode::NO_CONTENT)
}
