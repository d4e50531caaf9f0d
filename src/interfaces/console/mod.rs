//! The operator's console: pages rendered on the server, with every asset in the binary.

mod boards;
mod chart;
mod form;
mod page;
mod rebuilds;
mod session;
mod users;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderValue, header},
    middleware::map_response,
    response::{Redirect, Response},
    routing::{get, post},
};

pub use self::session::sign_in_link;
use crate::interfaces::http::App;

const FORM_BYTES: usize = 64 << 10;

pub fn router() -> Router<App> {
    let asset = |content_type: &'static str, text: &'static str| {
        get(async move || ([(header::CONTENT_TYPE, content_type)], text))
    };
    Router::new()
        .route("/console", get(boards::overview))
        .route("/console/", get(async || Redirect::permanent("/console")))
        .route("/console/sign-in", get(session::sign_in_page).post(session::sign_in))
        .route("/console/sign-out", post(session::sign_out))
        .route("/console/boards/{board}", get(boards::board))
        .route("/console/boards/{board}/user", get(users::user).post(users::set_hidden))
        .route("/console/boards/{board}/rebuild", get(rebuilds::form).post(rebuilds::submit))
        .route("/console/jobs/{id}", get(rebuilds::job))
        .route("/console/console.css", asset("text/css; charset=utf-8", include_str!("assets/console.css")))
        .route("/console/console.js", asset("text/javascript; charset=utf-8", include_str!("assets/console.js")))
        .route("/console/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .layer(DefaultBodyLimit::max(FORM_BYTES))
        .layer(map_response(lock_down))
}

/// Even markup that slipped past escaping could then run no script and load nothing.
async fn lock_down(mut response: Response) -> Response {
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
