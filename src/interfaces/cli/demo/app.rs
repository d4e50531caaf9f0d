//! Serves the example app, and stands in for the backend that a real app has.

use std::sync::{Arc, OnceLock};

use axum::{
    Json, Router,
    extract::State,
    middleware::map_response,
    routing::{get, post},
};
use chrono::TimeDelta;
use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::{LEAGUE_BOARD, PLAYERS};
use crate::{
    engine::{Actor, Advance, ClockStatus},
    error::{Error, Result},
    interfaces::{
        auth::Caller,
        console::{asset, lock_down},
        http::App,
    },
    rules::{event::Event, text::check_id},
};

pub const PATH: &str = "/play/";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! files {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../../examples/league/", $name)))),*]
    };
}

/// Every visitor is logged in as `player`, who is chosen once the history is there.
pub fn router(player: Arc<OnceLock<String>>) -> Router<App> {
    let [(_, page), (_, styles)] = files!["index.html", "app.css"];
    let scripts = files![
        "api.js",
        "app.js",
        "demo.js",
        "lessons.js",
        "live.js",
        "page.js",
        "players.js",
        "result.js",
        "words.js"
    ];
    let with_script = |router: Router<App>, (name, text)| router.route(&format!("{PATH}{name}"), asset(SCRIPT, text));
    scripts
        .into_iter()
        .fold(Router::new(), with_script)
        .route(PATH, asset("text/html; charset=utf-8", page))
        .route("/play/app.css", asset("text/css; charset=utf-8", styles))
        .route("/play/icon.svg", asset("image/svg+xml", include_str!("../../console/assets/icon.svg")))
        .route("/play/token", get(async move |State(app): State<App>| token(&app, player.get())))
        .route("/play/lessons", post(finish_lessons))
        .route("/play/end-week", post(end_week))
        .layer(map_response(lock_down))
}

fn token(app: &App, player: Option<&String>) -> Result<Json<Value>> {
    let token = player.and_then(|player| app.credentials.tokens.sign(player, TimeDelta::hours(1)).ok());
    let token = token.ok_or(Error::Overloaded("the demo is still making up its players"))?;
    Ok(Json(json!({"token": token, "now": app.engine.clock.now()})))
}

#[derive(Deserialize)]
struct Lessons {
    ids: Vec<String>,
}

/// A real backend would post these to `/v1/events?return=standings` with its server key.
async fn finish_lessons(
    caller: Caller,
    State(app): State<App>,
    Json(Lessons { ids }): Json<Lessons>,
) -> Result<Json<Value>> {
    let (user_id, now) = (caller.acting_as(None)?, app.engine.clock.now());
    let lesson = |event_id: String| {
        check_id(&event_id).map_err(|cause| Error::parameter("ids", cause))?;
        // A lesson that is sent again must be the same event: under another kind, it would count again.
        let made_up = super::lesson(&mut Rng::with_seed(xxh3_64(event_id.as_bytes())), now);
        Ok(Event { user_id: user_id.clone(), event_id, ..made_up })
    };
    let lessons = ids.into_iter().map(lesson).collect::<Result<Vec<_>>>()?;
    let xp: i64 = lessons.iter().map(|lesson| lesson.amount).sum();
    let receipt = app.engine.submit_for_standings(Arc::new(lessons)).await?;
    Ok(Json(json!({"xp": xp, "standings": receipt.standings})))
}

/// Moves the test clock to the close of the leagues' week. Some rivals are up early on that Monday.
async fn end_week(caller: Caller, State(app): State<App>) -> Result<Json<ClockStatus>> {
    let (engine, visitor) = (&app.engine, caller.acting_as(None)?);
    let board = engine.board(LEAGUE_BOARD).await?;
    let week = board.status(board.period("current", engine.clock.now())?);
    let close = week.closes_at.ok_or_else(|| Error::Conflict(format!("{LEAGUE_BOARD} is no longer set to close")))?;
    let clock = engine.advance_test_clock(Actor::Server, Advance::To(close)).await?;
    engine.settle().await?;
    let mut rng = Rng::new();
    let early = (0..PLAYERS).map(|_| super::lesson(&mut rng, clock.now)).filter(|lesson| lesson.user_id != visitor);
    engine.submit(Arc::new(early.collect())).await.map(|_| Json(clock))
}
