//! The HTTP API.

mod accept;
mod access;
mod body;
mod download;
mod extract;
mod gzip;
mod listener;
mod observe;
mod openapi;
mod outgoing;
mod problem;
mod routes;
mod socket;

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use axum::{
    Router,
    http::{HeaderValue, Method, Uri, header},
    middleware,
};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tower_http::cors::{AllowOrigin, CorsLayer};

pub use self::{body::in_time, listener::serve, problem::status_of};
use crate::{
    engine::Engine,
    error::Error,
    interfaces::auth::{Credentials, Throttle},
    rules::text::excerpt,
};

/// What every handler can reach.
pub struct AppState {
    pub engine: Arc<Engine>,
    pub credentials: Credentials,
    pub throttle: Throttle,
    pub stopping: CancellationToken,
    pub capacity: Capacity,
    pub has_webhook_url: bool,
}

pub type App = Arc<AppState>;

/// What long or large requests take a share of.
pub struct Capacity {
    exports: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    body_bytes: Semaphore,
    outgoing: outgoing::Budget,
}

impl Capacity {
    pub fn new(max_streams: u32) -> Self {
        Self {
            exports: Arc::new(Semaphore::new(Engine::EXPORTS_AT_ONCE)),
            streams: Arc::new(Semaphore::new(max_streams as usize)),
            body_bytes: Semaphore::new(body::ALL_BODIES_BYTES),
            outgoing: outgoing::Budget::new(),
        }
    }
}

/// The API with `pages` beside it. Only the API is open to other origins.
pub fn router(app: App, pages: Router<App>, cors_origins: &[&str]) -> anyhow::Result<Router> {
    let (mut api, document) = routes::all().split_for_parts();
    api = api.method_not_allowed_fallback(async || Error::MethodNotAllowed);
    api = api.layer(middleware::from_fn(gzip::large_pages));
    if !cors_origins.is_empty() {
        api = api.layer(cors(cors_origins)?);
    }
    Ok(api
        .merge(openapi::viewer(document))
        .merge(pages)
        .method_not_allowed_fallback(async || Error::MethodNotAllowed)
        .fallback(async |uri: Uri| Error::NotFound(format!("there is no route {}; see /docs", excerpt(uri.path()))))
        .layer(middleware::from_fn_with_state(app.engine.metrics.clone(), observe::observe))
        .with_state(app))
}

fn cors(origins: &[&str]) -> anyhow::Result<CorsLayer> {
    let parse = |origin: &&str| {
        let origin = origin.trim_end_matches('/');
        let is_origin = origin.split_once("://").is_some_and(|(_, host)| !host.contains(['/', '*']));
        let value = HeaderValue::from_str(origin).ok().filter(|_| is_origin);
        value.with_context(|| {
            format!("WEEKBOARD_CORS_ORIGINS: {origin:?} is not an origin like https://app.example.com")
        })
    };
    let allowed = match origins {
        ["*"] => AllowOrigin::any(),
        _ => AllowOrigin::list(origins.iter().map(parse).collect::<anyhow::Result<Vec<_>>>()?),
    };
    Ok(CorsLayer::new()
        .allow_origin(allowed)
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        .allow_headers([
            header::AUTHORIZATION,
            header::CONTENT_TYPE,
            header::CONTENT_ENCODING,
            header::IF_NONE_MATCH,
            observe::REQUEST_ID,
        ])
        .expose_headers([header::ETAG, header::RETRY_AFTER, observe::REQUEST_ID])
        .max_age(Duration::from_secs(7_200)))
}
