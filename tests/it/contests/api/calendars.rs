use serde_json::json;

use crate::contests::*;

#[tokio::test]
async fn a_week_starts_on_any_day_and_is_named_by_its_fourth() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"week_starts": "sunday"})).await;
    app.send([
        xp_at("owl", 5, "2026-12-20T00:00:00Z"),
        xp_at("owl", 7, MONDAY),
        xp_at("owl", 1, "2026-12-19T23:59:59Z"),
    ])
    .await;
    assert_everywhere(&world, &app, "2026-W52", "1 owl 12").await;
    assert_eq!(app.top("weekly", "previous").await, "1 owl 1");

    app.put_board("fridays", json!({"week_starts": "friday"})).await;
    let period = &app.get("/v1/boards/fridays/groups/0").await.ok()["period"];
    assert_eq!((&period["label"], &period["starts_at"]), (&json!("2026-W53"), &json!("2026-12-25T00:00:00Z")));
}

#[tokio::test]
async fn a_day_starts_at_any_time() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"window": "day", "timezone": "Asia/Seoul", "day_starts": "04:00"})).await;
    app.send([xp_at("owl", 5, "2026-12-22T03:59:00+09:00"), xp_at("fox", 7, "2026-12-22T04:00:00+09:00")]).await;
    assert_eq!([app.top("weekly", "2026-12-21").await, app.top("weekly", "2026-12-22").await], ["1 owl 5", "1 fox 7"]);

    for (day_starts, label, starts_at) in
        [("02:30", "2026-03-08", "2026-03-08T07:00:00Z"), ("01:30", "2026-11-01", "2026-11-01T05:30:00Z")]
    {
        app.put_board("odd", json!({"window": "day", "timezone": "America/New_York", "day_starts": day_starts})).await;
        assert_eq!(
            app.get(&format!("/v1/boards/odd/groups/0?period={label}")).await.ok()["period"]["starts_at"],
            starts_at
        );
    }
}

#[tokio::test]
async fn a_season_counts_between_its_bounds_and_closes() {
    let (world, app) = World::start().await;
    let season = json!({"window": "all", "starts_at": "2026-12-01T00:00:00Z", "ends_at": "2026-12-26T00:00:00Z", "close_after": 60});
    app.put_board("weekly", season).await;
    app.send([xp_at("owl", 1_000, "2026-11-30T23:59:59Z"), xp_at("owl", 5, "2026-12-01T00:00:00Z")]).await;
    app.job("weekly", "rebuilds", json!({"from": "all", "to": "all"})).await;
    assert_everywhere(&world, &app, "all", "1 owl 5").await;
    assert_eq!(app.get("/v1/boards/weekly/history?user_id=owl").await.ok()["periods"], json!([]));

    patch(&app, json!({"ends_at": "2026-12-27T00:00:00Z"})).await.ok();
    world.set_time("2026-12-26T23:56:00Z");
    patch(&app, json!({"ends_at": "2026-12-28T00:00:00Z"})).await.problem(409, "five minutes");
    app.send([xp("fox", 7), xp_at("fox", 100, "2026-12-27T00:00:00Z")]).await;
    world.set_time("2026-12-27T00:01:00Z");
    app.settle().await;
    assert_eq!(app.send([xp_at("owl", 50, MONDAY), xp("owl", 9)]).await["late"], 1);

    assert_everywhere(&world, &app, "all", "1 fox 7, 2 owl 5").await;
    let past = &app.get("/v1/boards/weekly/history?user_id=owl").await.ok()["periods"][0];
    let period = json!({"label": "all", "starts_at": "2026-12-01T00:00:00Z", "ends_at": "2026-12-27T00:00:00Z", "late_at": "2026-12-27T00:01:00Z", "closes_at": "2026-12-27T00:01:00Z", "final": true});
    assert_eq!((&past["period"], &past["me"]["rank"]), (&period, &json!(2)));
    assert_eq!(world.sql("SELECT period FROM weekboard.webhook_deliveries").await, "all");
}

#[tokio::test]
async fn other_windows_keep_their_bounds_and_an_import_dates_rows_within_the_season() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"starts_at": "2025-01-08T12:00:00Z"})).await;
    app.send([xp_at("fox", 9, "2025-01-07T00:00:00Z")]).await;
    world.cli_reading(&["import", "-", "--period", "2025-W02"], "user_id,amount\nowl,5").await.ok();
    world.cli_reading(&["import", "-", "--period", "2025-W01"], "user_id,amount\nowl,5").await.fails_with("starts_at");
    app.settle().await;
    assert_everywhere(&world, &app, "2025-W02", "1 owl 5").await;
    assert_eq!(app.ranking("user_id=owl&period=2025-W02").await["period"]["starts_at"], "2025-01-06T00:00:00Z");
}

#[tokio::test]
async fn bad_settings_are_refused_with_the_field_and_the_cause() {
    let (_world, app) = World::start().await;
    for (settings, field, cause) in [
        (json!({"week_starts": "Sun"}), "week_starts", "sunday"),
        (json!({"week_starts": "sunday", "window": "day"}), "week_starts", "window day"),
        (json!({"day_starts": "24:00"}), "day_starts", "23:59"),
        (json!({"day_starts": "04:00", "window": "hour"}), "day_starts", "window hour"),
        (json!({"starts_at": "2026-12-01"}), "starts_at", "RFC 3339"),
        (json!({"starts_at": MONDAY, "ends_at": MONDAY}), "ends_at", "after starts_at"),
        (json!({"window": "all", "starts_at": MONDAY, "close_after": 1}), "close_after", "ends_at"),
        (json!({"window": "all", "ends_at": MONDAY, "carry_over": 0.5}), "carry_over", "season"),
        (json!({"order": "asc"}), "order", "exactly one kind"),
        (json!({"order": "asc", "kinds": ["lap"]}), "order", "term"),
        (with(time_trial(), json!({"carry_over": 0.5})), "order", "carry_over"),
        (json!({"ties": "first"}), "ties", "earliest"),
        (json!({"where": {}}), "where", "1 to 16"),
        (json!({"where": {"course": {"id": 1}}}), "where.course", "text, a number"),
        (json!({"where": {"course": []}}), "where.course", "values"),
        (json!({"where": {"course": "\u{0}"}}), "where.course", "u0000"),
    ] {
        let problem = app.call("PUT", "/v1/boards/bad", &settings).await.problem(422, cause);
        assert_eq!(problem["errors"][0]["field"], field, "{settings}");
    }
    app.send([xp("owl", 1)]).await;
    for (field, value) in
        [("week_starts", "sunday"), ("day_starts", "04:00"), ("starts_at", MONDAY), ("ends_at", MONDAY)]
    {
        patch(&app, json!({field: value})).await.problem(409, field);
    }
    patch(&app, time_trial()).await.problem(409, "order");
}
