//! Waves, leagues and sizing.

mod analysts;
mod api;
mod cli;
mod damage;

use serde_json::{Value, json};

use crate::support::*;

const WEEK: &str = "2026-W52";
const SUNDAY: &str = "2026-12-27T20:00:00Z";
/// `WEEK` has ended, and is not final yet.
const IN_GRACE: &str = "2026-12-28T00:01:00Z";
const CLOSES_AT: &str = "2026-12-28T00:10:00Z";
const NEXT_CLOSES_AT: &str = "2027-01-04T00:10:00Z";

fn waves(groups_per_wave: u32) -> Value {
    json!({"group_size": 10, "groups_per_wave": groups_per_wave})
}

fn hashed_leagues() -> Value {
    let leagues = json!([
        {"name": "bronze", "promote": 3},
        {"name": "silver", "promote": 2, "demote": 3},
        {"name": "gold", "demote": 3},
    ]);
    json!({"group_size": 10, "close_after": 600, "leagues": leagues})
}

fn leagues_in_waves() -> Value {
    with(hashed_leagues(), waves(1))
}

/// While a league has at most ten players, both give it one group, and so the same results.
fn both_kinds() -> [Value; 2] {
    [hashed_leagues(), leagues_in_waves()]
}

async fn start(settings: Value) -> (World, Instance) {
    start_at(NOW, settings).await
}

async fn start_at(now: &str, settings: Value) -> (World, Instance) {
    let world = World::new().await;
    world.set_time(now);
    let app = world.instance(&[]).await;
    app.put_board("weekly", settings).await;
    app.settle().await;
    (world, app)
}

async fn settle_at(world: &World, app: &Instance, now: &str) {
    world.set_time(now);
    app.settle().await;
}

/// Ten users in order: `b0` has 100 points, and `b9` 10.
const TEN: [i64; 10] = [100, 90, 80, 70, 60, 50, 40, 30, 20, 10];

/// Gives these points to `{prefix}0`, `{prefix}1` and so on. Each event's id is `first`.
async fn play(app: &Api, prefix: &str, points: &[i64]) {
    let first =
        |(number, points): (usize, &i64)| with(xp(format!("{prefix}{number}"), *points), json!({"event_id": "first"}));
    app.send(points.iter().enumerate().map(first)).await;
}

async fn post_placements(app: &Api, placements: impl ToString) -> Reply {
    app.call("POST", "/v1/boards/weekly/placements", placements).await
}

async fn place(app: &Api, league: &str, users: impl IntoIterator<Item = impl ToString>) {
    let placements = users.into_iter().map(|user| json!({"user_id": user.to_string(), "league": league}));
    post_placements(app, Value::from_iter(placements)).await.ok();
}

async fn play_in(app: &Api, league: &str, prefix: &str, points: &[i64]) {
    place(app, league, (0..points.len()).map(|number| format!("{prefix}{number}"))).await;
    play(app, prefix, points).await;
}

async fn ranking_of(app: &Api, user: &str) -> Value {
    app.ranking(&format!("user_id={user}")).await
}

/// The users' leagues in the current period, joined by spaces.
async fn leagues_of(app: &Api, users: &[&str]) -> String {
    let mut names = Vec::new();
    for user in users {
        names.push(ranking_of(app, user).await["league"]["name"].as_str().unwrap_or("none").to_owned());
    }
    names.join(" ")
}

/// Some weeks after `WEEK`, once the one before is final.
async fn settle_in_week(world: &World, app: &Instance, weeks_later: i64) {
    settle_at(world, app, &(time(NOW) + chrono::TimeDelta::weeks(weeks_later)).to_rfc3339()).await;
}

async fn league_and_reason(app: &Api, user: &str) -> String {
    let league = &ranking_of(app, user).await["league"];
    format!("{} {}", league["name"].as_str().unwrap(), league["reason"].as_str().unwrap())
}

/// One character for each entry: `+` goes up, `-` goes down and `=` stays.
fn outcomes(entries: &Value) -> String {
    let sign = |entry: &Value| match entry["outcome"].as_str() {
        Some("promoted") => '+',
        Some("demoted") => '-',
        Some("stays") => '=',
        _ => panic!("no outcome in {entry}"),
    };
    entries.as_array().unwrap().iter().map(sign).collect()
}

/// The players of each of the weekly board's groups, in the order of their ids.
async fn sizes(world: &World, period: &str) -> String {
    let of_period = format!("board = 'weekly' AND period = '{period}'");
    world.sql(&format!("SELECT players FROM weekboard.group_stats WHERE {of_period} ORDER BY group_id")).await
}

/// Checks the formula that a client may rely on, and returns the group's id.
fn group_by_formula(ranking: &Value) -> u64 {
    let number = |field: &str| ranking["group"][field].as_u64().unwrap_or_else(|| panic!("no {field} in {ranking}"));
    let (user, label) = (ranking["me"]["user_id"].as_str().unwrap(), ranking["period"]["label"].as_str().unwrap());
    let hashed = weekboard::group_of(user, label, (number("total_groups") as u32).try_into().unwrap());
    assert_eq!(number("id"), number("first_group") + u64::from(hashed), "{ranking}");
    number("id")
}

/// Calls a route under `/v1/users/`.
async fn on_user(app: &Api, method: &str, path: &str) {
    app.call(method, &format!("/v1/users/{path}"), "").await.ok();
}
