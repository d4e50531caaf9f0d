//! `keep_periods` leaves the time to fetch a prize list.

use serde_json::json;

use super::{receiver::*, *};

async fn prize_list(app: &Api) -> Reply {
    app.get(&format!("/v1/boards/weekly/standings?period={WEEK}&final=true&max_rank=1")).await
}

#[tokio::test]
async fn after_an_outage_a_period_is_dropped_as_much_later_as_it_closed() {
    let (world, app) = owl_and_fox(&[]).await;
    app.put_board("weekly", json!({"close_after": 600, "keep_periods": 3})).await;
    app.server.stop().await;
    // Three weeks late, and a week after it would have been dropped.
    world.set_time("2027-01-18T00:10:00Z");
    let app = world.instance(&[]).await;
    for now in ["2027-01-18T00:10:00Z", "2027-01-31T23:59:59Z"] {
        settle_at(&world, &app, now).await;
        assert_eq!(prize_list(&app).await.ok()["user_id"], "owl", "at {now}");
    }
    settle_at(&world, &app, "2027-02-01T00:00:00Z").await;
    prize_list(&app).await.problem(410, "dropped");
}

#[tokio::test]
async fn a_period_stays_while_its_webhook_is_being_retried() {
    let (receiver, world) = (Receiver::answering(500).await, World::new().await);
    world.set_time("2026-12-25T12:30:00Z");
    let app = world.instance(&receiver.flags()).await;
    app.put_board("hourly", json!({"window": "hour", "close_after": 0, "keep_periods": 2})).await;
    app.send([xp("owl", 5)]).await;
    // A retry is timed when its failure is recorded, so the clock must not move on before that.
    let failed = async |attempts: u32| {
        let query = format!(
            "SELECT attempts = {attempts} AND next_attempt_at - last_attempt_at < '20 s' \
             FROM weekboard.webhook_deliveries WHERE period = '2026-12-25T12Z'"
        );
        eventually(&format!("attempt {attempts} has failed"), async || world.sql(&query).await == "t").await;
    };
    settle_at(&world, &app, "2026-12-25T13:00:00Z").await;
    failed(1).await;
    let list = async || app.get("/v1/boards/hourly/standings?period=2026-12-25T12Z&final=true").await;
    settle_at(&world, &app, "2026-12-26T13:00:00Z").await;
    assert_eq!(list().await.ok()["user_id"], "owl");

    failed(2).await;
    receiver.answer(200);
    world.set_time("2026-12-26T13:01:00Z");
    eventually("the period is dropped", async || list().await.status == 410).await;
}
