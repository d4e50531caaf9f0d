//! Serves the example app, and stands in for the backend that a real app has.

use std::sync::{Arc, OnceLock};

use axum::{
    Json, Router,
    extract::State,
    middleware::map_response,
    routing::{get, post},
};
use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::{
    engine::Receipt,
    error::{Error, Result},
    interfaces::{
        auth::Caller,
        console::{asset, lock_down},
        http::App,
    },
    rules::event::Event,
};

pub const PATH: &str = "/play/";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! example {
    ($name:literal) => {
        include_str!(concat!("../../../../examples/league/", $name))
    };
}

/// Every visitor is logged in as `player`, who is chosen once the history is there.
pub fn router(player: Arc<OnceLock<String>>) -> Router<App> {
    Router::new()
        .route(PATH, asset("text/html; charset=utf-8", example!("index.html")))
        .route("/play/app.css", asset("text/css; charset=utf-8", example!("app.css")))
        .route("/play/icon.svg", asset("image/svg+xml", include_str!("../../console/assets/icon.svg")))
        .route("/play/app.js", asset(SCRIPT, example!("app.js")))
        .route("/play/live.js", asset(SCRIPT, example!("live.js")))
        .route("/play/token", get(async move |State(app): State<App>| token(&app, player.get())))
        .route("/play/lessons", post(finish_lesson))
        .layer(map_response(lock_down))
}

fn token(app: &App, player: Option<&String>) -> Result<Json<Value>> {
    let token = player.and_then(|player| app.credentials.tokens.sign(player, TimeDelta::hours(1)).ok());
    Ok(Json(json!({"token": token.ok_or(Error::Overloaded("the demo is still making up its players"))?})))
}

/// A real backend would post this to `/v1/events?return=standings` with its server key.
async fn finish_lesson(caller: Caller, State(app): State<App>) -> Result<Json<Receipt>> {
    let lesson =
        Event { user_id: caller.acting_as(None)?, ..super::lesson(&mut fastrand::Rng::new(), app.engine.clock.now()) };
    app.engine.submit_for_standings(Arc::new(vec![lesson])).await.map(Json)
}
