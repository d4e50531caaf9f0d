//! Every instance keeps its copies of groups up to date from the change log, without loading them again.

use serde_json::{Value, json};

use crate::support::*;

async fn loads(app: &Instance) -> f64 {
    app.reads("postgres").await + app.reads("redis").await
}

#[tokio::test]
async fn events_and_newcomers_reach_a_copy_without_a_load() {
    for grouping in [json!({"total_groups": 1}), json!({"groups_per_wave": 1})] {
        let (world, one) = World::start().await;
        one.put_board("weekly", with(grouping, json!({"ties": "earliest"}))).await;
        let profiles = (0..20).map(|user| json!({"user_id": user, "profile": {"name": format!("Player {user}")}}));
        one.call("POST", "/v1/profiles", Value::from_iter(profiles)).await.ok();
        one.send([xp("first", 1)]).await;
        let two = world.instance(&[]).await;
        for user in 0..20 {
            one.send([xp_at(user, 5, &format!("2026-12-25T11:{:02}:00Z", 59 - user)), xp("first", 1)]).await;
            two.settle().await;
            assert_eq!(two.ranking("user_id=first").await, one.ranking("user_id=first").await);
        }
        let uncached = world.instance(&["--cache-mib", "0"]).await;
        assert_eq!(two.ranking("user_id=7").await, uncached.ranking("user_id=7").await);
        assert!(two.top("weekly", "current").await.starts_with("1 first 21, 2 19 5, 3 18 5"));
        // More than one load is due only if the machine stalls for as long as the cache may lag.
        assert!(loads(&one).await <= 5.0 && loads(&two).await <= 5.0);
    }
}

#[tokio::test]
async fn older_points_from_the_log_do_not_replace_newer_ones() {
    let (world, one) = World::start().await;
    let two = world.instance(&[]).await;
    for round in 1..=10 {
        // In every other round the second instance loads its copy after both events, and else before them.
        if round % 2 == 0 {
            two.call("PUT", "/v1/users/a/profile", json!({"round": round})).await.ok();
        }
        one.send([xp("a", 1)]).await;
        two.send([xp("a", 1)]).await;
        let expected = format!("1 a {}", 2 * round);
        assert_eq!(two.top("weekly", "current").await, expected);
        two.settle().await;
        assert_eq!(two.top("weekly", "current").await, expected);
    }
}

#[tokio::test]
async fn a_newcomer_who_is_hidden_opted_out_or_erased_is_added_to_no_copy() {
    let (world, one) = World::start().await;
    let two = world.instance(&[]).await;
    one.send([xp("a", 1)]).await;
    one.call("PUT", "/v1/users/hidden/hidden", "").await.ok();
    one.call("PUT", "/v1/boards/weekly/opt-outs/away", "").await.ok();
    for user in ["hidden", "away", "erased"] {
        two.settle().await;
        assert_eq!(two.top("weekly", "current").await, "1 a 1");
        one.send([xp(user, 9)]).await;
    }
    one.call("DELETE", "/v1/users/erased", "").await.ok();
    two.settle().await;
    assert_eq!([one.top("weekly", "current").await, two.top("weekly", "current").await], ["1 a 1", "1 a 1"]);
    assert_eq!(two.ranking("user_id=hidden").await["me"]["points"], 9);
}

#[tokio::test]
async fn a_copy_that_grows_counts_against_the_budget() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"total_groups": 1})).await;
    app.send([xp("a", 1)]).await;
    app.top("weekly", "current").await;
    app.send((0..900).map(|user| xp(user, 1))).await;
    let is_weighed = async || {
        assert_eq!(app.ranking("user_id=a").await["group"]["players"], 901);
        app.metric("cache_bytes").await > 50_000.0
    };
    eventually("the copy is weighed again", is_weighed).await;
}

#[tokio::test]
async fn the_points_in_a_restored_row_of_the_log_go_into_no_copy() {
    let (world, app) = World::start().await;
    app.send([xp("a", 7)]).await;
    // The row bears the id that a transaction of this cluster happens to have.
    let mut running = world.connect().await;
    sqlx::raw_sql("BEGIN").execute(&mut running).await.unwrap();
    let xid: String = sqlx::query_scalar("SELECT pg_current_xact_id()::text").fetch_one(&mut running).await.unwrap();
    app.settle().await;
    assert_eq!(app.top("weekly", "current").await, "1 a 7");
    let restore = format!(
        "INSERT INTO weekboard.changes (xid, scope, batch_number, period_ids, user_ids, points) \
         SELECT '{xid}', scope, 999, period_ids, user_ids, '{{1}}' FROM weekboard.changes WHERE scope = 'scores'"
    );
    world.sql(&restore).await;
    sqlx::raw_sql("COMMIT").execute(&mut running).await.unwrap();
    app.settle().await;
    assert_eq!(app.top("weekly", "current").await, "1 a 7");
}
