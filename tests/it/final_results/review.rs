//! The time between `late_at` and the close.

use serde_json::json;

use super::{receiver::*, *};

const LATE_AT: &str = "2026-12-28T00:01:00Z";

async fn patch(app: &Api, settings: Value) -> Reply {
    app.call("PATCH", "/v1/boards/weekly", settings).await
}

/// `late_at` and `closes_at` of `WEEK`, which the API and the view must agree on.
async fn deadlines(world: &World, app: &Api) -> Value {
    let (status, in_utc) = (period(app, "weekly", WEEK).await, "'YYYY-MM-DD\"T\"HH24:MI:SS\"Z\"'");
    let view = format!(
        "SELECT json_build_array(to_char(late_at, {in_utc}), to_char(closes_at, {in_utc})) FROM weekboard.periods WHERE period = '{WEEK}'"
    );
    let deadlines = json!([status["late_at"], status["closes_at"]]);
    assert_eq!(serde_json::from_str::<Value>(&world.psql(&view)).unwrap(), deadlines);
    deadlines
}

#[tokio::test]
async fn in_review_only_corrections_change_a_period() {
    let receiver = Receiver::answering(200).await;
    let (world, app) = owl_and_fox(&receiver.flags()).await;
    app.send([named("cheat", xp("bat", 900)), xp("elk", 45), xp("guest", 30)]).await;
    patch(&app, json!({"late_after": 60})).await.ok();
    settle_at(&world, &app, "2026-12-28T00:00:59Z").await;
    assert_eq!(app.send([xp_at("owl", 1, SUNDAY)]).await["late"], 0);
    settle_at(&world, &app, LATE_AT).await;
    let data = json!({"board": "weekly", "period": period(&app, "weekly", WEEK).await});
    assert_eq!(
        receiver.message(0).await.verified(),
        json!({"type": "period.in_review", "timestamp": LATE_AT, "data": data})
    );
    assert_eq!((&data["period"]["late_at"], &data["period"]["final"]), (&json!(LATE_AT), &json!(false)));

    assert_eq!(app.send([xp_at("elk", 500, SUNDAY)]).await["late"], 1);
    let slow = world.instance_on(weekboard::Clock::from_fn(|| time(SUNDAY)), &[]).await.unwrap();
    assert_eq!(slow.send([xp("elk", 500)]).await["late"], 1, "by a clock that is behind");
    drop(slow);
    let doubled =
        with(range(WEEK, WEEK), json!({"policy": {"type": "linear", "terms": [{"kind": "xp", "weight": 2}]}}));
    app.call("POST", "/v1/boards/weekly/rebuilds", doubled).await.problem(409, "takes no more events");
    app.job("weekly", "rebuilds", range(WEEK, WEEK)).await;
    assert_eq!(app.top("weekly", WEEK).await, "1 bat 900, 2 owl 51, 3 elk 45, 4 fox 40, 5 guest 30");
    world.verify().await;

    void(&app, "bat", "cheat").await;
    hide(&app, "owl").await;
    app.call("POST", "/v1/users/fox/merges", json!({"from": "guest"})).await.ok();
    settle_at(&world, &app, CLOSES_AT).await;
    assert_final(&world, &app, "1 fox 70, 2 elk 45", 2).await;
    let sent = "SELECT type, results_version FROM weekboard.webhook_deliveries ORDER BY created_at";
    assert_eq!(world.sql(sent).await, "period.in_review null, period.closed 1");
    app.job("weekly", "rebuilds", reopening(WEEK, WEEK)).await;
    assert_final(&world, &app, "1 elk 1045, 2 fox 70", 2).await;
}

#[tokio::test]
async fn changing_late_after_uncounts_no_event_and_ends_no_review() {
    let (world, app) = owl_and_fox(&[]).await;
    assert_eq!(deadlines(&world, &app).await, json!([CLOSES_AT, CLOSES_AT]));
    patch(&app, json!({"late_after": 601})).await.problem(422, "at most close_after");
    patch(&app, json!({"late_after": 1, "close_after": null})).await.problem(422, "needs a close_after");

    let five_past = "2026-12-28T00:05:00Z";
    settle_at(&world, &app, five_past).await;
    app.send([xp_at("fox", 20, SUNDAY)]).await;
    assert_eq!(patch(&app, json!({"late_after": 60})).await.ok()["effects"]["reviews"]["first"], WEEK);
    settle_at(&world, &app, "2026-12-28T00:06:00Z").await;
    patch(&app, json!({"late_after": 3_000, "close_after": 3_600})).await.ok();
    assert_eq!(deadlines(&world, &app).await, json!([five_past, "2026-12-28T01:00:00Z"]));
    assert_eq!(app.send([xp_at("owl", 100, SUNDAY)]).await["late"], 1);
    app.job("weekly", "rebuilds", range(WEEK, WEEK)).await;
    assert_eq!(app.top("weekly", WEEK).await, "1 fox 60, 2 owl 50");

    // Without a close, there is nothing to review for.
    patch(&app, json!({"late_after": null, "close_after": null})).await.ok();
    assert_eq!(deadlines(&world, &app).await, json!([null, null]));
    assert_eq!(app.send([xp_at("owl", 1, SUNDAY)]).await["late"], 0);
    patch(&app, json!({"late_after": 1_200, "close_after": 1_800})).await.ok();
    assert_eq!(deadlines(&world, &app).await, json!(["2026-12-28T00:20:00Z", "2026-12-28T00:30:00Z"]));
    settle_at(&world, &app, "2026-12-28T00:30:00Z").await;
    assert_final(&world, &app, "1 fox 60, 2 owl 51", 2).await;
}
