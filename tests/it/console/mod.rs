//! The operator's console, in a real browser.

mod audit;
mod boards;
mod jobs;
mod phones;
mod search;
mod sessions;
mod stories;
mod support_key;
mod users;
mod voids;
mod winners;

use serde_json::{Value, json};

use crate::support::*;

const CLOSED: &str = "2026-12-28T00:10:00Z";
const MARKED_ID: &str = r#"<b class=injected>"a&b"#;
const MARKED_NAME: &str = "<img class=injected src=x></table>";

async fn signed_in(app: &Api) -> Browser {
    signed_in_with(app, ADMIN_KEY).await
}

async fn signed_in_with(app: &Api, key: &str) -> Browser {
    let browser = Browser::start().await;
    browser.open(&format!("{}/console", app.base)).await;
    browser.fill("[name=key]", key).await;
    browser.click("#sign-in").await;
    browser.sees("h1", "Boards").await;
    browser
}

async fn open(browser: &Browser, app: &Api, page: &str) {
    browser.open(&format!("{}/console{page}", app.base)).await;
}

/// A new session's cookie, for requests without a browser.
async fn session_cookie(app: &Api) -> String {
    session_cookie_with(app, ADMIN_KEY).await
}

async fn session_cookie_with(app: &Api, key: &str) -> String {
    let request = app.anonymous().request("POST", "/console/sign-in").header("origin", &app.base);
    let request = request.header("content-type", "application/x-www-form-urlencoded").body(format!("key={key}"));
    Reply::to(request).await.header("set-cookie").split(';').next().unwrap().to_owned()
}

async fn look_up(browser: &Browser, app: &Api, text: &str) {
    open(browser, app, "/boards/weekly").await;
    browser.fill("[name=id]", text).await;
    browser.click("#look-up").await;
    // The board's page has some of the same elements as the answer.
    browser.until("!location.pathname.endsWith('/weekly') && document.readyState == 'complete'").await;
}

/// Two leagues, in groups of three, of whom one goes up or down.
async fn start_leagues(more: Value) -> (World, Instance) {
    let (world, app) = World::start().await;
    let leagues = json!([{"name": "bronze", "promote": 1}, {"name": "silver", "demote": 1}]);
    let settings = json!({"close_after": 600, "group_size": 3, "groups_per_wave": 1, "leagues": leagues});
    app.put_board("weekly", with(settings, more)).await;
    (world, app)
}

async fn settle_at(world: &World, app: &Instance, now: &str) {
    world.set_time(now);
    app.settle().await;
}

async fn name(app: &Api, user_id: &str, name: &str) {
    app.call("PUT", &format!("/v1/users/{user_id}/profile"), json!({"name": name})).await.ok();
}

#[tokio::test]
async fn an_operator_watches_a_group_hides_a_user_and_rebuilds() {
    let (_world, app) = World::start().await;
    app.send([event(MARKED_ID, "<i class=injected>", 5), xp("rival", 3)]).await;
    app.call("PUT", "/v1/users/rival/profile", json!({"name": MARKED_NAME})).await.ok();
    let browser = signed_in(&app).await;
    let is_inert = async || assert_eq!(browser.count(".injected").await, 0);

    browser.click("a.card").await;
    browser.sees(".figures", "2 players").await;
    browser.fill("[name=id]", MARKED_ID).await;
    browser.click("#look-up").await;
    browser.sees("#leaderboard", &format!("1 {MARKED_ID} 5 2 {MARKED_NAME} rival 3")).await;
    browser.sees("#events", "<i class=injected>").await;
    app.send([xp("rival", 4)]).await;
    browser.sees("#leaderboard", &format!("1 {MARKED_NAME} rival 7")).await;
    is_inert().await;
    let foreign = "performance.getEntriesByType('resource').filter(({name}) => !name.startsWith(origin)).length";
    assert_eq!(browser.evaluate(foreign).await, 0);

    browser.click("#visibility").await;
    browser.sees("h1", "hidden").await;
    assert_eq!(app.top("weekly", "current").await, "1 rival 7");
    browser.click("#visibility").await;
    browser.sees("#visibility", "Hide").await;

    browser.click("nav a[href*=boards]").await;
    browser.click("#rebuild").await;
    browser.fill("[name=policy]", r#"{"type": "linear", "terms": [{"kind": "<i class=injected>", "weight": 2}]"#).await;
    browser.click("#preview").await;
    browser.sees("[role=alert]", "policy").await;
    browser.fill("[name=policy]", "}").await;
    browser.click("#preview").await;
    browser.sees("#previews", &format!("{MARKED_ID} +1")).await;
    is_inert().await;
    assert_eq!(app.top("weekly", "current").await, format!("1 rival 7, 2 {MARKED_ID} 5"));
    browser.click("#start").await;
    browser.sees("#job", "done").await;
    app.settle().await;
    assert_eq!(app.top("weekly", "current").await, format!("1 {MARKED_ID} 10, 2 rival 0"));

    browser.open(&format!("{}/docs", app.base)).await;
    browser.sees("body", "My group's ranking").await;
    assert_eq!(browser.evaluate(foreign).await, 0);
}
