use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::*;

fn times(weight: i64) -> Value {
    json!({"type": "linear", "terms": [{"kind": "xp", "weight": weight}]})
}

#[tokio::test]
async fn a_rebuild_changes_its_range_and_nothing_else() {
    let (world, app) = World::start().await;
    app.send([xp("a", 1), xp_at("a", 1, "2026-12-15T00:00:00Z"), xp_at("a", 1, "2026-12-01T00:00:00Z")]).await;
    let job = app.job("weekly", "rebuilds", json!({"from": "2026-W50", "to": "2026-W51", "policy": times(3)})).await;
    assert_eq!((&job["periods_done"], &job["periods_total"]), (&json!(2), &json!(2)));
    app.send([xp_at("a", 1, "2026-12-08T00:00:00Z")]).await;
    let standings = world.sql("SELECT period, points FROM weekboard.standings ORDER BY 1").await;
    assert_eq!(standings, "2026-W49 1, 2026-W50 3, 2026-W51 3, 2026-W52 1");
}

#[tokio::test]
async fn a_regroup_moves_everyone_at_once() {
    let (world, app) = World::start().await;
    app.send([xp(42, 1), xp("042", 1)]).await;
    assert_eq!(app.ranking("user_id=42").await["group"]["players"], 2);
    app.job("weekly", "regroups", json!({"period": "2026-W52", "total_groups": 100})).await;
    assert_eq!(
        app.ranking("user_id=42").await["group"],
        json!({"id": 78, "first_group": 0, "total_groups": 100, "players": 1})
    );
    app.job("weekly", "regroups", json!({"period": "2026-W52", "total_groups": i32::MAX})).await;
    assert_eq!(app.ranking("user_id=42").await["me"]["rank"], 1);
    world.verify().await;
}

#[tokio::test]
async fn while_a_period_is_rebuilt_readers_see_the_old_one_and_other_periods_take_events() {
    let (world, app) = World::start().await;
    let last_week = "2026-12-15T00:00:00Z";
    app.send([xp_at("a", 1, last_week), xp_at("b", 2, last_week)]).await;
    let held = world.hold_scores("2026-W51").await;
    let id = app
        .call("POST", "/v1/boards/weekly/rebuilds", json!({"from": "2026-W51", "to": "2026-W51", "policy": times(10)}))
        .await
        .ok()["id"]
        .clone();
    world.until_stalled().await;

    let waiting = join_all((0..5).map(|_| app.send([xp_at("a", 1, last_week)])));
    let meanwhile = async {
        assert_eq!(app.get(&format!("/v1/jobs/{id}")).await.ok()["state"], "running");
        app.send([xp("c", 1)]).await;
        assert_eq!(
            [app.top("weekly", "previous").await, app.top("weekly", "current").await],
            ["1 b 2, 2 a 1", "1 c 1"]
        );
        drop(held);
    };
    tokio::join!(waiting, meanwhile);
    app.settle().await;
    assert_eq!(app.top("weekly", "previous").await, "1 a 60, 2 b 20");
}

#[tokio::test]
async fn ingestion_races_rebuilds_and_regroups_on_two_instances() {
    let (world, one) = World::start().await;
    let two = world.instance(&[]).await;
    let writers = join_all((0..6).map(async |writer| {
        for round in 0..30 {
            [&one, &two][writer % 2].send((0..10).map(|user| xp((user + round) % 40, 1))).await;
        }
    }));
    let operator = async {
        for round in 2..=6 {
            one.job("weekly", "rebuilds", json!({"from": "2026-W52", "to": "2026-W52", "policy": times(round)})).await;
            two.job("weekly", "regroups", json!({"period": "2026-W52", "total_groups": round})).await;
        }
    };
    tokio::join!(writers, operator);
    assert_eq!(world.sql("SELECT sum(total_points) FROM weekboard.group_stats").await, "10800");
    assert_eq!(world.sql("SELECT revision FROM weekboard.board_periods").await, "10", "each job ran once");
    world.verify().await;
}

