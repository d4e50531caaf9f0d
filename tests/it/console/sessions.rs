use axum::{Router, response::Html, routing::get};
use tokio_util::task::AbortOnDropHandle;

use super::*;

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
async fn the_server_key_does_not_open_it_and_a_session_ends() {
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

#[tokio::test]
async fn signing_out_ends_the_link_and_every_copy_of_the_cookie_on_every_instance() {
    let (world, app) = World::start().await;
    let (other, cookie, browser) = (world.instance(&[]).await, session_cookie(&app).await, Browser::start().await);
    let link = format!("/sign-in?ticket={}", cookie.split_once('=').unwrap().1);
    let visit =
        async |cookie: &str| Reply::to(other.anonymous().request("GET", "/console").header("cookie", cookie)).await;
    open(&browser, &app, &link).await;
    browser.sees("h1", "Boards").await;
    assert_eq!(visit(&cookie).await.status, 200);

    browser.click("#sign-out").await;
    browser.sees("h1", "Sign in").await;
    open(&browser, &app, &link).await;
    browser.sees("[role=alert]", "signed out").await;
    assert_eq!(visit(&cookie).await.header("location"), "/console/sign-in");
    assert_eq!(visit(&session_cookie(&app).await).await.status, 200);
}

#[tokio::test]
async fn a_link_or_a_form_outlives_the_session_and_the_database() {
    let world = World::new().await;
    let (app, proxy) = world.instance_behind_proxy(&[]).await;
    app.send([xp("a", 1)]).await;
    let browser = Browser::start().await;
    let sign_in = async || {
        browser.fill("[name=key]", ADMIN_KEY).await;
        browser.click("#sign-in").await;
    };
    let policy = r#"{"type": "linear", "terms": [{"kind": "숙제 & 100%", "weight": 2}]}"#;
    let holds_the_policy = format!("document.querySelector('textarea').value == {}", json!(policy));
    open(&browser, &app, "/boards/weekly/rebuild?from=2026-W50&to=current").await;
    sign_in().await;
    browser.sees("h1", "Rebuild weekly").await;
    browser.fill("[name=policy]", policy).await;

    world.set_time("2026-12-26T01:00:00Z");
    browser.click("#preview").await;
    browser.sees("[role=alert]", "nothing was done").await;
    sign_in().await;
    browser.until(&holds_the_policy).await;

    proxy.set(Link::Down);
    browser.click("#preview").await;
    browser.sees("h1", "Service Unavailable").await;
    proxy.set(Link::Up);
    eventually("the database is back", async || app.get("/v1/boards").await.status == 200).await;
    browser.click("#retry").await;
    browser.until(&holds_the_policy).await;
    assert_eq!(browser.evaluate("document.querySelector('[name=from]').value").await, "2026-W50");
}
