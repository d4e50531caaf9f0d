use axum::{extract::State, http::StatusCode};

use crate::{
    engine::Actor,
    error::Result,
    interfaces::http::{
        App,
        access::AdminKey,
        body::NoBody,
        extract::{Nothing, Path, Query},
    },
};

/// Send a webhook again
///
/// Under the same `webhook-id`, whether it was delivered or given up. Needs the admin key.
#[utoipa::path(
    post, path = "/v1/webhooks/{id}/retries", tag = "operations", params(("id" = String, Path, description = "Its `webhook-id`.")),
    responses((status = 202, description = "Queued.")),
)]
pub async fn resend_webhook(
    _: AdminKey,
    State(app): State<App>,
    Path(id): Path<String>,
    _: Query<Nothing>,
    _: NoBody,
) -> Result<StatusCode> {
    app.engine.resend_webhook(Actor::Admin, &id).await.map(|()| StatusCode::ACCEPTED)
}
