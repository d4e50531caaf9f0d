use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use crate::{
    engine::{self, Actor, Effects},
    error::{Error, Result},
    interfaces::http::{
        App,
        access::AdminKey,
        body::JsonBody,
        extract::{Nothing, Path, Query},
    },
    rules::{Fault, board::BoardSettings, closing::PeriodStatus, json::decode},
};

#[derive(Serialize, ToSchema)]
pub struct Board {
    name: String,
    #[serde(flatten)]
    #[schema(value_type = Object)]
    settings: BoardSettings,
}

impl From<engine::Board> for Board {
    fn from(board: engine::Board) -> Self {
        Self { name: board.name, settings: board.settings }
    }
}

#[derive(Serialize, ToSchema)]
pub struct SavedBoard {
    #[serde(flatten)]
    board: Board,
    /// The first period that will open with these settings; null if none will.
    #[schema(required)]
    effective_from: Option<PeriodStatus>,
    effects: Effects,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Trial {
    /// Say what would happen, and change nothing.
    #[serde(default)]
    #[param(required = false)]
    pub dry_run: bool,
}

#[derive(Serialize, ToSchema)]
pub struct BoardList {
    boards: Vec<Board>,
}

/// List the boards
///
/// Each has its `name` and every field of `BoardSettings`. Needs the admin key.
#[utoipa::path(get, path = "/v1/boards", tag = "boards", responses((status = 200, description = "By name.", body = BoardList)))]
pub async fn list_boards(_: AdminKey, State(app): State<App>, _: Query<Nothing>) -> Result<Json<BoardList>> {
    let boards = app.engine.boards().await?;
    Ok(Json(BoardList { boards: boards.into_iter().map(Board::from).collect() }))
}

/// Read a board
///
/// Its `name` and every field of `BoardSettings`. Needs the admin key.
#[utoipa::path(
    get, path = "/v1/boards/{board}", tag = "boards", params(("board" = String, Path, example = "weekly")),
    responses((status = 200, description = "The board.", body = Board)),
)]
pub async fn get_board(
    _: AdminKey,
    State(app): State<App>,
    Path(name): Path<String>,
    _: Query<Nothing>,
) -> Result<Json<Board>> {
    Ok(Json(app.engine.board(&name).await?.into()))
}

/// Create or replace a board
///
/// Periods that have opened keep their rules. Needs the admin key.
#[utoipa::path(
    put, path = "/v1/boards/{board}", tag = "boards", params(("board" = String, Path, example = "daily"), Trial),
    request_body(content = BoardSettings, example = json!({"window": "day", "timezone": "Asia/Seoul", "carry_over": 0.1})),
    responses((status = 200, description = "Replaced.", body = SavedBoard), (status = 201, description = "Created.", body = SavedBoard)),
)]
pub async fn put_board(
    _: AdminKey,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(Trial { dry_run }): Query<Trial>,
    JsonBody(body): JsonBody,
) -> Result<(StatusCode, Json<SavedBoard>)> {
    let settings = decode(without_echo(body, &name)?)?;
    save(&app, &name, dry_run, |_| Ok(settings)).await
}

/// Change a board
///
/// A JSON merge patch (RFC 7396). Null unsets a field that can be null, and resets any other
/// to its default. Needs the admin key.
#[utoipa::path(
    patch, path = "/v1/boards/{board}", tag = "boards", params(("board" = String, Path, example = "weekly"), Trial),
    request_body(content = BoardSettings, content_type = "application/merge-patch+json", example = json!({"group_size": 20})),
    responses((status = 200, description = "Changed.", body = SavedBoard)),
)]
pub async fn patch_board(
    _: AdminKey,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(Trial { dry_run }): Query<Trial>,
    JsonBody(body): JsonBody,
) -> Result<(StatusCode, Json<SavedBoard>)> {
    let patch = without_echo(body, &name)?;
    let merge = |old: Option<&BoardSettings>| {
        let mut merged = json!(old.ok_or_else(|| Error::no_board(&name))?);
        // Merging would drop an unknown field that is set to null without a word.
        if let Some(unknown) =
            patch.as_object().into_iter().flat_map(|patch| patch.keys()).find(|key| merged.get(key).is_none())
        {
            return Err(Fault::new(unknown, "is not a setting of a board").into());
        }
        json_patch::merge(&mut merged, &patch);
        // The one nullable setting whose default is not null.
        merged.as_object_mut().map(|merged| merged.entry("group_size").or_insert(Value::Null));
        Ok(decode(merged)?)
    };
    save(&app, &name, dry_run, merge).await
}

/// Delete a board
///
/// Its scores go; the ledger stays. Needs the admin key.
#[utoipa::path(
    delete, path = "/v1/boards/{board}", tag = "boards", params(("board" = String, Path, example = "daily"), Trial),
    responses((status = 204, description = "Deleted."), (status = 200, description = "With `dry_run`: what would be lost.", body = Effects)),
)]
pub async fn delete_board(
    _: AdminKey,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(Trial { dry_run }): Query<Trial>,
) -> Result<Response> {
    let effects = app.engine.delete_board(Actor::Admin, &name, dry_run).await?;
    Ok(if dry_run { Json(effects).into_response() } else { StatusCode::NO_CONTENT.into_response() })
}

/// Drops the fields that responses add, so that a board can be read, edited and sent back.
fn without_echo(mut body: Value, name: &str) -> Result<Value> {
    if let Some(fields) = body.as_object_mut() {
        fields.remove("effective_from");
        fields.remove("effects");
        if fields.remove("name").is_some_and(|given| given != name) {
            return Err(Fault::new("name", "differs from the name in the path; a board cannot be renamed").into());
        }
    }
    Ok(body)
}

async fn save(
    app: &App,
    name: &str,
    dry_run: bool,
    edit: impl FnOnce(Option<&BoardSettings>) -> Result<BoardSettings>,
) -> Result<(StatusCode, Json<SavedBoard>)> {
    let engine::SavedBoard { board, previous, effective_from, effects } =
        app.engine.save_board(Actor::Admin, name, dry_run, edit).await?;
    let status = if previous.is_some() || dry_run { StatusCode::OK } else { StatusCode::CREATED };
    Ok((status, Json(SavedBoard { board: board.into(), effective_from, effects })))
}
