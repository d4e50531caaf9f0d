use serde_json::json;

use crate::final_results::*;

const DAYS: &str = "SELECT period, rank, user_id, points FROM weekboard.standings WHERE board = 'daily' ORDER BY 1, 2";

async fn daily() -> (World, Instance) {
    let (world, app) = World::start().await;
    app.put_board("daily", json!({"window": "day", "group_size": null, "carry_over": 0.1, "close_after": 600})).await;
    app.send([named("first", xp("owl", 1_000))]).await;
    (world, app)
}

#[tokio::test]
async fn what_came_in_time_is_carried_and_what_came_late_only_after_a_reopening() {
    let (world, app) = daily().await;
    world.set_time("2026-12-26T00:09:00Z");
    app.send([xp_at("fox", 500, NOW)]).await;
    settle_at(&world, &app, "2026-12-27T12:00:00Z").await;
    app.send([xp_at("fox", 1_500, NOW)]).await;
    void(&app, "owl", "first").await;
    app.job("daily", "rebuilds", range("2026-12-25", "2026-12-27")).await;
    let closed = "2026-12-25 1 owl 1000, 2026-12-25 2 fox 500, 2026-12-26 1 owl 100, 2026-12-26 2 fox 50, \
                  2026-12-27 1 owl 10, 2026-12-27 2 fox 5";
    assert_eq!(world.sql(DAYS).await, closed);
    world.verify().await;

    app.call("POST", "/v1/boards/daily/rebuilds", reopening("2026-12-25", "2026-12-25"))
        .await
        .problem(422, "2026-12-26");
    assert_eq!(world.sql(DAYS).await, closed);
    app.job("daily", "rebuilds", reopening("2026-12-25", "2026-12-26")).await;
    assert_eq!(world.sql(DAYS).await, "2026-12-25 1 fox 2000, 2026-12-26 1 fox 200, 2026-12-27 1 fox 20");
    world.verify().await;
}

#[tokio::test]
async fn an_erased_user_leaves_a_gap_where_they_had_only_carry() {
    let (world, app) = daily().await;
    app.send([xp("fox", 500)]).await;
    settle_at(&world, &app, "2026-12-27T12:00:00Z").await;
    erase(&app, "owl").await;
    app.job("daily", "rebuilds", range("2026-12-25", "2026-12-27")).await;
    assert_eq!(world.sql(DAYS).await, "2026-12-25 2 fox 500, 2026-12-26 2 fox 50, 2026-12-27 1 fox 5");
    world.verify().await;
}

#[tokio::test]
async fn a_void_takes_back_what_was_carried() {
    let (world, app) = daily().await;
    app.send([xp("fox", 500), named("bug", xp("fox", 9_000))]).await;
    settle_at(&world, &app, "2026-12-26T00:05:00Z").await;
    void(&app, "owl", "first").await;
    void(&app, "fox", "bug").await;
    settle_at(&world, &app, "2026-12-26T00:10:00Z").await;
    assert_eq!(world.sql(DAYS).await, "2026-12-25 1 fox 500, 2026-12-26 1 fox 50");
    world.verify().await;
}
