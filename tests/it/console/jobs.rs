use super::*;

fn weighing(kind: &str, weight: i64) -> String {
    json!({"type": "linear", "terms": [{"kind": kind, "weight": weight}]}).to_string()
}

async fn preview(browser: &Browser, app: &Api, from: &str, policy: &str) {
    open(browser, app, &format!("/boards/weekly/rebuild?from={from}&to=current")).await;
    browser.fill("[name=policy]", policy).await;
    browser.click("#preview").await;
    browser.sees("#previews", "Start what was previewed").await;
}

#[tokio::test]
async fn start_runs_what_was_previewed_and_runs_it_once() {
    let (world, app) = World::start().await;
    app.send([xp("a", 5)]).await;
    let browser = signed_in(&app).await;
    preview(&browser, &app, "current", &weighing("xp", 2)).await;
    browser.evaluate(&format!("document.querySelector('textarea').value = {}", json!(weighing("xp", 100)))).await;
    let again = "new URLSearchParams(new FormData(document.querySelector('#previews form'))).toString()";
    let again = browser.evaluate(again).await;
    browser.double_click("#start").await;
    browser.sees("#job", "done").await;
    let resend = format!(
        "fetch('/console/boards/weekly/rebuild', {{method: 'POST', body: new URLSearchParams({again})}}).then(reply => reply.url)"
    );
    assert_eq!(browser.evaluate(&resend).await, browser.evaluate("location.href").await);
    browser.go_back().await;
    browser.evaluate("location.reload()").await;
    browser.sees("#started", "This was started as job 1").await;
    app.settle().await;
    assert_eq!(app.top("weekly", "current").await, "1 a 10");
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.jobs").await, "1");
}

#[tokio::test]
async fn a_misspelt_kind_or_a_long_range_has_to_be_confirmed() {
    let (world, app) = World::start().await;
    let weeks_ago = |weeks| (time(NOW) - chrono::TimeDelta::weeks(weeks)).to_rfc3339();
    app.send((0..40).map(|weeks| xp_at("a", 5, &weeks_ago(weeks)))).await;
    let browser = signed_in(&app).await;
    preview(&browser, &app, "current", &weighing("px", 2)).await;
    browser.sees("#previews", "No event in this range has the kind px").await;
    assert_eq!(browser.count("#confirm:invalid").await, 1);

    preview(&browser, &app, "2007-W01", &weighing("xp", 2)).await;
    browser.sees("#total", "40 scores would change, with 0 rises and 0 falls in rank, in 40 of 1,043 periods").await;
    assert!(browser.evaluate("document.body.scrollHeight").await.as_i64().unwrap() < 3000);
    browser.click("#start").await;
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.jobs").await, "0");
    browser.click("#confirm").await;
    browser.click("#start").await;
    browser.sees("#job", "of 1,043 periods").await;
}

#[tokio::test]
async fn a_running_job_shows_a_hang_and_can_be_cancelled() {
    let world = World::new().await;
    let (app, proxy) = world.instance_behind_proxy(&[]).await;
    app.send([xp("a", 5)]).await;
    let browser = signed_in(&app).await;
    let held = world.hold_scores("2026-W52").await;
    preview(&browser, &app, "previous", &weighing("xp", 2)).await;
    browser.click("#start").await;
    world.until_stalled().await;
    browser.sees("#job", "running 1 of 2 periods").await;

    proxy.set(Link::Hung);
    browser.sees("#offline", "The server is not answering").await;
    assert_eq!(browser.evaluate("document.querySelector('#job').innerText.includes('running')").await, false);
    proxy.set(Link::Up);
    browser.until("document.querySelector('#offline').hidden").await;

    let job = browser.evaluate("location.href").await;
    for _ in 0..12 {
        app.order_rebuild("weekly", json!({"from": "previous", "to": "previous"})).await;
    }
    open(&browser, &app, "/boards/weekly").await;
    browser.sees("#jobs tr", "1 of 2 periods running").await;
    browser.open(job.as_str().unwrap()).await;
    browser.click("#cancel").await;
    assert!(browser.answer("accept").await.contains("2026-W51 to 2026-W52"));
    browser.sees("#job", "cancelled 1 of 2 periods The periods before 2026-W52 are done").await;
    drop(held);
    app.settle().await;
    assert_eq!(app.top("weekly", "current").await, "1 a 5");
}

#[tokio::test]
async fn a_late_event_between_preview_and_start_brings_a_new_preview() {
    let (world, app) = World::start().await;
    let leagues = json!([{"name": "bronze", "promote": 1}, {"name": "silver"}]);
    app.put_board("weekly", json!({"close_after": 600, "group_size": 3, "leagues": leagues})).await;
    app.send([xp("a", 5), xp("b", 4), xp("c", 3)]).await;
    world.set_time("2026-12-28T00:10:00Z");
    app.settle().await;
    app.send([xp("a", 1), xp_at("b", 10, NOW)]).await;
    name(&app, "b", "Late Bee").await;
    let browser = signed_in(&app).await;
    open(&browser, &app, "/boards/weekly/rebuild?from=previous&to=previous&reopen=true").await;
    browser.click("#preview").await;
    browser.sees("#previews", "Late Bee b +1 Rank 2 → 1, points 4 → 14, stays → promoted").await;
    app.send([xp_at("c", 20, NOW)]).await;
    browser.click("#confirm").await;
    browser.click("#start").await;
    browser.sees("[role=alert]", "Nothing was started").await;
    browser.sees("#previews", "c +2 Rank 3 → 1").await;
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.jobs").await, "0");

    browser.sees("#previews", "In the wrong league a silver → bronze").await;
    for control in ["#move", "#confirm", "#start"] {
        browser.click(control).await;
    }
    browser.sees("#job", "done").await;
    app.settle().await;
    assert_eq!(app.top("weekly", "previous").await, "1 c 23, 2 b 14, 3 a 5");
    assert_eq!(app.ranking("user_id=a").await["league"]["name"], "bronze");
}

#[tokio::test]
async fn a_cancelled_job_is_listed_as_such() {
    let (world, app) = World::start().await;
    app.send([xp("a", 5)]).await;
    let _held = world.hold_scores("2026-W52").await;
    let policy: Value = weighing("xp", 2).parse().unwrap();
    let job = app.order_rebuild("weekly", json!({"from": "previous", "to": "current", "policy": policy})).await;
    world.until_stalled().await;
    app.call("DELETE", &job, "").await.ok();
    let browser = signed_in(&app).await;
    open(&browser, &app, "/boards/weekly").await;
    browser.sees("#jobs", "of 2 periods cancelled").await;
}
