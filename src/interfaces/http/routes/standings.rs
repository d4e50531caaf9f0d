use std::{io, num::NonZeroU32, time::Duration};

use axum::{
    body::Body,
    extract::State,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, TryStreamExt};
use serde::Deserialize;
use tokio::sync::mpsc;
use utoipa::IntoParams;

use crate::{
    engine::Standing,
    error::{Error, Result, within},
    interfaces::{
        export::{self, Format},
        http::{
            App,
            access::ServerKey,
            extract::{Path, Query},
        },
    },
};

/// How long either PostgreSQL or the client may stall an export.
const STALL_LIMIT: Duration = Duration::from_secs(60);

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
    /// Default: CSV if `Accept` names `text/csv`, else NDJSON.
    #[param(inline)]
    format: Option<Format>,
}

/// All groups of a period
///
/// Streamed from one snapshot, in order of group and rank. Needs the server key.
#[utoipa::path(
    get, path = "/v1/boards/{board}/standings", tag = "rankings",
    params(("board" = String, Path, example = "weekly"), StandingsQuery),
    responses((status = 200, description = "One line a user.", content((Standing = "application/x-ndjson"), (String = "text/csv")))),
)]
pub async fn get_standings(
    _: ServerKey,
    State(app): State<App>,
    Path(board): Path<String>,
    Query(query): Query<StandingsQuery>,
    headers: HeaderMap,
) -> Result<Response> {
    let rows = app.engine.standings(board, query.period.as_deref().unwrap_or("current"), query.max_rank).await?;
    let accepts_csv = headers
        .get(header::ACCEPT)
        .and_then(|types| types.to_str().ok())
        .is_some_and(|types| types.contains("text/csv"));
    let format = query.format.unwrap_or(if accepts_csv { Format::Csv } else { Format::Ndjson });
    let seat = app
        .capacity
        .exports
        .clone()
        .try_acquire_owned()
        .map_err(|_| Error::Overloaded("too many exports are under way"))?;

    let mut chunks = export::encode(rows, format).boxed();
    let first = within(STALL_LIMIT, chunks.try_next()).await?.unwrap_or_default();

    // A task of its own gives the connection back even if the client stops reading.
    let (sender, mut receiver) = mpsc::channel(1);
    let pump = tokio::spawn(async move {
        let (_seat, mut next) = (seat, Some(first));
        while let Some(chunk) = next {
            sender.send_timeout(chunk, STALL_LIMIT).await.map_err(io::Error::other)?;
            next = within(STALL_LIMIT, chunks.try_next()).await.map_err(io::Error::other)?;
        }
        io::Result::Ok(())
    });
    let body = async_stream::stream! {
        while let Some(chunk) = receiver.recv().await {
            yield Ok(chunk);
        }
        // An error breaks the connection, so that half a prize list cannot pass for a whole one.
        if let Err(error) = pump.await.unwrap_or_else(|panic| Err(panic.into())) {
            yield Err(error);
        }
    };
    let content_type = if format == Format::Csv { "text/csv; charset=utf-8" } else { "application/x-ndjson" };
    Ok(([(header::CONTENT_TYPE, content_type)], Body::from_stream(body)).into_response())
}
