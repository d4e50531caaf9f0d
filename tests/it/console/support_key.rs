use super::*;

const FLAGS: [&str; 4] = ["--support-key", "desk, night-desk", "--metrics-key", "scraper"];

async fn as_session(app: &Api, cookie: &str, method: &str, page: &str, form: &str) -> Reply {
    let request = app.anonymous().request(method, &format!("/console{page}"));
    let request = request.header("cookie", cookie).header("origin", &app.base);
    Reply::to(request.header("content-type", "application/x-www-form-urlencoded").body(form.to_owned())).await
}

#[tokio::test]
async fn support_hides_and_voids_under_its_own_name() {
    let world = World::new().await;
    let app = world.instance(&FLAGS).await;
    app.send([with(xp("a", 900), json!({"event_id": "cheat"})), xp("a", 5)]).await;
    let browser = signed_in_with(&app, "night-desk").await;
    open(&browser, &app, "/boards/weekly/user?id=a").await;
    browser.click("#events [value=cheat]").await;
    browser.answer("accept").await;
    browser.sees("#events", "900 voided").await;
    assert_eq!(app.top("weekly", "current").await, "1 a 5");
    browser.click("#visibility").await;
    browser.sees("#visibility", "Put back").await;
    assert_eq!(app.top("weekly", "current").await, "");

    let admin = session_cookie(&app).await;
    assert_eq!(as_session(&app, &admin, "POST", "/boards/weekly/user?id=a", "hidden=false").await.status, 303);
    let actors = "SELECT actor FROM weekboard.audit_log WHERE subject = 'a' ORDER BY id";
    assert_eq!(world.sql(actors).await, "support, support, console");
    open(&browser, &app, "/audit").await;
    browser.sees("main", "by support").await;
}

#[tokio::test]
async fn support_reads_jobs_and_webhooks_and_can_change_neither() {
    let world = World::new().await;
    let app = world.instance(&FLAGS).await;
    app.send([xp("a", 5)]).await;
    app.put_board("daily", json!({"window": "day", "close_after": 0})).await;
    world.set_time("2026-12-26T00:00:01Z");
    app.settle().await;
    let message = format!("id={}", world.sql("SELECT webhook_id FROM weekboard.webhook_deliveries").await);
    let _held = world.hold_scores("2026-W52").await;
    let policy = json!({"type": "linear", "terms": [{"kind": "xp", "weight": 2}]});
    let job = app.order_rebuild("weekly", json!({"from": "current", "to": "current", "policy": policy})).await;
    world.until_stalled().await;
    let job_page = job.strip_prefix("/v1").unwrap();
    let (admin, support) = (session_cookie(&app).await, session_cookie_with(&app, "desk").await);

    for (page, button) in [("/boards/weekly", "Rebuild…"), (job_page, "Cancel the job"), ("/webhooks", "Send again")]
    {
        for (cookie, is_shown) in [(&admin, true), (&support, false)] {
            let reply = as_session(&app, cookie, "GET", page, "").await;
            assert_eq!((reply.status, reply.text.contains(button)), (200, is_shown), "{page}: {}", reply.text);
        }
    }
    for page in ["", "/audit", "/boards/weekly/groups", "/boards/weekly/groups/0", "/boards/weekly/winners.xlsx"] {
        assert_eq!(as_session(&app, &support, "GET", page, "").await.status, 200, "{page}");
    }

    let state = "SELECT (SELECT array_agg((id, finished_at)) FROM weekboard.jobs), m FROM weekboard.webhook_messages m";
    let before = world.sql(state).await;
    for (method, page, form) in [
        ("GET", "/boards/weekly/rebuild", ""),
        ("POST", "/boards/weekly/rebuild", "from=previous&to=previous&nonce=1"),
        ("POST", job_page, ""),
        ("POST", "/webhooks", &message),
    ] {
        let reply = as_session(&app, &support, method, page, form).await;
        assert!(reply.status == 403 && reply.text.contains("sign in with the admin key"), "{page}: {reply:?}");
    }
    assert_eq!(world.sql(state).await, before);
    assert_eq!(as_session(&app, &admin, "POST", "/webhooks", &message).await.status, 303);
    assert_eq!(as_session(&app, &admin, "POST", job_page, "").await.status, 303);
    assert_ne!(world.sql(state).await, before);
}

#[tokio::test]
async fn a_session_has_the_role_that_its_key_has_now() {
    let world = World::new().await;
    let app = world.instance(&FLAGS).await;
    assert_eq!(as_session(&app, "", "POST", "/sign-in", "key=scraper").await.status, 403);
    let admin = session_cookie(&app).await;
    let (kept, removed) = (session_cookie_with(&app, "desk").await, session_cookie_with(&app, "night-desk").await);
    assert_eq!(as_session(&app, &removed, "GET", "", "").await.status, 200);

    let later = world.instance(&["--admin-key", "new", "--support-key", &format!("desk,{ADMIN_KEY}")]).await;
    assert_eq!(as_session(&later, &removed, "GET", "", "").await.header("location"), "/console/sign-in");
    assert_eq!(as_session(&later, &admin, "GET", "/boards/weekly/rebuild", "").await.status, 403);
    assert_eq!(as_session(&later, &kept, "GET", "", "").await.status, 200);
    assert_eq!(as_session(&later, &kept, "POST", "/sign-out", "").await.status, 303);
    assert_eq!(as_session(&app, &kept, "GET", "", "").await.header("location"), "/console/sign-in");
}
