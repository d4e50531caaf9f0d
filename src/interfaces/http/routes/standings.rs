use std::num::NonZeroU32;

use axum::{
    extract::State,
    http::{HeaderMap, Version, header},
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    engine::{Standing, StandingsFilter, StandingsRequest},
    error::{Error, Result},
    interfaces::{
        export::{self, Format},
        http::{
            App, accept,
            access::ServerKey,
            download,
            extract::{Path, Query},
            gzip,
        },
    },
    rules::league::Outcome,
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct StandingsQuery {
    /// `current` (the default), `previous` or a label.
    #[param(min_length = 1)]
    period: Option<String>,
    /// Only ranks up to this one, ties included: 3 gives the prize list.
    #[param(value_type = Option<u32>, minimum = 1, format = "uint32")]
    max_rank: Option<NonZeroU32>,
    /// Only users with at least these points.
    min_points: Option<f64>,
    /// Only the league with this name.
    #[param(min_length = 1)]
    league: Option<String>,
    /// Only users with this outcome, as things stand.
    outcome: Option<Outcome>,
    /// Only this segment.
    #[param(min_length = 1)]
    segment: Option<String>,
    /// Adds each group's `promote_points` and `stay_points` to its rows.
    lines: Option<bool>,
    /// Answers 409 unless the period is final.
    #[serde(rename = "final")]
    must_be_final: Option<bool>,
    /// Default: CSV if `Accept` names `text/csv`, else NDJSON.
    #[param(inline)]
    format: Option<Format>,
}

/// All groups of a period
///
/// Streamed from one snapshot, in order of group and rank. Generated clients get typed rows from `standings.json`. Needs the server key.
#[utoipa::path(
    get, path = "/v1/boards/{board}/standings", tag = "rankings",
    params(("board" = String, Path, example = "weekly"), StandingsQuery),
    responses((status = 200, description = "One line a user.", content((String = "application/x-ndjson"), (String = "text/csv")))),
)]
pub async fn get_standings(
    _: ServerKey,
    State(app): State<App>,
    Path(board): Path<String>,
    Query(query): Query<StandingsQuery>,
    version: Version,
    headers: HeaderMap,
) -> Result<Response> {
    let StandingsQuery { period, max_rank, min_points, league, outcome, segment, lines, must_be_final, format } = query;
    let filter = StandingsFilter { max_rank, min_points, league, outcome, segment };
    let request =
        StandingsRequest { filter, has_lines: lines == Some(true), must_be_final: must_be_final == Some(true) };
    let rows = app.engine.standings(board, period.as_deref().unwrap_or("current"), request).await?;
    let format = format.unwrap_or(if accept::prefers_csv(&headers) { Format::Csv } else { Format::Ndjson });
    let permit = app.capacity.exports.clone().try_acquire_owned();
    let permit = permit.map_err(|_| Error::Overloaded("too many exports are under way"))?;

    let (chunks, compressed) = (export::encode(rows, format), accept::takes_gzip(&headers));
    let chunks = if compressed { gzip::stream(chunks).boxed() } else { chunks.boxed() };
    let content_type = match format {
        Format::Csv => "text/csv; charset=utf-8",
        Format::Json => "application/json",
        Format::Ndjson => "application/x-ndjson",
    };
    let head = [(header::CONTENT_TYPE, content_type), (header::VARY, "accept, accept-encoding")];
    let encoding = compressed.then_some([(header::CONTENT_ENCODING, "gzip")]);
    Ok((head, encoding, download::respond(chunks, version, permit).await?).into_response())
}

/// All groups of a period, as one array
///
/// The same rows as `standings`, whatever `format` says. With `final`, `max_rank` and `min_points` it is the prize list. Needs the server key.
#[utoipa::path(
    get, path = "/v1/boards/{board}/standings.json", tag = "rankings",
    params(("board" = String, Path, example = "weekly"), StandingsQuery),
    responses((status = 200, description = "In order of group and rank.", body = Vec<Standing>)),
)]
pub async fn list_standings(
    key: ServerKey,
    app: State<App>,
    board: Path<String>,
    Query(query): Query<StandingsQuery>,
    version: Version,
    headers: HeaderMap,
) -> Result<Response> {
    get_standings(key, app, board, Query(StandingsQuery { format: Some(Format::Json), ..query }), version, headers)
        .await
}
