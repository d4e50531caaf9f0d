//! The screen beside a backend of the test's own, on whose board nobody else plays.

use std::{
    path::Path as FilePath,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{
    Json,
    extract::Path,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::{get, post},
};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{serve, through_to};
use crate::support::*;

/// Whether nothing covers the player's rank.
const RANK_IS_IN_VIEW: &str = "(rank => (({x, y, width, height}) => [y + 1, y + height - 1].every(y => \
    document.elementFromPoint(x + width / 2, y)?.closest('.me')))(rank.getBoundingClientRect()))(document.querySelector('.me .rank'))";

struct Screen {
    browser: Browser,
    address: String,
    /// Set, it makes the backend store the next lessons and then fail.
    cuts_reply: Arc<AtomicBool>,
    _serving: AbortOnDropHandle<()>,
}

impl Screen {
    /// For the user `me`, whose lessons give 10 points each.
    async fn of(app: &Api) -> Self {
        let (base, cuts_reply) = (app.base.clone(), Arc::new(AtomicBool::new(false)));
        let cuts = cuts_reply.clone();
        let lessons = async move |Json(body): Json<Value>| {
            let lesson = |id: &Value| with(xp("me", 10), json!({"event_id": id}));
            let events = Vec::from_iter(body["ids"].as_array().unwrap().iter().map(lesson));
            let receipt =
                Api::new(&base).with(SERVER_KEY).call("POST", "/v1/events?return=standings", json!(events)).await;
            match cuts.swap(false, Ordering::SeqCst) {
                true => Err(StatusCode::BAD_GATEWAY),
                false => Ok(Json(json!({"xp": 10 * events.len(), "standings": receipt.ok()["standings"]}))),
            }
        };
        let file = async |Path(name): Path<String>| {
            let kind =
                [(".js", "text/javascript"), (".css", "text/css")].into_iter().find(|kind| name.ends_with(kind.0));
            let text = std::fs::read(FilePath::new(env!("CARGO_MANIFEST_DIR")).join("examples/league").join(name));
            ([(CONTENT_TYPE, kind.map_or("text/html", |kind| kind.1))], text.unwrap_or_default())
        };
        let login = Json(json!({"token": token("me", "2100-01-01T00:00:00Z"), "now": NOW}));
        let routes = through_to(app).route("/token", get(login)).route("/lessons", post(lessons));
        let (address, _serving) = serve(routes.route("/{name}", get(file))).await;
        let screen = Self { browser: Browser::start().await, address, cuts_reply, _serving };
        screen.open(390, 100).await;
        screen
    }

    async fn open(&self, width: u32, text_size: u32) {
        self.browser.act_as_a_phone(width, text_size).await;
        self.browser.open(&format!("{}/index.html", self.address)).await;
        self.browser.sees("#countdown", " left").await;
    }
}

/// In silver, which promotes 7 and demotes 5, the rivals `r1` to `r29` have 290 points down to 10.
async fn start(my_points: i64) -> (World, Instance, Screen) {
    let (world, app) = World::start().await;
    let leagues = json!([{"name": "bronze"}, {"name": "silver", "promote": 7, "demote": 5}, {"name": "gold"}]);
    app.put_board("league", json!({"groups_per_wave": 1, "close_after": 600, "leagues": leagues})).await;
    let events =
        Vec::from_iter((1..30).map(|rank| xp(format!("r{rank}"), 300 - 10 * rank)).chain([xp("me", my_points)]));
    let placements =
        Vec::from_iter(events.iter().map(|event| json!({"user_id": event["user_id"], "league": "silver"})));
    app.call("POST", "/v1/boards/league/placements", json!(placements)).await.ok();
    app.send(events).await;
    let screen = Screen::of(&app).await;
    (world, app, screen)
}

#[tokio::test]
async fn every_tap_counts_once_and_a_burst_gets_one_message() {
    let (world, _app, screen) = start(1_000).await;
    let (browser, lessons) = (&screen.browser, "SELECT count(*) - 1 FROM weekboard.activity WHERE user_id = 'me'");
    browser.sees("#countdown", "2d 11h 59m left").await;
    screen.cuts_reply.store(true, Ordering::SeqCst);
    browser.point_at("#lesson").await;
    browser.press(10).await;
    browser.sees("#news", "+100 XP!").await;
    assert_eq!(world.sql(lessons).await, "10");

    // Enter, twice.
    browser.fill("#lesson", "\u{e007}\u{e007}").await;
    browser.sees(".me", "1,120 XP").await;
    assert_eq!(browser.evaluate("document.activeElement.id").await, "lesson");
}

#[tokio::test]
async fn the_lines_are_plain_and_passing_is_told_both_ways() {
    let (_world, app, screen) = start(225).await;
    let browser = &screen.browser;
    browser.sees("header", "6 XP to move up 165 XP above the demotion line").await;
    browser.sees("#players", "r7 230 XP ▲ moves up ▲ Those above move up 8 m You 225 XP 9").await;
    browser.sees("#players", "▼ Those below move down 26 r r25 50 XP ▼ moves down").await;

    browser.click("#lesson").await;
    browser.sees("#news", "+10 XP! You passed \u{2068}r7\u{2069}.").await;
    browser.sees("#up", "Just above the promotion line").await;
    browser.until("!document.querySelector('#news').innerText").await;
    app.send([xp("r9", 100)]).await;
    browser.sees("#news", "\u{2068}r9\u{2069} passed you.").await;

    // Also while the app is closed.
    browser.open("about:blank").await;
    app.send([xp("r20", 900)]).await;
    screen.open(390, 100).await;
    browser.sees("#players", "r20 passed you").await;
}

#[tokio::test]
async fn odd_names_and_large_text_leave_the_page_readable_and_my_rank_in_view() {
    let (_world, app, screen) = start(1).await;
    let profiles = [
        json!({"name": "W".repeat(40)}),
        json!({"name": "محمد عبد الرحمن"}),
        json!({"name": 12345, "avatar": "owl.png"}),
    ];
    let marked = json!({"name": "<img class=injected src=x>", "hue": {}});
    for (rank, profile) in (26..30).rev().zip(profiles.into_iter().chain([marked])) {
        app.call("PUT", &format!("/v1/users/r{rank}/profile"), profile).await.ok();
    }
    let browser = &screen.browser;
    for (width, text_size) in [(320, 200), (390, 200), (320, 100), (390, 100)] {
        screen.open(width, text_size).await;
        browser.until(RANK_IS_IN_VIEW).await;
        browser.click("#lesson").await;
        browser.sees("#news", "You passed").await;
        browser.assert_fits_the_screen().await;
        browser.evaluate("document.querySelector('#players li').scrollIntoView()").await;
        browser.until(RANK_IS_IN_VIEW).await;
        let sizes = "[Math.min(...[...document.querySelectorAll('.who')].map(box => box.offsetWidth)) >= 100, \
                     getComputedStyle(document.querySelector('.name')).fontSize]";
        assert_eq!(browser.evaluate(sizes).await, json!([true, format!("{}px", 16 * text_size / 100)]));
    }
    browser.sees("#players", " 1 12345 30 XP").await;
    assert_eq!(browser.count(".injected, #connection:not([hidden])").await, 0);
}

#[tokio::test]
async fn last_weeks_result_follows_late_events_until_it_is_final() {
    let (world, app, screen) = start(235).await;
    let browser = &screen.browser;
    world.set_time("2026-12-28T00:01:00Z");
    browser.sees("#result", "Last week so far Promoted to Gold You are #7 of 30, with 235 XP.").await;
    browser.sees("h1", "Gold League so far").await;

    app.send([xp_at("r7", 6, NOW)]).await;
    browser.sees("#result", "so far Staying in Silver You are #8").await;
    browser.sees("h1", "Silver League so far").await;

    browser.click("#lesson").await;
    browser.sees(".me", "10 XP").await;
    app.send([xp_at("me", 3, NOW)]).await;
    browser.sees("#last-week", "Last week so far: #7, promoted").await;
    world.set_time("2026-12-28T00:10:00Z");
    app.settle().await;
    browser.sees("header", "Gold League You are in the highest league").await;
    browser.click("#last-week").await;
    browser.sees("#result", "Last week Promoted to Gold You finished #7 of 30, with 238 XP.").await;
}

#[tokio::test]
async fn a_hidden_player_gets_their_points_and_no_rank() {
    let (_world, app, screen) = start(5).await;
    app.call("PUT", "/v1/users/me/hidden", "").await.ok();
    screen.browser.click("#lesson").await;
    screen.browser.sees("#goal", "You have 15 XP, and are not ranked").await;
    screen.browser.until("document.querySelector('#news').innerText == '+10\u{a0}XP!'").await;
}

#[tokio::test]
async fn a_minimum_is_named_while_it_is_the_line() {
    let (_world, app) = World::start().await;
    let leagues = json!([{"name": "bronze", "promote": 3, "promote_min": 50}, {"name": "silver"}]);
    app.put_board("league", json!({"group_size": 4, "groups_per_wave": 1, "close_after": 600, "leagues": leagues}))
        .await;
    app.send([xp("rival", 50), xp("me", 40), xp("last", 1)]).await;
    let screen = Screen::of(&app).await;
    screen.browser.sees("header", "The top 3 with 50 XP or more move up 10 XP to move up").await;
}
