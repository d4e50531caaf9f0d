use futures_util::future::join_all;
use serde_json::json;

use crate::support::*;

async fn groups(app: &Instance, board: &str, period: &str) -> u64 {
    let ranking = app.get(&format!("/v1/boards/{board}/groups/0?period={period}")).await.ok();
    ranking["group"]["total_groups"].as_u64().unwrap()
}

#[tokio::test]
async fn a_period_is_sized_when_it_opens_by_the_three_before_it() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"group_size": 10, "expected_players": 25, "auto_split": false})).await;
    app.send((0..104).map(|user| xp(user, 1))).await;
    assert_eq!(groups(&app, "weekly", "current").await, 3);
    for (monday, expected) in [("2026-12-28", 10), ("2027-01-04", 10), ("2027-01-11", 10), ("2027-01-18", 3)] {
        world.set_time(&format!("{monday}T00:00:00Z"));
        assert_eq!(groups(&app, "weekly", "current").await, expected, "{monday}");
    }
    app.send((0..500).map(|user| xp_at(user, 1, "2027-01-12T00:00:00Z"))).await;
    assert_eq!(groups(&app, "weekly", "current").await, 3, "it was fixed by the first read");
}

#[tokio::test]
async fn a_period_with_too_many_groups_to_count_is_estimated() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"total_groups": 5_000})).await;
    for first in [0, 10_000, 20_000] {
        app.send((first..first + 10_000).map(|user| xp(user, 1))).await;
    }
    app.put_board("weekly", json!({"group_size": 30})).await;
    world.set_time("2026-12-28T00:00:00Z");
    let total_groups = groups(&app, "weekly", "current").await;
    assert!((900..=1_100).contains(&total_groups), "{total_groups} groups");
}

#[tokio::test]
async fn instances_that_race_to_open_a_period_agree() {
    let (world, one) = World::start().await;
    let two = world.instance(&[]).await;
    one.put_board("weekly", json!({"group_size": 2})).await;
    two.settle().await;
    let racers = (0..40).map(async |user| {
        let app = [&one, &two][user % 2];
        app.send([xp_at(user, 1, "2026-12-15T00:00:00Z")]).await;
        app.send([xp(user, 1)]).await;
    });
    join_all(racers).await;
    let agreed = "SELECT count(*), bool_and(group_id = weekboard.group_of(user_id, period, total_groups)) \
                  FROM weekboard.standings JOIN weekboard.periods USING (board, period) WHERE period = '2026-W52'";
    assert_eq!(world.sql(agreed).await, "40 t");
}

#[tokio::test]
async fn a_launch_splits_and_loses_no_event() {
    let (world, app) = World::start().await;
    for wave in 0..5 {
        join_all((0..4).map(|part| app.send((0..1_000).map(move |user| xp(wave * 4_000 + part * 1_000 + user, 1)))))
            .await;
    }
    app.settle().await;
    let total_groups = groups(&app, "weekly", "current").await;
    // A mean of 60 is about to split, and one of 24 is the least that a split in three leaves.
    assert!((334..=833).contains(&total_groups), "{total_groups} groups");
    assert_eq!(world.sql("SELECT sum(players), sum(total_points) FROM weekboard.group_stats").await, "20000 20000");
    world.verify().await;
}

#[tokio::test]
async fn a_split_only_divides_groups_and_only_where_it_may() {
    let (world, app) = World::start().await;
    for (name, settings) in [
        ("weekly", json!({"group_size": 5, "expected_players": 15})),
        ("manual", json!({"group_size": 5, "auto_split": false})),
        ("fixed", json!({"group_size": 5, "total_groups": 2})),
        ("ending", json!({"group_size": 5, "window": "day", "timezone": "Asia/Seoul"})),
    ] {
        app.put_board(name, settings).await;
    }
    app.send((0..30).map(|user| xp(user, 1))).await;
    app.settle().await;
    assert_eq!(groups(&app, "weekly", "current").await, 3, "a mean of exactly twice the size stays");
    app.send([xp(30, 1)]).await;
    app.settle().await;
    let found = join_all(["weekly", "manual", "fixed", "ending"].map(|board| groups(&app, board, "current"))).await;
    assert_eq!(found, [6, 1, 2, 1]);
    let strangers = "SELECT count(*) FROM weekboard.standings WHERE board = 'weekly' AND group_id % 3 <> weekboard.group_of(user_id, period, 3)";
    assert_eq!(world.sql(strangers).await, "0");
}
