use serde_json::{Value, json};

use crate::final_results::*;

async fn close_after(app: &Instance, seconds: Value) {
    app.call("PATCH", "/v1/boards/weekly", json!({"close_after": seconds})).await.ok();
    app.settle().await;
}

#[tokio::test]
async fn a_bad_setting_is_refused_and_stores_nothing() {
    let (_world, app) = owl_and_fox(&[]).await;
    let before = app.get("/v1/boards").await.ok();
    for (settings, cause) in [
        (json!({"close_after": -1}), "close_after"),
        (json!({"close_after": 1.5}), "close_after"),
        (json!({"close_after": "ten minutes"}), "close_after"),
        (json!({"close_after": 366 * 86_400 + 1}), "close_after"),
        (json!({"close_after": 600, "window": "all", "group_size": null}), "close_after"),
        (json!({"close_after": 600, "keep_periods": 1}), "keep_periods"),
    ] {
        app.call("PUT", "/v1/boards/other", settings).await.problem(422, cause);
    }
    app.call("PATCH", "/v1/boards/weekly", json!({"keep_periods": 1})).await.problem(422, "keep_periods");
    assert_eq!(app.get("/v1/boards").await.ok(), before);
    app.put_board("other", json!({"close_after": 366 * 86_400, "keep_periods": 2})).await;
}

#[tokio::test]
async fn turning_it_on_closes_the_past_with_what_had_counted() {
    let (world, app) = World::start().await;
    app.send([xp("owl", 50)]).await;
    settle_at(&world, &app, "2026-12-30T00:00:00Z").await;
    assert_eq!(app.send([xp_at("fox", 40, SUNDAY)]).await["late"], 0);
    let open = period(&app, "weekly", WEEK).await;
    assert_eq!((&open["closes_at"], &open["final"]), (&Value::Null, &json!(false)));

    close_after(&app, json!(600)).await;
    assert_eq!(period(&app, "weekly", WEEK).await["closes_at"], "2026-12-30T00:00:00Z");
    assert_eq!(app.send([xp_at("fox", 100, SUNDAY)]).await["late"], 1);
    app.job("weekly", "rebuilds", range(WEEK, WEEK)).await;
    assert_final(&world, &app, "1 owl 50, 2 fox 40", 2).await;
}

#[tokio::test]
async fn a_change_moves_the_close_of_an_open_period() {
    let (world, app) = owl_and_fox(&[]).await;
    world.set_time("2026-12-28T00:05:00Z");
    close_after(&app, json!(3_600)).await;
    settle_at(&world, &app, "2026-12-28T00:30:00Z").await;
    assert_eq!(period(&app, "weekly", WEEK).await["closes_at"], "2026-12-28T01:00:00Z");
    assert_eq!(app.send([xp_at("fox", 5, SUNDAY)]).await["late"], 0);
    close_after(&app, json!(0)).await;
    assert_eq!(period(&app, "weekly", WEEK).await["closes_at"], "2026-12-28T00:30:00Z");
    assert_final(&world, &app, "1 owl 50, 2 fox 45", 2).await;
}

#[tokio::test]
async fn no_change_reopens_a_period_that_is_past_its_close() {
    for (seconds, settled) in [(json!(30 * 86_400), true), (Value::Null, true), (Value::Null, false)] {
        let (world, app) = owl_and_fox(&[]).await;
        world.set_time("2026-12-28T00:11:00Z");
        if settled {
            app.settle().await;
        }
        close_after(&app, seconds).await;
        assert_eq!(app.send([xp_at("fox", 100, SUNDAY), xp_at("fox", 1, "2026-03-04T00:00:00Z")]).await["late"], 2);
        assert_eq!(period(&app, "weekly", WEEK).await["closes_at"], CLOSES_AT);
        settle_at(&world, &app, "2027-01-05T00:00:00Z").await;
        assert_eq!(period(&app, "weekly", "2026-W53").await["final"], false);
        assert_final(&world, &app, "1 owl 50, 2 fox 40", 2).await;
    }
}

#[tokio::test]
async fn keep_periods_drops_no_period_before_it_is_final() {
    let (world, app) = World::start().await;
    app.put_board("daily", json!({"window": "day", "keep_periods": 2, "close_after": 5 * 86_400})).await;
    app.send([xp("owl", 1)]).await;
    settle_at(&world, &app, "2026-12-30T12:00:00Z").await;
    assert_eq!(app.send([xp_at("owl", 1, NOW)]).await["late"], 0);
    assert_eq!(app.top("daily", "2026-12-25").await, "1 owl 2");
    settle_at(&world, &app, "2027-01-03T12:00:00Z").await;
    app.get("/v1/boards/daily/groups/0?period=2026-12-25").await.problem(410, "keep_periods");
    world.verify().await;
}
