use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    error::Result,
    http::{
        App,
        access::AdminKey,
        body::JsonBody,
        extract::{Nothing, Path, Query},
    },
    rules::{
        job::{Rebuild, Regroup, Task},
        json::decode,
    },
    store::{
        boards,
        jobs::{self, Job},
    },
};

#[derive(Serialize, ToSchema)]
struct Ordered {
    /// The job to watch at `/v1/jobs/{id}`.
    id: i64,
}

/// Rebuild periods from the ledger
///
/// Changes the range alone, not the board. Needs the admin key.
#[utoipa::path(
    post, path = "/v1/boards/{board}/rebuilds", tag = "jobs", params(("board" = String, Path, example = "weekly")),
    request_body = Rebuild, responses((status = 202, description = "Queued.", body = Ordered)),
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

/// Regroup a period
///
/// Needs the admin key.
#[utoipa::path(
    post, path = "/v1/boards/{board}/regroups", tag = "jobs", params(("board" = String, Path, example = "weekly")),
    request_body = Regroup, responses((status = 202, description = "Queued.", body = Ordered)),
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
pub async fn get_job(_: AdminKey, State(app): State<App>, Path(id): Path<i64>, _: Query<Nothing>) -> Result<Json<Job>> {
    let job = app.rankings.db().run(async |conn| jobs::get(conn, id).await).await?;
    // Whoever is told of progress finds it in the next ranking.
    app.rankings.catch_up().await?;
    Ok(Json(job))
}

async fn order(app: &App, board: &str, task: Task) -> Result<Response> {
    let enqueue = async |conn: &mut sqlx::PgConnection| {
        let board = boards::named(conn, board).await?;
        jobs::enqueue(conn, &board, &task, app.clock.now()).await
    };
    let id = app.capacity.admin_db.run(enqueue).await?;
    Ok((StatusCode::ACCEPTED, [(header::LOCATION, format!("/v1/jobs/{id}"))], Json(Ordered { id })).into_response())
}
