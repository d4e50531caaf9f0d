use axum::{Json, extract::State};
use serde::Deserialize;
use utoipa::IntoParams;

use super::rankings::checked_limit;
use crate::{
    engine::NotificationPage,
    error::Result,
    interfaces::http::{
        App,
        access::ServerKey,
        extract::{Path, Query},
    },
    rules::ranking::Paging,
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct NotificationsQuery {
    /// The `next` of the page before. Without it, the feed starts at its oldest item.
    #[param(min_length = 1)]
    after: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 1000)]
    limit: Option<u32>,
}

/// Who was overtaken
///
/// The feed that the board's `notify_every` keeps, oldest first. Items are kept for three days. Needs the server key.
#[utoipa::path(
    get, path = "/v1/boards/{board}/notifications", tag = "rankings",
    params(("board" = String, Path, example = "weekly"), NotificationsQuery),
    responses((status = 200, description = "One page.", body = NotificationPage)),
)]
pub async fn get_notifications(
    _: ServerKey,
    State(app): State<App>,
    Path(board): Path<String>,
    Query(query): Query<NotificationsQuery>,
) -> Result<Json<NotificationPage>> {
    let limit = checked_limit(query.limit.or(Some(Paging::MAX_LIMIT as u32)))?;
    app.engine.notifications(&board, query.after.as_deref(), limit).await.map(Json)
}
