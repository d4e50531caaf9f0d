use std::time::Duration;

use axum::{extract::State, http::header, response::IntoResponse};

use crate::{
    error::Result,
    http::{
        App,
        access::ServerKey,
        extract::{Nothing, Query},
    },
    store::{Db, insights},
};

/// Probes and scrapes must be answered before their own deadlines.
const PROBE_TIME_LIMIT: Duration = Duration::from_secs(2);

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "operations", security(()), responses((status = 200, description = "Alive.", body = String)))]
pub async fn get_health(_: Query<Nothing>) -> &'static str {
    "ok\n"
}

/// Whether the instance can reach its database
#[utoipa::path(get, path = "/readyz", tag = "operations", security(()), responses((status = 200, description = "Ready.", body = String)))]
pub async fn get_readiness(State(app): State<App>, _: Query<Nothing>) -> Result<&'static str> {
    if !app.rankings.is_following() {
        Db::within(PROBE_TIME_LIMIT, app.rankings.catch_up()).await?;
    }
    Ok("ok\n")
}

/// Metrics for Prometheus
///
/// Needs the server key.
#[utoipa::path(
    get, path = "/metrics", tag = "operations",
    responses((status = 200, description = "OpenMetrics text.", content_type = "application/openmetrics-text", body = String)),
)]
pub async fn get_metrics(_: ServerKey, State(app): State<App>, _: Query<Nothing>) -> impl IntoResponse {
    let metrics = &app.metrics;
    app.rankings.measure().await;
    metrics.queued_events.set(app.ingest.queued_events() as i64);
    // Without the database the other metrics matter all the more, so its own are just left out.
    let health = app.rankings.db().run(async |conn| insights::health(conn, app.clock.now()).await);
    let health = Db::within(PROBE_TIME_LIMIT, health).await.unwrap_or_default();
    metrics.carry_queue.set(health.carry_queue);
    metrics.mean_group_size.clear();
    metrics.target_group_size.clear();
    for (board, mean_size) in health.mean_group_sizes {
        let label = [("board", board.name)];
        metrics.mean_group_size.get_or_create(&label).set(mean_size);
        if let Some(target) = board.settings.target_size() {
            metrics.target_group_size.get_or_create(&label).set(target.get().into());
        }
    }
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], metrics.render())
}
