//! Periods that close, events that are voided, and the webhooks that tell of a close.

mod api;
mod cli;
mod prizes;
mod races;
mod retention;
mod review;
mod safeguards;
mod webhooks;

use serde_json::{Value, json};

use crate::support::*;

const WEEK: &str = "2026-W52";
const SUNDAY: &str = "2026-12-27T20:00:00Z";
/// Ten minutes after `WEEK` ends.
const CLOSES_AT: &str = "2026-12-28T00:10:00Z";

/// Owl has 50 and fox 40 in `WEEK`, which is still open. Each event's id is `first`.
async fn owl_and_fox(flags: &[&str]) -> (World, Instance) {
    let world = World::new().await;
    let app = world.instance(flags).await;
    app.put_board("weekly", json!({"close_after": 600})).await;
    app.send([named("first", xp("owl", 50)), named("first", xp("fox", 40))]).await;
    (world, app)
}

fn named(event_id: &str, event: Value) -> Value {
    with(event, json!({"event_id": event_id}))
}

async fn settle_at(world: &World, app: &Instance, now: &str) {
    world.set_time(now);
    app.settle().await;
}

/// The `period` object of a ranking.
async fn period(app: &Api, board: &str, label: &str) -> Value {
    app.get(&format!("/v1/boards/{board}/groups/0?period={label}")).await.ok()["period"].clone()
}

async fn standings(app: &Api, board: &str, query: &str) -> Vec<Value> {
    let reply = app.get(&format!("/v1/boards/{board}/standings?{query}")).await;
    reply.ok();
    reply.text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn range(from: &str, to: &str) -> Value {
    json!({"from": from, "to": to})
}

fn reopening(from: &str, to: &str) -> Value {
    with(range(from, to), json!({"reopen": true}))
}

async fn hide(app: &Api, user: &str) {
    app.call("PUT", &format!("/v1/users/{user}/hidden"), "").await.ok();
}

async fn unhide(app: &Api, user: &str) {
    app.call("DELETE", &format!("/v1/users/{user}/hidden"), "").await.ok();
}

async fn erase(app: &Api, user: &str) {
    app.call("DELETE", &format!("/v1/users/{user}"), "").await.ok();
}

async fn void(app: &Api, user: &str, event_id: &str) {
    let reply = app.call("DELETE", &format!("/v1/users/{user}/events/{event_id}"), "").await;
    assert_eq!(reply.status, 204, "{reply:?}");
}

/// Checks the final `WEEK`, of one group, by every way of reading it.
async fn assert_final(world: &World, app: &Api, expected: &str, players: u64) {
    let group = app.get(&format!("/v1/boards/weekly/groups/0?period={WEEK}")).await.ok();
    assert_eq!(lines(&group), expected, "the group");
    assert_eq!((&group["group"]["players"], &group["period"]["final"]), (&json!(players), &json!(true)));
    let exported = standings(app, "weekly", &format!("period={WEEK}&final=true")).await;
    assert_eq!(lines(&json!({"entries": exported})), expected, "the export");
    let this_week = format!("board = 'weekly' AND period = '{WEEK}'");
    let view = format!("SELECT rank, user_id, points FROM weekboard.standings WHERE {this_week} ORDER BY 1, 2");
    assert_eq!(world.sql(&view).await, expected, "the view");
    for entry in group["entries"].as_array().unwrap() {
        let user = entry["user_id"].as_str().unwrap();
        assert_eq!(app.ranking(&format!("period={WEEK}&user_id={user}")).await["me"], *entry);
        let past = &app.get(&format!("/v1/boards/weekly/history?user_id={user}")).await.ok()["periods"][0];
        assert_eq!((&past["me"], &past["group"], &past["period"]), (entry, &group["group"], &group["period"]));
        let function = format!("SELECT rank, user_id, points FROM weekboard.ranking_of('weekly', '{WEEK}', '{user}')");
        assert_eq!(world.sql(&function).await, expected, "ranking_of");
        let stats = format!("SELECT players FROM weekboard.group_stats WHERE {this_week}");
        assert_eq!(world.sql(&stats).await, players.to_string(), "group_stats");
    }
    world.verify().await;
}
