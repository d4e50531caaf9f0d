use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn an_instance_shows_what_it_acknowledged_on_the_very_next_read() {
    let (_world, app) = World::start().await;
    app.send([xp("a", 10), xp("b", 5)]).await;
    assert_eq!(app.ranking("user_id=a").await["me"]["rank"], 1);
    app.send([xp("b", 10)]).await;
    assert_eq!(app.ranking("user_id=a").await["me"]["rank"], 2);

    // All in one group, so that each one's loads race with the others' commits.
    let players = (0..8).map(async |user| {
        for points in 1..=25 {
            app.send([xp(user, 1)]).await;
            assert_eq!(app.ranking(&format!("user_id={user}")).await["me"]["points"], points);
        }
    });
    join_all(players).await;
}

#[tokio::test]
async fn a_duplicate_is_shown_by_the_instance_that_acknowledged_it() {
    let (world, one) = World::start().await;
    let (two, event) = (world.instance(&[]).await, xp("a", 1));
    assert_eq!(two.top("weekly", "current").await, "");
    one.send([event.clone()]).await;
    assert_eq!(two.send([event]).await["duplicates"], 1);
    assert_eq!(two.top("weekly", "current").await, "1 a 1");
}

#[tokio::test]
async fn other_instances_and_imports_reach_a_warm_cache() {
    let (world, one) = World::start().await;
    let two = world.instance(&[]).await;
    assert_eq!(two.top("weekly", "2025-W01").await, "");
    one.send([xp_at("a", 1, "2025-01-01T00:00:00Z")]).await;
    eventually("the event shows", async || two.top("weekly", "2025-W01").await == "1 a 1").await;
    world.cli_reading(&["import", "-"], "user_id,amount,occurred_at\nb,2,2025-01-01T00:00:00Z").await.ok();
    eventually("the import shows", async || two.top("weekly", "2025-W01").await == "1 b 2, 2 a 1").await;
}

#[tokio::test]
async fn a_commit_that_lands_out_of_order_is_not_missed() {
    let (world, one) = World::start().await;
    let (two, three) = (world.instance(&[]).await, world.instance(&[]).await);
    one.send([xp("slow", 1)]).await;
    let held = world.hold_scores("2026-W52").await;
    let slow = one.send([xp("slow", 1)]);
    let overtaking = async {
        world.until_stalled().await;
        two.send([xp("quick", 5)]).await;
        three.settle().await;
        assert_eq!(three.top("weekly", "current").await, "1 quick 5, 2 slow 1");
        drop(held);
    };
    tokio::join!(slow, overtaking);
    three.settle().await;
    assert_eq!(three.top("weekly", "current").await, "1 quick 5, 2 slow 2");
}

#[tokio::test]
async fn a_crowd_of_readers_shares_a_load() {
    let (_world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    app.settle().await;
    join_all((0..50).map(|_| app.top("weekly", "current"))).await;
    // A second load is due only if the machine stalls for as long as the cache may lag.
    assert!((1.0..=3.0).contains(&app.reads("postgres").await));
}

#[tokio::test]
async fn the_change_log_is_pruned() {
    let (world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    assert_eq!(
        world.sql("UPDATE weekboard.changes SET logged_at = logged_at - interval '2 minutes' RETURNING scope").await,
        "scores"
    );
    let _other = world.instance(&[]).await;
    eventually("old rows are gone", async || world.sql("SELECT count(*) FROM weekboard.changes").await == "0").await;
}

#[tokio::test]
async fn the_row_of_a_commit_that_stalled_for_minutes_is_not_pruned_at_once() {
    let (world, _app) = World::start().await;
    // The second is as if restored from another cluster, and shows that pruning has run.
    let rows = "INSERT INTO weekboard.changes (xid, logged_at, scope, period_ids, user_ids) VALUES \
                (DEFAULT, now() - interval '2 minutes', 'users', '{}', '{stalled}'), \
                ('999999999999', now() - interval '2 minutes', 'users', '{}', '{restored}')";
    world.sql(rows).await;
    let left = async || world.sql("SELECT user_ids FROM weekboard.changes WHERE scope = 'users'").await;
    eventually("it has pruned", async || !left().await.contains("restored")).await;
    assert_eq!(left().await, "{stalled}");
}

#[tokio::test]
async fn a_regroup_that_the_change_log_has_not_told_yet_hides_nobody() {
    let (world, app) = World::start().await;
    app.send([xp(42, 1)]).await;
    app.settle().await;
    assert_eq!(app.ranking("user_id=42").await["group"]["total_groups"], 1);
    // A regroup without its row in the log, as it looks until the next poll.
    let regroup = "UPDATE weekboard.scores SET total_groups = 100;
                   UPDATE weekboard.board_periods SET total_groups = 100, revision = revision + 1;
                   UPDATE weekboard.installation SET rules_version = rules_version + 1";
    world.sql(regroup).await;
    app.send([xp(42, 1)]).await;
    let ranking = app.ranking("user_id=42").await;
    assert_eq!((ranking["group"]["id"].as_u64(), lines(&ranking).as_str()), (Some(78), "1 42 2"));
}
