//! The example app that `demo` serves, in a real browser.

use std::{
    convert::Infallible,
    future::pending,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use axum::{Router, body::Body, extract::State, http::header::CONTENT_TYPE, response::Html, routing::get};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use crate::support::*;

const LIVE: &str = include_str!("../../examples/league/live.js");

#[tokio::test]
async fn a_player_sees_their_league_and_whom_a_lesson_passes() {
    let folder = open_folder();
    let demo = Served::start_until(weekboard().env("WEEKBOARD_DATA_DIR", folder.path()).arg("demo"), "console:");
    let key = std::fs::read_to_string(folder.path().join("demo/server.key")).unwrap();
    let (backend, browser) = (demo.api.with(key.trim()), Browser::start().await);
    let token = demo.api.anonymous().get("/play/token").await.ok();
    let player = demo.api.with(token["token"].as_str().unwrap());
    let ranking = async || player.get("/v1/boards/league/ranking").await.ok();
    browser.act_as_a_phone().await;
    browser.open(&format!("{}/play/", demo.api.base)).await;
    browser.sees("#countdown", " left").await;
    browser.sees("#last-week", "promoted").await;

    // So far ahead that the demo's own lessons change nothing, whatever the day of the week.
    let me = ranking().await["me"]["user_id"].as_str().unwrap().to_owned();
    let league = ranking().await["league"]["name"].clone();
    browser.sees("h1", &format!("{} League", &league.as_str().unwrap()[1..])).await;
    let newcomers = Vec::from_iter((0..30).map(|number| format!("new-{number}")));
    let placements = newcomers.iter().map(|user| json!({"user_id": user, "league": league}));
    backend.send([xp(&me, 1_000_000)]).await;
    backend.call("POST", "/v1/boards/league/placements", json!(Vec::from_iter(placements))).await.ok();
    backend.send(newcomers.iter().map(|user| xp(user, 1))).await;
    browser.until("document.querySelectorAll('#players .name').length == 30").await;
    browser.sees("#players", "PROMOTION ZONE").await;
    browser.sees("#players", "DEMOTION ZONE").await;

    let rival = ranking().await["entries"][1]["user_id"].as_str().unwrap().to_owned();
    let name = "<img class=injected src=x>";
    backend.call("PUT", &format!("/v1/users/{rival}/profile"), json!({"name": name})).await.ok();
    backend.send([xp(&rival, 2_000_000)]).await;
    browser.sees("#players li", name).await;
    // The demo's lessons may come between, so the rival is put a point ahead until one of ours is the one that passes.
    eventually("a lesson passes the rival", async || {
        let standing = ranking().await;
        let points = |user: &str| {
            let entries = standing["entries"].as_array().unwrap();
            entries.iter().find(|entry| entry["user_id"] == user).unwrap()["points"].as_i64().unwrap()
        };
        backend.send([xp(&rival, points(&me) - points(&rival) + 1)]).await;
        browser.click("#lesson").await;
        browser.until("!document.querySelector('#lesson').disabled").await;
        let news = browser.evaluate("document.querySelector('#news').innerText").await;
        news.as_str().unwrap().ends_with(&format!("XP! You passed {name}."))
    })
    .await;
    assert_eq!(browser.count(".injected").await, 0);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth").await, 390);
    assert_eq!(demo.api.anonymous().call("POST", "/play/lessons", "").await.status, 401);
    drop(demo);
    until_postgres_has_stopped(&folder.path().join("demo")).await;
}

#[tokio::test]
async fn only_the_demo_hands_out_tokens_and_lessons() {
    let (_world, app) = World::start().await;
    assert_eq!(app.get("/play/token").await.status, 404);
    assert_eq!(app.call("POST", "/play/lessons", "").await.status, 404);
}

#[tokio::test]
async fn polling_and_streaming_recover_from_a_silent_stall() {
    let next = |calls: &AtomicU32| calls.fetch_add(1, Ordering::Relaxed) + 1;
    let hangs_at_first = get(async move |State(calls): State<Arc<AtomicU32>>| match next(&calls) {
        1 => pending().await,
        _ => r#""polled""#,
    });
    let falls_silent = get(async move |State(calls): State<Arc<AtomicU32>>| {
        let halves = ["event: ranking\nda".to_owned(), format!("ta: \"stream {}\"\n\n", next(&calls))];
        Body::from_stream(stream::iter(halves).chain(stream::pending()).map(Ok::<_, Infallible>))
    });
    let page = r#"<script type="module">
        import { poll, stream } from "/live.js";
        const show = (text) => document.body.append(text, " ");
        const options = { url: "/ranking", getToken: async () => "", show, signal: new AbortController().signal };
        poll(options, 1000);
        stream(options, 1000);
    </script><body>"#;
    let routes = Router::new()
        .route("/", get(Html(page)))
        .route("/live.js", get(([(CONTENT_TYPE, "text/javascript")], LIVE)))
        .route("/ranking", hangs_at_first.with_state(Arc::default()))
        .route("/ranking/stream", falls_silent.with_state(Arc::default()));
    let site = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, browser) = (format!("http://{}", site.local_addr().unwrap()), Browser::start().await);
    let _serving = AbortOnDropHandle::new(tokio::spawn(axum::serve(site, routes).into_future()));

    browser.open(&address).await;
    browser.sees("body", "polled").await;
    browser.until("/stream \\d+ .*stream \\d+ /.test(document.body.textContent)").await;
}

#[test]
fn the_docs_snippets_are_the_code_that_is_tested() {
    let snippets = include_str!("../../docs/streams.md").split("```js\n").skip(1);
    let snippets = Vec::from_iter(snippets.map(|rest| rest.split_once("```").unwrap().0));
    let code = String::from_iter(LIVE.split_inclusive('\n').filter(|line| !line.starts_with('/')));
    assert_eq!(snippets.join("\n").trim(), code.trim());
}
