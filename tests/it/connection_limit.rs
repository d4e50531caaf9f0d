//! Everything works within `WEEKBOARD_DATABASE_CONNECTIONS`.

use futures_util::future::{join, join_all};
use serde_json::json;
use sqlx::{AssertSqlSafe, PgConnection};

use crate::support::{receiver::Receiver, *};

const EXPORT: &str = "/v1/boards/weekly/standings";

/// Keeps whatever `statement` locks or sees, until the connection is dropped.
async fn hold(world: &World, statement: &str) -> PgConnection {
    let mut conn = world.connect().await;
    sqlx::raw_sql(AssertSqlSafe(format!("BEGIN; {statement}"))).execute(&mut conn).await.unwrap();
    conn
}

async fn sessions(world: &World, condition: &str) -> usize {
    let count = "SELECT count(*) FROM pg_stat_activity \
                 WHERE datname = current_database() AND application_name = 'weekboard'";
    world.sql(&format!("{count} AND {condition}")).await.parse().unwrap()
}

async fn until_waiting(world: &World, event: &str, count: usize) {
    let waiting = format!("wait_event = '{event}'");
    eventually(&format!("{count} have {waiting}"), async || sessions(world, &waiting).await == count).await;
}

#[tokio::test]
async fn a_limit_that_is_too_low_is_refused() {
    let world = World::new().await;
    for value in ["9", "0", "many"] {
        let refusal = run(world.command(&["serve"]).env("WEEKBOARD_DATABASE_CONNECTIONS", value), b"");
        refusal.fails_with("WEEKBOARD_DATABASE_CONNECTIONS must be a whole number of at least 10");
    }
    let refusal = world.try_instance(&["--database-connections", "9"]).await.err().unwrap();
    assert!(refusal.to_string().contains("at least 10"), "{refusal}");
    for value in ["", "10", "4000000000"] {
        run(world.command(&["migrate"]).env("WEEKBOARD_DATABASE_CONNECTIONS", value), b"").ok();
    }
}

#[tokio::test]
async fn a_burst_fits_a_pooler_that_allows_fifteen_connections() {
    let (world, redis) = (World::new().await, RedisServer::start().await);
    // A sixteenth connection would wait there until another is closed.
    let pooler = PgBouncer::start(&world, "default_pool_size = 15").await;
    let flags = ["--database-url", &pooler.url, "--database-connections", "15", "--redis-url", &redis.url()];
    let app = world.instance(&flags).await;
    app.put_board("weekly", json!({"total_groups": 50})).await;
    app.put_board("everyone", json!({"group_size": null})).await;
    app.send((0..1_500).map(|user| with(xp(user, 1), json!({"event_id": "first"})))).await;

    // Enough to fill every pool, and few enough that a slow machine serves the last within a read's time limit.
    let players = join_all((0..24).map(async |user| {
        app.send([xp(user, 1)]).await;
        for path in [format!("boards/weekly/ranking?user_id={user}"), format!("users/{user}"), "boards".to_owned()] {
            app.get(&format!("/v1/{path}")).await.ok();
        }
        app.call("PUT", &format!("/v1/users/{user}/profile"), json!({"name": "Owl"})).await.ok();
    }));
    let moderators = join_all((1_000..1_010).map(async |user| {
        app.call("PUT", &format!("/v1/users/{user}/hidden"), "").await.ok();
        app.call("DELETE", &format!("/v1/users/{}/events/first", user + 100), "").await.ok();
    }));
    let exports = join_all((0..3).map(async |_| app.get(EXPORT).await.ok()));
    tokio::join!(
        players,
        moderators,
        exports,
        app.job("weekly", "rebuilds", json!({"from": "current", "to": "current"}))
    );

    // The connections that the burst has left idle are there for any work.
    app.call("PUT", "/v1/users/1499/hidden", "").await.ok();
    assert_eq!(app.get(EXPORT).await.text.lines().count(), 1_479);
    let from_redis = async || {
        app.get("/v1/boards/everyone/ranking?user_id=7").await.ok();
        app.reads("redis").await > 0.0
    };
    eventually("Redis answers", from_redis).await;
    world.verify().await;
}

