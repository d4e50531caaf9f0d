//! Gives each request an id, a timing and a log line.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{MatchedPath, Request, State},
    http::{HeaderName, HeaderValue},
    middleware::Next,
    response::Response,
};

use super::problem::Cause;
use crate::metrics::{Metrics, RequestLabels};

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const MAX_ID_BYTES: usize = 128;

pub async fn observe(State(metrics): State<Arc<Metrics>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let given = request.headers().get(REQUEST_ID).filter(|id| id.len() <= MAX_ID_BYTES && id.to_str().is_ok());
    let id = given.cloned().unwrap_or_else(|| HeaderValue::from(fastrand::u64(..)));
    // Only the route's pattern is recorded: paths hold user ids, and queries may hold a token.
    let (method, route) = (request.method().clone(), request.extensions().get::<MatchedPath>().cloned());

    let mut response = next.run(request).await;

    let route = route.as_ref().map_or("unknown", MatchedPath::as_str);
    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    metrics.request_seconds.get_or_create(&RequestLabels { route: route.to_owned(), status }).observe(seconds);
    let (request_id, method) = (id.to_str().unwrap_or_default(), method.as_str());
    match response.extensions().get() {
        Some(Cause(error)) => tracing::warn!(request_id, method, route, status, seconds, error, "request failed"),
        None => tracing::debug!(request_id, method, route, status, seconds, "request answered"),
    }
    response.headers_mut().insert(REQUEST_ID, id);
    response
}
