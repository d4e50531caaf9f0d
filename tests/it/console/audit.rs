//! The audit log and webhooks.

use super::*;
use crate::support::receiver::Receiver;

#[tokio::test]
async fn a_void_is_found_behind_any_number_of_placements() {
    let (_world, app) = start_leagues(json!({})).await;
    app.send([with(xp("a", 900), json!({"event_id": "cheat"}))]).await;
    app.call("DELETE", "/v1/users/a/events/cheat", "").await.ok();
    let placements = Vec::from_iter((0..250).map(|user| json!({"user_id": user, "league": "silver"})));
    app.call("POST", "/v1/boards/weekly/placements", json!(placements)).await.ok();
    let browser = signed_in(&app).await;

    open(&browser, &app, "/audit").await;
    for _ in 0..2 {
        let next = browser.evaluate("document.querySelector('[rel=next]').href").await;
        browser.open(next.as_str().unwrap()).await;
    }
    browser.sees("main", "event.voided a event id cheat").await;
    for (field, text) in [("[name=user]", " a"), ("[name=action]", "event.voided")] {
        open(&browser, &app, "/audit").await;
        browser.fill(field, text).await;
        browser.click("#filter").await;
        browser.sees("main li", "event.voided a").await;
        assert_eq!(browser.count("main li").await, 1);
    }
}

#[tokio::test]
async fn a_pending_webhook_says_what_it_waits_for_and_resending_is_audited() {
    let (world, app) = start_leagues(json!({})).await;
    settle_at(&world, &app, CLOSED).await;
    let browser = signed_in(&app).await;
    open(&browser, &app, "/webhooks").await;
    browser.sees("#no-address", "WEEKBOARD_WEBHOOK_URL").await;
    browser.sees("#deliveries", "Written 28 Dec 2026, 00:10:00 UTC. Not attempted yet.").await;

    let receiver = Receiver::answering(500).await;
    let sender = world.instance(&receiver.flags()).await;
    open(&browser, &sender, "/webhooks").await;
    browser.sees("#deliveries", "1 attempt, the last 28 Dec 2026, 00:10:00 UTC. Due 28 Dec 2026, 00:10:").await;
    browser.sees("#deliveries .bad", "500").await;
    assert_eq!(browser.count("#no-address").await, 0);

    browser.click("#deliveries button").await;
    assert!(browser.answer("accept").await.contains("weekly 2026-W52, version 1"));
    assert_eq!(receiver.message(1).await.id(), receiver.message(0).await.id());
    let audited = "SELECT actor, subject, detail ->> 'period' FROM weekboard.audit_log WHERE action = 'webhook.resent'";
    assert_eq!(world.sql(audited).await, "console weekly 2026-W52");
}
