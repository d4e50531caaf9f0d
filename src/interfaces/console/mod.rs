//! The operator's console: pages rendered on the server, with every asset in the binary.

mod audit;
mod boards;
mod chart;
mod groups;
mod guard;
mod jobs;
mod page;
mod rebuilds;
mod role;
mod search;
mod session;
mod users;
mod webhooks;
mod winners;
mod words;

use askama::Template;
use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderValue, header},
    middleware::{from_fn, from_fn_with_state, map_response},
    response::{Redirect, Response},
    routing::{MethodRouter, get, post},
};

pub use self::session::sign_in_link;
use crate::interfaces::http::App;

#[derive(Template)]
#[template(path = "welcome.html")]
struct Welcome;

/// Each guard covers the routes above it.
pub fn router(app: &App) -> Router<App> {
    Router::new()
        .route("/console/boards/{board}/rebuild", get(rebuilds::form).post(rebuilds::submit))
        .route("/console/jobs/{id}", post(jobs::cancel))
        .route("/console/webhooks", post(webhooks::resend))
        .route_layer(from_fn(guard::admin_only))
        .route("/console", get(boards::overview))
        .route("/console/boards/{board}", get(boards::board))
        .route("/console/boards/{board}/groups", get(groups::list))
        .route("/console/boards/{board}/groups/{id}", get(groups::group))
        .route("/console/boards/{board}/winners", get(winners::list))
        .route("/console/boards/{board}/winners.xlsx", get(winners::download))
        .route("/console/boards/{board}/search", get(search::search))
        .route("/console/boards/{board}/user", get(users::user).post(users::act))
        .route("/console/jobs/{id}", get(jobs::job))
        .route("/console/webhooks", get(webhooks::list))
        .route("/console/audit", get(audit::list))
        .route("/console/{*rest}", get(page::not_found))
        .route_layer(from_fn_with_state(app.clone(), guard::signed_in))
        .route("/", get(async || page::render(&Welcome)))
        .route("/console/", get(async || Redirect::permanent("/console")))
        .route("/console/sign-in", get(session::sign_in_page).post(session::sign_in))
        .route("/console/sign-out", post(session::sign_out))
        .route("/console/console.css", asset("text/css; charset=utf-8", include_str!("assets/console.css")))
        .route("/console/console.js", asset("text/javascript; charset=utf-8", include_str!("assets/console.js")))
        .route("/console/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .layer(DefaultBodyLimit::max(guard::FORM_BYTES))
        .layer(from_fn(guard::forms_and_failures))
        .layer(map_response(lock_down))
}

pub fn asset(content_type: &'static str, text: &'static str) -> MethodRouter<App> {
    get(async move || ([(header::CONTENT_TYPE, content_type)], text))
}

/// Even markup that slipped past escaping could then run no script and load nothing.
pub async fn lock_down(mut response: Response) -> Response {
    let headers = [
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
        ),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
