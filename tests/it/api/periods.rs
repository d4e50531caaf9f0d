use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn iso_weeks_span_the_new_year() {
    let (world, app) = World::start().await;
    world.set_time("2027-01-05T00:00:00Z");
    app.send([
        xp_at("a", 1, "2024-12-31T12:00:00Z"),
        xp_at("a", 2, "2025-01-02T12:00:00Z"),
        xp_at("a", 5, "2026-12-31T12:00:00Z"),
        xp_at("a", 7, "2027-01-01T12:00:00Z"),
        xp_at("b", 1, "2026-12-27T23:59:59.9999999Z"),
        xp_at("c", 1, "2026-12-28T00:00:00Z"),
    ])
    .await;
    assert_eq!(app.top("weekly", "2025-W01").await, "1 a 3");
    assert_eq!(app.top("weekly", "2026-W52").await, "1 b 1");
    assert_eq!(app.top("weekly", "2026-W53").await, "1 a 12, 2 c 1");
    assert_eq!(app.ranking("user_id=a&period=previous").await["period"]["label"], "2026-W53");
    assert_eq!(app.top("weekly", "2031-W07").await, "");
    world.verify().await;
}

#[tokio::test]
async fn monday_comes_on_a_warm_cache_and_a_late_event_counts_in_the_old_week() {
    let (world, app) = World::start().await;
    world.set_time("2026-12-27T23:59:59Z");
    app.send([xp("a", 5)]).await;
    assert_eq!(app.top("weekly", "current").await, "1 a 5");

    world.set_time("2026-12-28T00:10:00Z");
    assert_eq!(
        (app.top("weekly", "current").await, app.top("weekly", "previous").await),
        (String::new(), "1 a 5".to_owned())
    );
    app.send([xp_at("a", 2, "2026-12-27T23:50:00Z")]).await;
    app.settle().await;
    assert_eq!(
        (app.top("weekly", "current").await, app.top("weekly", "previous").await),
        (String::new(), "1 a 7".to_owned())
    );
    assert_eq!(
        world.sql("SELECT count(*) FROM weekboard.scores").await,
        "1",
        "nothing is written per user at the turn"
    );
}

#[tokio::test]
async fn each_window_has_its_label_and_bounds() {
    let (_world, app) = World::start().await;
    for (settings, period, expected) in [
        (
            json!({"timezone": "America/New_York"}),
            "2026-W44",
            json!(["2026-W44", "2026-10-26T04:00:00Z", "2026-11-02T05:00:00Z"]),
        ),
        (
            json!({"window": "hour", "timezone": "Asia/Kathmandu"}),
            "current",
            json!(["2026-12-25T12Z", "2026-12-25T12:00:00Z", "2026-12-25T13:00:00Z"]),
        ),
        (
            json!({"window": "day", "timezone": "Asia/Seoul"}),
            "current",
            json!(["2026-12-25", "2026-12-24T15:00:00Z", "2026-12-25T15:00:00Z"]),
        ),
        (json!({"window": "month"}), "previous", json!(["2026-11", "2026-11-01T00:00:00Z", "2026-12-01T00:00:00Z"])),
        (json!({"window": "all"}), "current", json!(["all", null, null])),
    ] {
        app.put_board("weekly", settings).await;
        let found = &app.ranking(&format!("user_id=a&period={period}")).await["period"];
        assert_eq!(json!([found["label"], found["starts_at"], found["ends_at"]]), expected);
    }
    app.get("/v1/boards/weekly/groups/0?period=previous").await.problem(400, "no previous period");
}

#[tokio::test]
async fn an_hour_that_repeats_in_the_databases_zone_is_two_periods() {
    let (world, app) = World::start().await;
    app.put_board("hourly", json!({"window": "hour"})).await;
    app.send([xp_at("a", 1, "2022-11-06T06:30:00Z"), xp_at("a", 2, "2022-11-06T07:30:00Z")]).await;
    let standings = world.sql("SELECT period, points FROM weekboard.standings WHERE board = 'hourly' ORDER BY 1").await;
    assert_eq!(standings, "2022-11-06T06Z 1, 2022-11-06T07Z 2");
}

#[tokio::test]
async fn week_labels_agree_with_postgresql_for_every_day_of_the_century() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"total_groups": 1})).await;
    world.set_time("2101-01-01T00:00:00Z");
    let days: Vec<_> = (0..36_890).map(|day| time("2000-01-01T12:00:00Z") + chrono::TimeDelta::days(day)).collect();
    for days in days.chunks(6_000) {
        app.send(days.iter().map(|day| xp_at("a", 1, &day.to_rfc3339()))).await;
    }
    let comparison = r#"
        SELECT sum(days), count(*) FILTER (WHERE days IS DISTINCT FROM points OR starts_at <> monday)
        FROM (SELECT to_char(day, 'IYYY-"W"IW') AS period, count(*) AS days, date_trunc('week', min(day)) AT TIME ZONE 'UTC' AS monday
              FROM generate_series(timestamp '2000-01-01', '2100-12-31', '1 day') day GROUP BY 1) weeks
        FULL JOIN weekboard.standings USING (period) FULL JOIN weekboard.periods USING (period)"#;
    assert_eq!(world.sql(comparison).await, "36890 0");
}
