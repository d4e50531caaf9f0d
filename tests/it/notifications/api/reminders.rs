//! The webhook `period.ending`.

use super::*;
use crate::support::receiver::Receiver;

async fn reminders_at(world: &World, app: &Instance, now: &str) -> String {
    world.set_time(now);
    app.settle().await;
    let sent = "SELECT payload #>> '{data,period,label}', payload #>> '{data,seconds_before}' \
                FROM weekboard.webhook_messages ORDER BY created_at, (payload #>> '{data,seconds_before}')::integer DESC";
    world.sql(sent).await
}

#[tokio::test]
async fn each_reminder_is_sent_once_for_each_period() {
    let (receiver, world) = (Receiver::answering(200).await, World::new().await);
    let (app, other) = (world.instance(&receiver.flags()).await, world.instance(&receiver.flags()).await);
    app.put_board("weekly", json!({"remind_before": [10_800, 86_400]})).await;
    assert_eq!(reminders_at(&world, &app, "2026-12-26T23:59:59Z").await, "");
    assert_eq!(reminders_at(&world, &other, "2026-12-27T00:00:00Z").await, "2026-W52 86400");
    assert_eq!(
        receiver.message(0).await.verified(),
        json!({"type": "period.ending", "timestamp": "2026-12-27T00:00:00Z", "data": {
            "board": "weekly", "seconds_before": 86_400,
            "period": {"label": "2026-W52", "starts_at": "2026-12-21T00:00:00Z", "ends_at": "2026-12-28T00:00:00Z",
                       "late_at": null, "closes_at": null, "final": false}}})
    );
    assert_eq!(reminders_at(&world, &app, "2026-12-27T21:00:00Z").await, "2026-W52 86400, 2026-W52 10800");
    // No instance looked until both were due, and in the week after that, not until its end.
    let sent = "2026-W52 86400, 2026-W52 10800, 2026-W53 86400, 2026-W53 10800";
    assert_eq!(reminders_at(&world, &app, "2027-01-03T23:59:59Z").await, sent);
    assert_eq!(reminders_at(&world, &other, "2027-01-11T00:00:00Z").await, sent);
}

#[tokio::test]
async fn a_reminder_is_never_delivered_after_the_end() {
    let (receiver, world) = (Receiver::answering(500).await, World::new().await);
    let app = world.instance(&receiver.flags()).await;
    app.put_board("weekly", json!({"remind_before": [600]})).await;
    world.set_time("2026-12-27T23:50:00Z");
    let id = receiver.message(0).await.id().to_owned();
    let state = async || world.sql("SELECT state, last_error FROM weekboard.webhook_deliveries").await;
    eventually("the attempt is recorded", async || state().await.contains("500")).await;

    receiver.answer(200);
    world.set_time("2026-12-28T00:00:00Z");
    eventually("it is given up", async || state().await.starts_with("failed the period ended")).await;
    app.call("POST", &format!("/v1/webhooks/{id}/retries"), "").await.problem(409, "has ended");
    assert_eq!(receiver.messages().len(), 1);
}

#[tokio::test]
async fn a_season_reminds_only_while_it_runs() {
    let (world, app) = World::start().await;
    let season = json!({"starts_at": "2026-12-28T00:00:00Z", "ends_at": "2027-01-04T00:00:00Z", "remind_before": [60]});
    app.put_board("weekly", season.clone()).await;
    assert_eq!(reminders_at(&world, &app, "2026-12-27T23:59:30Z").await, "");
    assert_eq!(reminders_at(&world, &app, "2027-01-03T23:59:30Z").await, "2026-W53 60");
    app.put_board("season", with(season, json!({"window": "all", "remind_before": [45]}))).await;
    assert_eq!(reminders_at(&world, &app, "2027-01-03T23:59:31Z").await, "2026-W53 60, all 45");
    assert_eq!(reminders_at(&world, &app, "2027-01-10T23:59:30Z").await, "2026-W53 60, all 45");
}
