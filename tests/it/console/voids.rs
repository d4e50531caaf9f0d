use super::*;

fn cheat() -> Value {
    with(xp_at("a", 900, "2026-12-24T09:30:15Z"), json!({"event_id": "false"}))
}

#[tokio::test]
async fn the_event_that_is_pointed_at_is_named_and_voided_whatever_arrives_meanwhile() {
    let (_world, app) = World::start().await;
    app.send([cheat()]).await;
    let browser = signed_in(&app).await;
    look_up(&browser, &app, "a").await;
    browser.point_at("#events [value=false]").await;
    app.send([xp("a", 5), event("a", "quest", 2)]).await;
    browser.evaluate("performance.clearResourceTimings()").await;
    browser.until("performance.getEntriesByType('resource').length > 1").await;

    browser.press(1).await;
    let question = browser.answer("dismiss").await;
    assert!(question.contains("Id: false\nAmount: 900 xp\nTime: 24 Dec 2026, 09:30:15 (UTC)"), "{question}");
    assert_eq!(app.top("weekly", "current").await, "1 a 907");

    browser.point_at("h1").await;
    browser.sees("#events", "quest").await;
    browser.click("#events [value=false]").await;
    browser.answer("accept").await;
    browser.sees("#events", "900 voided").await;
    browser.sees("#points", "xp 1 event, sum 5 5 Total 7").await;
}

#[tokio::test]
async fn a_final_week_says_that_it_will_not_change_and_leads_to_its_reopening() {
    let (world, app) = start_leagues(json!({})).await;
    app.send([cheat(), xp("hidden", 5)]).await;
    app.call("PUT", "/v1/users/hidden/hidden", "").await.ok();
    settle_at(&world, &app, CLOSED).await;
    let browser = signed_in(&app).await;

    open(&browser, &app, "/boards/weekly/user?id=a&period=previous").await;
    browser.click("#events [value=false]").await;
    assert!(browser.answer("accept").await.ends_with("2026-W52 will not change unless it is reopened."));
    browser.sees("#events", "voided after the close").await;
    browser.sees("#fixed", "A void does not change 2026-W52, which is final. To change it, reopen 2026-W52").await;

    look_up(&browser, &app, "hidden").await;
    browser.click("#visibility").await;
    browser.sees("#visibility", "Hide").await;
    browser.sees(".left-out", "hidden when 2026-W52 closed. That period is final, and does not change").await;
    browser.click(".left-out .reopen").await;
    browser.click("#preview").await;
    browser.sees("#previews", "Rank none → 1").await;
}