#[tokio::test]
async fn under_the_lowest_limit_slow_work_of_every_kind_holds_up_no_other() {
    let (world, receiver) = (World::new().await, Receiver::answering(204).await);
    world.cli(&["migrate"]).await.ok();
    world.sql("DROP INDEX weekboard.hidden_users").await;
    // A concurrent build waits for older snapshots, on two connections.
    let old_snapshot = hold(&world, "SELECT 1").await;
    let app = world.instance(&[&["--database-connections", "10"][..], &receiver.flags()].concat()).await;
    until_waiting(&world, "virtualxid", 1).await;

    app.put_board("weekly", json!({"total_groups": 400})).await;
    app.put_board("runs", json!({"window": "day", "kinds": ["run"], "close_after": 0})).await;
    for first in [0, 4_000, 8_000] {
        app.send((first..first + 4_000).map(|user| xp(user, 1))).await;
    }
    let last_week = |event_id: &str| with(xp_at("owl", 5, "2026-12-15T00:00:00Z"), json!({"event_id": event_id}));
    app.send([last_week("first")]).await;

    // A draft follows the change log on a second connection. This row stalls it.
    let draft_row = "INSERT INTO weekboard.scores (period_id, user_id, label, total_groups, tally, own_points) \
                     SELECT last_value + 1, '5000', '', 1, '{}', 0 FROM weekboard.board_periods_id_seq";
    let draft = hold(&world, draft_row).await;
    let order = json!({"period": "2026-W52", "total_groups": 333});
    let job = format!("/v1/jobs/{}", app.call("POST", "/v1/boards/weekly/regroups", order).await.ok()["id"]);
    until_waiting(&world, "transactionid", 1).await;

    // Unlike LOCK, this leaves the view's tables alone.
    let view = hold(&world, "ALTER VIEW weekboard.standings RESET (check_option)").await;
    let exports = join_all((0..3).map(async |_| app.get(&format!("{EXPORT}?period=2026-W51")).await));
    let meanwhile = async {
        until_waiting(&world, "relation", 2).await;
        let row = world.hold_scores("2026-W51").await;
        let beside_the_slow_lane = async {
            let stalled = "wait_event = 'transactionid' AND now() - query_start > '1s'";
            eventually("the slow lane waits too", async || sessions(&world, stalled).await == 2).await;
            join_all((0..20).map(async |user| {
                app.send([xp(user, 1)]).await;
                app.call("PUT", &format!("/v1/users/{}/hidden", user + 100), "").await.ok();
                assert_eq!(app.ranking(&format!("user_id={user}")).await["me"]["points"], 2);
                app.get(&format!("/v1/users/{user}/events")).await.ok();
            }))
            .await;
            app.get("/readyz").await.ok();
            drop(row);
        };
        join(app.send([last_week("second")]), beside_the_slow_lane).await;

        app.call("DELETE", "/v1/users/owl/events/first", "").await.ok();
        world.set_time("2026-12-26T00:00:01Z");
        assert_eq!(receiver.message(0).await.verified()["data"]["board"], "runs");
        drop(draft);
        eventually("the job is done", async || app.get(&job).await.ok()["state"] == "done").await;
        eventually("ten connections at most are open", async || sessions(&world, "true").await <= 10).await;
        drop((view, old_snapshot));
    };
    for export in join(exports, meanwhile).await.0 {
        assert_eq!(export.ok()["points"], 5);
    }
    let built = "SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('weekboard.hidden_users')";
    eventually("the index is built", async || world.sql(built).await == "t").await;

    // A second look at a user takes a second connection. The rows that the draft replaced must be gone first.
    app.settle().await;
    world.sql("UPDATE weekboard.scores SET own_points = 9 WHERE user_id = '7'").await;
    let report = world.cli(&["verify", "--database-connections", "10"]).await;
    assert!(report.code == Some(1) && report.stdout.contains(r#"user "7""#), "{report:#?}");
}
