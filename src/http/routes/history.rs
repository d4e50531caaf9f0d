use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::rankings::checked_limit;
use crate::{
    auth::Caller,
    error::{Error, Result},
    http::{
        App,
        extract::{Path, Query},
    },
    read::Group,
    rules::{Number, period::Span, ranking::Entry},
    store::scores,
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

#[derive(Serialize, ToSchema)]
struct History<'a> {
    periods: Vec<PastPeriod<'a>>,
    /// The `before` of the next page, or null on the last.
    #[schema(required)]
    next: Option<&'a str>,
}

#[derive(Serialize, ToSchema)]
struct PastPeriod<'a> {
    period: &'a Span,
    group: Group,
    me: Entry<'a>,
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
    let board = app.rankings.board(&board).await?;
    let (calendar, now) = (board.settings.calendar(), app.clock.now());
    let asked = calendar.resolve(query.before.as_deref().unwrap_or("current"), now);
    let before = asked.map_err(|cause| Error::parameter("before", cause))?.label.min(calendar.at(now).label);

    let results = app
        .capacity
        .history_db
        .run(async |conn| scores::history(conn, &board, &user_id, &before, limit + 1).await)
        .await?;
    let periods = results.iter().take(limit).map(|result| PastPeriod {
        period: &result.span,
        group: Group {
            id: result.group_id as u32,
            total_groups: result.total_groups as u32,
            players: result.players as usize,
        },
        me: Entry {
            rank: result.rank.map(|rank| rank as usize),
            user_id: &user_id,
            points: Number(result.points),
            profile: None,
        },
    });
    let next = (results.len() > limit).then(|| results[limit - 1].span.label.as_str());
    Ok(Json(History { periods: periods.collect(), next }).into_response())
}
