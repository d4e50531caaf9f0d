use serde_json::json;

use crate::support::*;

async fn daily(extra: serde_json::Value) -> (World, Instance) {
    let (world, app) = World::start().await;
    app.put_board("daily", with(json!({"window": "day", "group_size": null, "carry_over": 0.1}), extra)).await;
    (world, app)
}

#[tokio::test]
async fn it_is_seeded_before_midnight_and_topped_up() {
    let (world, app) = daily(json!({})).await;
    app.send([xp("A", 100), xp("B", 80), xp("C", 20)]).await;
    world.set_time("2026-12-25T23:49:59Z");
    app.settle().await;
    assert_eq!(app.top("daily", "2026-12-26").await, "");
    world.set_time("2026-12-25T23:50:00Z");
    app.settle().await;
    assert_eq!(app.top("daily", "2026-12-26").await, "1 A 10, 2 B 8, 3 C 2");
    app.send([xp("C", 40)]).await;
    app.settle().await;

    world.set_time("2026-12-26T00:00:00Z");
    assert_eq!(app.top("daily", "current").await, "1 A 10, 2 B 8, 3 C 6");
    app.send([xp("D", 15), xp("A", 2), xp("B", 2)]).await;
    assert_eq!(app.top("daily", "current").await, "1 D 15, 2 A 12, 3 B 10, 4 C 6");
    let parts =
        "SELECT own_points, carried_points FROM weekboard.standings WHERE period = '2026-12-26' AND user_id = 'A'";
    assert_eq!(world.sql(parts).await, "2 10");
    world.verify().await;
}

#[tokio::test]
async fn it_runs_through_idle_days_and_fades_out() {
    let (world, app) = daily(json!({})).await;
    app.send([xp("A", 100), xp("debt", -19)]).await;
    world.set_time("2026-12-27T12:00:00Z");
    app.settle().await;
    assert_eq!(
        [app.top("daily", "previous").await, app.top("daily", "current").await],
        ["1 A 10, 2 debt -1.9", "1 A 1, 2 debt -0.19"]
    );

    world.set_time("2027-06-01T12:00:00Z");
    app.settle().await;
    let faded = "SELECT user_id, max(period), min(abs(points))::numeric FROM weekboard.standings WHERE board = 'daily' GROUP BY 1 ORDER BY 1";
    assert_eq!(world.sql(faded).await, "A 2027-01-02 0.000001, debt 2027-01-01 0.000001");
    world.verify().await;
}

#[tokio::test]
async fn late_events_and_rebuilds_are_carried_forward() {
    let (world, app) = daily(json!({})).await;
    app.send([xp("today", 1), xp_at("A", 100, "2026-12-23T10:00:00Z"), xp_at("gone", 50, "2026-12-23T10:00:00Z")])
        .await;
    app.settle().await;
    app.send([xp_at("A", 1_000, "2026-12-22T10:00:00Z"), xp_at("gone", -50, "2026-12-23T11:00:00Z")]).await;
    app.settle().await;
    assert_eq!(app.top("daily", "current").await, "1 A 2, 2 today 1");
    app.job("daily", "rebuilds", json!({"from": "2026-12-23", "to": "2026-12-23", "carry_over": 0.5})).await;
    assert_eq!(app.top("daily", "current").await, "1 A 6, 2 today 1");
    world.verify().await;
}

#[tokio::test]
async fn more_users_than_one_chunk_are_all_carried() {
    let (world, app) = daily(json!({})).await;
    app.send((0..4_500).map(|user| xp_at(user, 10, "2026-12-24T10:00:00Z"))).await;
    app.settle().await;
    assert_eq!(
        world.sql("SELECT players, total_points FROM weekboard.group_stats WHERE period = '2026-12-25'").await,
        "4500 4500"
    );
}

#[tokio::test]
async fn dropped_periods_answer_410_and_their_successor_keeps_its_carry() {
    let (world, app) = daily(json!({"keep_periods": 2})).await;
    app.send([xp("A", 1_000)]).await;
    world.set_time("2026-12-28T12:00:00Z");
    app.settle().await;
    app.get("/v1/boards/daily/groups/0?period=2026-12-26").await.problem(410, "keep_periods");
    app.call("POST", "/v1/boards/daily/rebuilds", json!({"from": "2026-12-26", "to": "2026-12-28"}))
        .await
        .problem(410, "2026-12-26");
    assert_eq!(app.send([xp_at("A", 5_000, NOW)]).await["accepted"], 1);

    app.job("daily", "rebuilds", json!({"from": "2026-12-27", "to": "2026-12-28"})).await;
    assert_eq!(
        world.sql("SELECT label, points FROM weekboard.scores WHERE label LIKE '2026-12-%' ORDER BY 1").await,
        "2026-12-27 10, 2026-12-28 1"
    );
    world.verify().await;
}

#[tokio::test]
async fn turning_it_on_leaves_the_past_alone() {
    let (world, app) = daily(json!({"carry_over": 0})).await;
    app.send([xp_at("long ago", 100, "2026-12-21T10:00:00Z"), xp_at("yesterday", 100, "2026-12-24T10:00:00Z")]).await;
    let changed = app.call("PATCH", "/v1/boards/daily", json!({"carry_over": 0.1})).await.ok();
    assert_eq!(changed["effective_from"]["label"], "2026-12-25");
    app.settle().await;
    let standings = "SELECT period, user_id, points FROM weekboard.standings WHERE board = 'daily' ORDER BY 1";
    assert_eq!(
        world.sql(standings).await,
        "2026-12-21 long ago 100, 2026-12-24 yesterday 100, 2026-12-25 yesterday 10"
    );
    world.verify().await;
}
