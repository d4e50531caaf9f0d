//! The HTTP door.

mod access;
mod body;
mod extract;
mod listener;
mod observe;
mod openapi;
mod problem;
mod routes;

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use axum::{
    Router,
    http::{HeaderValue, Method, Uri, header},
    middleware,
};
use sqlx::postgres::PgConnectOptions;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tower_http::cors::{AllowOrigin, CorsLayer};

pub use self::{body::in_time, listener::serve, problem::status_of};
use crate::{
    auth::{Credentials, Throttle},
    clock::Clock,
    error::Error,
    ingest::Ingest,
    metrics::Metrics,
    read::{self, Rankings},
    rules::text::excerpt,
    store::Db,
};

const EXPORTS: usize = 3;
const HISTORY_CONNECTIONS: u32 = 3;
const ADMIN_CONNECTIONS: u32 = 3;
/// Long enough to wait for the step of a job that holds a lock.
const ADMIN_TIME_LIMIT: Duration = Duration::from_secs(30);

/// What every handler can reach.
pub struct Services {
    pub clock: Clock,
    pub credentials: Credentials,
    pub throttle: Throttle,
    pub ingest: Ingest,
    pub rankings: Arc<Rankings>,
    pub metrics: Arc<Metrics>,
    pub stopping: CancellationToken,
    pub capacity: Capacity,
}

pub type App = Arc<Services>;

/// What requests share. Each kind of slow work has its own, so that it cannot hold up rankings.
pub struct Capacity {
    /// For changing boards and users, and for ordering jobs.
    pub admin_db: Db,
    /// An erasure may wait long for a job, and they take turns anyway.
    pub erasure_db: Db,
    /// For users' histories, which are not cached.
    pub history_db: Db,
    /// For reading whole periods.
    pub bulk_db: Db,
    exports: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    body_bytes: Semaphore,
}

impl Capacity {
    pub fn new(database: &PgConnectOptions, max_streams: u32) -> Self {
        Self {
            admin_db: Db::new(database, ADMIN_CONNECTIONS, ADMIN_TIME_LIMIT),
            erasure_db: Db::new(database, 1, ADMIN_TIME_LIMIT),
            history_db: Db::new(database, HISTORY_CONNECTIONS, read::TIME_LIMIT),
            bulk_db: Db::new(database, EXPORTS as u32 + 1, ADMIN_TIME_LIMIT * 4),
            exports: Arc::new(Semaphore::new(EXPORTS)),
            streams: Arc::new(Semaphore::new(max_streams as usize)),
            body_bytes: Semaphore::new(body::ALL_BODIES_BYTES),
        }
    }
}

/// The API with `pages` beside it. Only the API is open to other origins.
pub fn router(app: App, pages: Router<App>, cors_origins: &[&str]) -> anyhow::Result<Router> {
    let (mut api, document) = routes::all().split_for_parts();
    api = api.method_not_allowed_fallback(async || Error::MethodNotAllowed);
    if !cors_origins.is_empty() {
        api = api.layer(cors(cors_origins)?);
    }
    Ok(api
        .merge(openapi::viewer(document))
        .merge(pages)
        .method_not_allowed_fallback(async || Error::MethodNotAllowed)
        .fallback(async |uri: Uri| Error::NotFound(format!("there is no route {}; see /docs", excerpt(uri.path()))))
        .layer(middleware::from_fn_with_state(app.metrics.clone(), observe::observe))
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
        .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE, header::IF_NONE_MATCH, observe::REQUEST_ID])
        .expose_headers([header::ETAG, header::RETRY_AFTER, observe::REQUEST_ID])
        .max_age(Duration::from_secs(7_200)))
}
