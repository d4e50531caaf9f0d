use axum::{extract::State, http::header, response::IntoResponse};

use crate::{
    error::Result,
    interfaces::http::{
        App,
        access::MetricsKey,
        extract::{Nothing, Query},
    },
};

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "operations", security(()), responses((status = 200, description = "Alive.", body = String)))]
pub async fn get_health(_: Query<Nothing>) -> &'static str {
    "ok\n"
}

/// Whether the instance can serve: it reaches its database, and understands it
#[utoipa::path(get, path = "/readyz", tag = "operations", security(()), responses((status = 200, description = "Ready.", body = String)))]
pub async fn get_readiness(State(app): State<App>, _: Query<Nothing>) -> Result<&'static str> {
    app.engine.check_ready().await.map(|()| "ok\n")
}

/// Metrics for Prometheus
///
/// Needs the metrics key or the server key.
#[utoipa::path(
    get, path = "/metrics", tag = "operations",
    responses((status = 200, description = "OpenMetrics text.", content_type = "application/openmetrics-text", body = String)),
)]
pub async fn get_metrics(_: MetricsKey, State(app): State<App>, _: Query<Nothing>) -> impl IntoResponse {
    (
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        app.engine.render_metrics().await,
    )
}
