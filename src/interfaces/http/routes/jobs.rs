use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    engine::{Actor, Job, JobId},
    error::Result,
    interfaces::http::{
        App,
        access::AdminKey,
        body::JsonBody,
        extract::{Nothing, Path, Query},
    },
    rules::{
        job::{Rebuild, Regroup, Task},
        json::decode,
        preview::Preview,
    },
};

#[derive(Serialize, ToSchema)]
struct Ordered {
    /// The job to watch at `/v1/jobs/{id}`.
    #[schema(value_type = i64)]
    id: JobId,
}

/// Rebuild periods from the ledger
///
/// Changes the range alone, not the board. Needs the admin key.
#[utoipa::path(
    post, path = "/v1/boards/{board}/rebuilds", tag = "jobs", params(("board" = String, Path, example = "weekly")),
    request_body(content = Rebuild, example = json!({"from": "current", "to": "current"})),
    responses((status = 202, description = "Queued.", body = Ordered)),
)]
pub async fn post_rebuild(
    _: AdminKey,
    State(app): State<App>,
    Path(board): Path<String>,
    _: Query<Nothing>,
    JsonBody(body): JsonBody,
) -> Result<Response> {
    order(&app, &board, Task::Rebuild(decode(body)?)).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PreviewQuery {
    /// The most users in each list. Default: 10.
    #[param(maximum = 65535)]
    limit: Option<u16>,
}

/// Preview a rebuild
///
/// The ranks and outcomes that the rebuild would give. No score changes. Needs the admin key.
#[utoipa::path(
    post, path = "/v1/boards/{board}/previews", tag = "jobs", params(("board" = String, Path, example = "weekly"), PreviewQuery),
    request_body(content = Rebuild, example = json!({"from": "current", "to": "current"})),
    responses((status = 200, description = "What would change.", body = Preview)),
)]
pub async fn post_preview(
    _: AdminKey,
    State(app): State<App>,
    Path(board): Path<String>,
    Query(PreviewQuery { limit }): Query<PreviewQuery>,
    JsonBody(body): JsonBody,
) -> Result<Json<Preview>> {
    app.engine.preview_rebuild(&board, &decode(body)?, limit.unwrap_or(Preview::USUAL_LIMIT)).await.map(Json)
}

/// Regroup a period
///
/// Needs the admin key.
#[utoipa::path(
    post, path = "/v1/boards/{board}/regroups", tag = "jobs", params(("board" = String, Path, example = "weekly")),
    request_body(content = Regroup, example = json!({"period": "current", "total_groups": 2})),
    responses((status = 202, description = "Queued.", body = Ordered)),
)]
pub async fn post_regroup(
    _: AdminKey,
    State(app): State<App>,
    Path(board): Path<String>,
    _: Query<Nothing>,
    JsonBody(body): JsonBody,
) -> Result<Response> {
    order(&app, &board, Task::Regroup(decode(body)?)).await
}

/// Watch a job
///
/// Needs the admin key.
#[utoipa::path(
    get, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = i64, Path)),
    responses((status = 200, description = "Its state and progress.", body = Job)),
)]
pub async fn get_job(
    _: AdminKey,
    State(app): State<App>,
    Path(id): Path<JobId>,
    _: Query<Nothing>,
) -> Result<Json<Job>> {
    app.engine.job(id).await.map(Json)
}

/// Cancel a job
///
/// The periods that are done stay done, and no other changes. Needs the admin key.
#[utoipa::path(
    delete, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = i64, Path)),
    responses((status = 200, description = "Its `state` is `failed`, and `cancelled` true.", body = Job)),
)]
pub async fn cancel_job(
    _: AdminKey,
    State(app): State<App>,
    Path(id): Path<JobId>,
    _: Query<Nothing>,
) -> Result<Json<Job>> {
    app.engine.cancel_job(Actor::Admin, id).await.map(Json)
}

async fn order(app: &App, board: &str, task: Task) -> Result<Response> {
    let id = app.engine.order_job(Actor::Admin, board, &task).await?;
    Ok((StatusCode::ACCEPTED, [(header::LOCATION, format!("/v1/jobs/{id}"))], Json(Ordered { id })).into_response())
}
