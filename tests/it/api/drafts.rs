//! Periods that are large enough to be split, regrouped and rebuilt beside their events.

use serde_json::{Value, json};
use sqlx::PgConnection;

use crate::support::*;

const USERS: usize = 12_000;
const TOTALS: &str = "SELECT count(*), sum(points) FROM weekboard.standings WHERE period = '2026-W52'";

fn doubled() -> Value {
    json!({"from": "2026-W52", "to": "2026-W52", "policy": {"type": "linear", "terms": [{"kind": "xp", "weight": 2}]}})
}

async fn crowded(settings: Value) -> (World, Instance) {
    let (world, app) = World::start().await;
    app.put_board("weekly", settings).await;
    for first in (0..USERS).step_by(4_000) {
        app.send((first..first + 4_000).map(|user| xp(user, 1))).await;
    }
    (world, app)
}

/// Stalls the next draft midway, until the connection is dropped, by writing one of its rows first.
async fn hold_draft(world: &World) -> PgConnection {
    let hold = "BEGIN; INSERT INTO weekboard.scores (period_id, user_id, label, total_groups, tally, own_points) \
                SELECT last_value + 1, '5000', '', 1, '{}', 0 FROM weekboard.board_periods_id_seq";
    let mut conn = world.connect().await;
    sqlx::raw_sql(hold).execute(&mut conn).await.unwrap();
    conn
}

/// More users score than one round takes, and a newcomer too. The old ranking shows them at once.
async fn score_during_the_draft(world: &World, app: &Instance, held: PgConnection) {
    world.until_stalled().await;
    app.send((0..3_000).map(|user| xp(user, 1)).chain([xp("newcomer", 50)])).await;
    assert_eq!(app.ranking("user_id=newcomer").await["me"]["points"], 50);
    drop(held);
    app.settle().await;
}

#[tokio::test]
async fn a_regroup_takes_events_meanwhile_and_leaves_no_old_rows() {
    let (world, app) = crowded(json!({"total_groups": 400})).await;
    let (other, held) = (world.instance(&[]).await, hold_draft(&world).await);
    other.ranking("user_id=7").await;
    app.call("POST", "/v1/boards/weekly/regroups", json!({"period": "current", "total_groups": 333})).await.ok();
    score_during_the_draft(&world, &app, held).await;

    other.send([xp(7, 100)]).await;
    let ranking = other.ranking("user_id=7").await;
    assert_eq!((&ranking["group"]["total_groups"], &ranking["me"]["points"]), (&json!(333), &json!(102)));
    assert_eq!(world.sql(TOTALS).await, "12001 15150");
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.scores").await, "12001");
    world.verify().await;
}

#[tokio::test]
async fn a_rebuild_takes_events_meanwhile_and_hands_on_their_carry() {
    let (world, app) = crowded(json!({"total_groups": 400, "carry_over": 0.5})).await;
    world.set_time("2026-12-27T23:55:00Z");
    app.settle().await;
    let held = hold_draft(&world).await;
    app.call("POST", "/v1/boards/weekly/rebuilds", doubled()).await.ok();
    score_during_the_draft(&world, &app, held).await;

    assert_eq!(world.sql(TOTALS).await, "12001 30100");
    assert_eq!(world.sql(&TOTALS.replace("W52", "W53")).await, "12001 15050");
    world.verify().await;
}

#[tokio::test]
async fn a_rebuild_in_waves_keeps_every_place() {
    let (world, app) = crowded(json!({"groups_per_wave": 2})).await;
    let places = "SELECT md5(string_agg(user_id || ':' || group_id, ' ' ORDER BY user_id)) FROM weekboard.standings \
                  WHERE user_id <> 'newcomer'";
    let (before, held) = (world.sql(places).await, hold_draft(&world).await);
    app.call("POST", "/v1/boards/weekly/rebuilds", doubled()).await.ok();
    score_during_the_draft(&world, &app, held).await;

    assert_eq!((world.sql(TOTALS).await.as_str(), world.sql(places).await), ("12001 30100", before));
    app.send([xp("later", 1)]).await;
    assert_eq!(app.ranking("user_id=later").await["group"]["first_group"], 400);
    world.verify().await;
}

#[tokio::test]
async fn a_league_splits_beside_its_events() {
    let leagues = json!([{"name": "low", "promote": 5}, {"name": "high"}]);
    let (world, app) = crowded(json!({"close_after": 600, "leagues": leagues, "expected_players": 6_000})).await;
    let held = hold_draft(&world).await;
    app.send([xp("one too many", 1)]).await;
    score_during_the_draft(&world, &app, held).await;

    assert_eq!(app.ranking("user_id=newcomer").await["group"]["total_groups"], 400);
    assert_eq!(world.sql(TOTALS).await, "12002 15051");
    world.verify().await;
}

#[tokio::test]
async fn a_cancelled_draft_leaves_the_period_as_it_was() {
    let (world, app) = crowded(json!({"total_groups": 400})).await;
    let held = hold_draft(&world).await;
    let job = app.order_rebuild("weekly", doubled()).await;
    world.until_stalled().await;
    app.call("DELETE", &job, "").await.ok();
    score_during_the_draft(&world, &app, held).await;

    assert_eq!(world.sql(TOTALS).await, "12001 15050");
    world.verify().await;
}
