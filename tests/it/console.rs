//! The operator's console, in a real browser.

use axum::{Router, response::Html, routing::get};
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use crate::support::*;

const MARKED_ID: &str = r#"<b class=injected>"a&b"#;
const MARKED_NAME: &str = "<img class=injected src=x></table>";

async fn signed_in(app: &Api) -> Browser {
    let browser = Browser::start().await;
    browser.open(&format!("{}/console", app.base)).await;
    browser.fill("[name=key]", ADMIN_KEY).await;
    browser.click("#sign-in").await;
    browser.sees("h1", "Boards").await;
    browser
}

#[tokio::test]
async fn an_operator_watches_a_group_hides_a_user_and_rebuilds() {
    let (_world, app) = World::start().await;
    app.send([event(MARKED_ID, "<i class=injected>", 5), xp("rival", 3)]).await;
    app.call("PUT", "/v1/users/rival/profile", json!({"name": MARKED_NAME})).await.ok();
    let browser = signed_in(&app).await;
    let is_inert = async || assert_eq!(browser.evaluate("document.querySelectorAll('.injected').length").await, 0);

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

#[tokio::test]
async fn a_form_on_another_site_cannot_act_for_the_operator() {
    let (_world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    let browser = signed_in(&app).await;
    // Another port of the same host, so that the browser does attach the session's cookie.
    let forgery = format!(
        "<form method=post action='{}/console/boards/weekly/user?id=a&period=current'>\
         <button name=hidden value=true>Win a prize</button></form>",
        app.base
    );
    let site = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", site.local_addr().unwrap());
    let pages = Router::new().route("/", get(async || Html(forgery)));
    let _serving = AbortOnDropHandle::new(tokio::spawn(axum::serve(site, pages).into_future()));

    browser.open(&address).await;
    browser.click("button").await;
    browser.sees("main", "not sent from the console").await;
    assert_eq!(app.top("weekly", "current").await, "1 a 1");
}

#[tokio::test]
async fn only_the_admin_key_opens_it_and_a_session_ends() {
    let (world, app) = World::start().await;
    let visitor = app.anonymous();
    let post = |path: &str, form: String| {
        let request = visitor.request("POST", path).header("content-type", "application/x-www-form-urlencoded");
        request.body(form)
    };
    let sign_in = |key: &str| Reply::to(post("/console/sign-in", format!("key={key}")).header("origin", &app.base));
    assert_eq!(sign_in(SERVER_KEY).await.status, 403);
    let session = sign_in(ADMIN_KEY).await;
    let cookie = session.header("set-cookie").split(';').next().unwrap();
    assert!(session.header("set-cookie").contains("HttpOnly") && !cookie.contains(ADMIN_KEY));

    let a_players = format!("weekboard_console={}", token("a", "2030-01-01T00:00:00Z"));
    let visit = |path: &str, cookie: &str| Reply::to(visitor.request("GET", path).header("cookie", cookie));
    for (page, status) in [
        ("", 200),
        ("/boards/weekly?period=2025-W01", 200),
        ("/boards/weekly/user?id=a", 200),
        ("/boards/weekly/rebuild", 200),
        ("/jobs/1", 404),
    ] {
        let path = format!("/console{page}");
        assert_eq!(visit(&path, cookie).await.status, status, "{path}");
        assert_eq!(visit(&path, &a_players).await.header("location"), "/console/sign-in", "{path}");
    }
    for origin in ["http://127.0.0.1:9", "null"] {
        let order = post("/console/boards/weekly/rebuild", "from=current&to=current&start=true".to_owned());
        assert_eq!(Reply::to(order.header("cookie", cookie).header("origin", origin)).await.status, 403);
    }
    world.set_time("2026-12-26T00:00:00Z");
    assert_eq!(visit("/console", cookie).await.header("location"), "/console/sign-in");
}
