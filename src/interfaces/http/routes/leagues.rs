use axum::{
    Json,
    extract::{Request, State},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    error::{Error, Result},
    interfaces::{
        auth::Caller,
        http::{
            App,
            access::ServerKey,
            body::{self, EVENTS_BYTES},
            extract::{Nothing, Path, Query},
        },
    },
    rules::{event_json::split_batch, league::League, placement::Placement},
};

#[derive(Serialize, ToSchema)]
pub struct LeagueList {
    /// Lowest first; empty in a period without leagues.
    leagues: Vec<League>,
}

/// A board's leagues
///
/// Those of the current period, for a screen that shows them all. A player token will do.
#[utoipa::path(
    get, path = "/v1/boards/{board}/leagues", tag = "rankings", params(("board" = String, Path, example = "weekly")),
    responses((status = 200, description = "The leagues.", body = LeagueList)),
)]
pub async fn get_leagues(
    _: Caller,
    State(app): State<App>,
    Path(board): Path<String>,
    _: Query<Nothing>,
) -> Result<Json<LeagueList>> {
    Ok(Json(LeagueList { leagues: app.engine.current_leagues(&board).await? }))
}

#[derive(Serialize, ToSchema)]
pub struct Placed {
    /// How many users.
    placed: usize,
}

/// Set users' leagues
///
/// Each placement sets the league of the user's next new place, over the outcome before it. Up to 10,000, all
/// or none. Needs the server key.
#[utoipa::path(
    post, path = "/v1/boards/{board}/placements", tag = "boards", params(("board" = String, Path, example = "weekly")),
    request_body = Vec<Placement>, responses((status = 200, description = "Stored.", body = Placed)),
)]
pub async fn post_placements(
    ServerKey(actor): ServerKey,
    State(app): State<App>,
    Path(board): Path<String>,
    _: Query<Nothing>,
    request: Request,
) -> Result<Json<Placed>> {
    let (bytes, _share) = body::read(&app, request, EVENTS_BYTES).await?;
    let placements = split_batch(&bytes).map_err(|error| Error::of_batch(error, "placements"))?;
    Ok(Json(Placed { placed: app.engine.place_users(actor, &board, &placements).await? }))
}