#[tokio::test]
async fn a_job_that_cannot_be_done_fails_with_its_cause_and_changes_nothing() {
    let (world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    world.sql("ALTER TABLE weekboard.scores ADD CONSTRAINT modest CHECK (own_points < 5)").await;
    let id = app
        .call("POST", "/v1/boards/weekly/rebuilds", json!({"from": "2026-W52", "to": "2026-W52", "policy": times(9)}))
        .await
        .ok()["id"]
        .clone();
    app.settle().await;
    let job = app.get(&format!("/v1/jobs/{id}")).await.ok();
    assert!(job["state"] == "failed" && job["error"].as_str().unwrap().contains("modest"), "{job}");
    assert_eq!(app.top("weekly", "current").await, "1 a 1");
}

#[tokio::test]
async fn a_bad_order_is_refused() {
    let (_world, app) = World::start().await;
    for (kind, order, cause) in [
        ("rebuilds", json!({"from": "2026-W52"}), "`to`"),
        ("rebuilds", json!({"from": "2026-W52", "to": "2026-W51"}), "to: 2026-W51 is before 2026-W52"),
        ("rebuilds", json!({"from": "2025-W53", "to": "2026-W51"}), "from: no such week"),
        ("rebuilds", json!({"from": "2026-W52", "to": "2026-W52", "carry_over": 2}), "carry_over"),
        ("rebuilds", json!({"from": "2026-W52", "to": "2026-W52", "policy": {"type": "conversion"}}), "policy.base"),
        ("regroups", json!({"period": "2026-W52", "total_groups": 0}), "total_groups"),
    ] {
        app.call("POST", &format!("/v1/boards/weekly/{kind}"), order).await.problem(422, cause);
    }
    app.get("/v1/jobs/7").await.problem(404, "no job 7");
}

#[tokio::test]
async fn a_rebuild_opens_neither_the_future_nor_empty_periods_that_get_no_new_rules() {
    let (world, app) = World::start().await;
    app.send([xp_at("a", 1, "2026-12-08T00:00:00Z")]).await;
    let periods = "SELECT period FROM weekboard.periods ORDER BY 1";
    app.job("weekly", "rebuilds", json!({"from": "2026-W40", "to": "2027-W10"})).await;
    assert_eq!(world.sql(periods).await, "2026-W50");
    app.job("weekly", "rebuilds", json!({"from": "2026-W51", "to": "2027-W10", "policy": times(2)})).await;
    assert_eq!(world.sql(periods).await, "2026-W50, 2026-W51, 2026-W52");
}

#[tokio::test]
async fn a_job_outlasts_the_statement_timeout_of_its_role() {
    let world = World::new().await;
    world.sql("ALTER ROLE CURRENT_USER SET statement_timeout = '2s'").await;
    let app = world.instance(&[]).await;
    app.send([xp("a", 1)]).await;
    let held = world.hold_scores("2026-W52").await;
    let order = json!({"from": "current", "to": "current", "policy": times(2)});
    app.call("POST", "/v1/boards/weekly/rebuilds", order).await.ok();
    let outlasting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() \
                      AND wait_event = 'transactionid' AND query_start < now() - interval '2.5s'";
    eventually("the job has outlasted it", async || world.sql(outlasting).await == "1").await;
    drop(held);
    app.settle().await;
    assert_eq!(app.top("weekly", "current").await, "1 a 2");
}

#[tokio::test]
async fn erasures_that_wait_for_a_job_do_not_hold_up_hiding() {
    let (world, app) = World::start().await;
    app.send([xp("a", 1), xp("cheat", 9)]).await;
    let held = world.hold_scores("2026-W52").await;
    let order = json!({"from": "current", "to": "current", "policy": times(2)});
    app.call("POST", "/v1/boards/weekly/rebuilds", order).await.ok();
    world.until_stalled().await;
    let erasing = join_all((0..5).map(|_| app.call("DELETE", "/v1/users/a", "")));
    let hiding = async {
        let waiting =
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
        eventually("an erasure waits", async || world.sql(waiting).await != "0").await;
        assert_eq!(app.call("PUT", "/v1/users/cheat/hidden", "").await.status, 204);
        drop(held);
    };
    assert!(tokio::join!(erasing, hiding).0.iter().any(|reply| reply.status == 204));
    assert_eq!(app.top("weekly", "current").await, "");
}

#[tokio::test]
async fn verify_raises_no_alarm_beside_live_writes() {
    let (world, app) = World::start().await;
    let verifying = async {
        for _ in 0..3 {
            world.verify().await;
        }
    };
    let writing = async {
        loop {
            app.send((0..50).map(|user| xp(user, 1))).await;
        }
    };
    tokio::select! {
        () = verifying => assert_ne!(app.top("weekly", "current").await, ""),
        _ = writing => {}
    }
}
