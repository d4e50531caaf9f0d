//! The example app, in a real browser.

mod demo;
mod screen;
mod snippets;

use axum::{
    Router,
    body::Body,
    extract::State,
    http::{HeaderMap, Uri},
    routing::get,
};
use tokio_util::task::AbortOnDropHandle;

use crate::support::*;

/// Returns the site's address.
async fn serve(routes: Router) -> (String, AbortOnDropHandle<()>) {
    let site = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", site.local_addr().unwrap());
    (address, AbortOnDropHandle::new(tokio::spawn(async { axum::serve(site, routes).await.unwrap() })))
}

/// Passes reads of the API on, as an app's own site would.
fn through_to(app: &Api) -> Router {
    let pass_on = async |State(base): State<String>, uri: Uri, headers: HeaderMap| {
        let request = Api::new(&base).anonymous().request("GET", &uri.to_string());
        let mut reply = request.header("authorization", &headers["authorization"]).send().await.unwrap();
        let status = reply.status();
        let chunks = async_stream::stream! {
            while let Some(chunk) = reply.chunk().await.transpose() {
                yield chunk;
            }
        };
        (status, Body::from_stream(chunks))
    };
    Router::new().route("/v1/{*rest}", get(pass_on)).with_state(app.base.clone())
}
