//! The screen as `demo` serves it.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_visitor_plays_ends_the_week_and_is_promoted() {
    let folder = open_folder();
    let demo = Served::start_until(weekboard().env("WEEKBOARD_DATA_DIR", folder.path()).arg("demo"), "console:");
    let (token, browser) = (demo.api.anonymous().get("/play/token").await.ok(), Browser::start().await);
    let player = demo.api.with(token["token"].as_str().unwrap());
    let ranking = async || player.get("/v1/boards/league/ranking").await.ok();
    let first = ranking().await;
    assert_eq!(first["me"]["outcome"], "promoted");

    // So many that the demo's own lessons change nothing. Each counts once, however often it is sent.
    let lessons = json!({"ids": Vec::from_iter((0..100).map(|id| id.to_string()))}).to_string();
    let send = async || {
        let request = player.request("POST", "/play/lessons").header("content-type", "application/json");
        Reply::to(request.body(lessons.clone())).await.ok()["xp"].as_i64().unwrap()
    };
    let earned = send().await;
    assert_eq!(send().await, earned);
    assert_eq!(ranking().await["me"]["points"], first["me"]["points"].as_i64().unwrap() + earned);

    browser.open(&format!("{}/play/", demo.api.base)).await;
    browser.sees("#last-week", "promoted").await;
    browser.click("#lesson").await;
    browser.sees("#news", "XP! You are #1.").await;
    browser.click("#end-week").await;
    browser.sees("#goal", "Finish a lesson to join this week").await;
    browser.sees("#result", "Last week Promoted to").await;
    browser.sees("#result", "You finished #1 of").await;
    browser.sees("#countdown", "6d 23h 4").await;
    assert_eq!(ranking().await["league"]["level"], first["league"]["level"].as_i64().unwrap() + 1);

    for action in ["lessons", "end-week"] {
        assert_eq!(demo.api.anonymous().call("POST", &format!("/play/{action}"), "").await.status, 401);
    }
    drop(demo);
    until_postgres_has_stopped(&folder.path().join("demo")).await;
}

#[tokio::test]
async fn only_the_demo_hands_out_tokens_and_lessons() {
    let (_world, app) = World::start().await;
    for (method, path) in [("GET", "/play/token"), ("POST", "/play/lessons"), ("POST", "/play/end-week")] {
        assert_eq!(app.call(method, path, "").await.status, 404);
    }
}
