use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::rankings::checked_limit;
use crate::{
    engine::History,
    error::Result,
    interfaces::{
        auth::Caller,
        http::{
            App,
            extract::{Path, Query},
        },
    },
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct HistoryQuery {
    /// The user to read as. Required with a key.
    #[param(min_length = 1, max_length = 128)]
    user_id: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<u32>,
    /// Only periods before this label: the `next` of the page before.
    #[param(min_length = 1)]
    before: Option<String>,
}

/// My past results
///
/// The ended periods in which the caller has a score, newest first.
#[utoipa::path(
    get, path = "/v1/boards/{board}/history", tag = "rankings",
    params(("board" = String, Path, example = "weekly"), HistoryQuery),
    responses((status = 200, description = "One page.", body = History)),
)]
pub async fn get_history(
    caller: Caller,
    State(app): State<App>,
    Path(board): Path<String>,
    Query(query): Query<HistoryQuery>,
) -> Result<Response> {
    let (user_id, limit) = (caller.acting_as(query.user_id)?, checked_limit(query.limit)?);
    let results = app.engine.history(&board, &user_id, query.before.as_deref(), limit).await?;
    Ok(Json(results.history()).into_response())
}
