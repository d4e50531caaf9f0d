use serde_json::json;

use crate::contests::*;

#[tokio::test]
async fn the_lowest_lap_wins_and_goes_up() {
    let (world, app) = World::start().await;
    let leagues =
        json!({"group_size": 3, "close_after": 0, "leagues": [{"name": "low", "promote": 1}, {"name": "high"}]});
    app.put_board("weekly", with(time_trial(), leagues)).await;
    app.send([event("owl", "lap", 61_200), event("owl", "lap", 70_000), event("fox", "lap", 65_000), xp("bat", 1)])
        .await;
    assert_everywhere(&world, &app, "2026-W52", "1 owl 61200, 2 fox 65000").await;
    assert_eq!(world.sql("SELECT top_points FROM weekboard.group_stats").await, "61200");

    // Under par: no points above 0 are needed.
    app.send([event("fox", "lap", -2)]).await;
    assert_eq!(app.ranking("user_id=fox").await["me"]["outcome"], "promoted");
    world.set_time("2026-12-28T01:00:00Z");
    app.settle().await;
    assert_eq!(app.ranking("user_id=fox").await["league"]["name"], "high");
    assert_eq!(app.get("/v1/boards/weekly/history?user_id=owl").await.ok()["periods"][0]["me"]["rank"], 2);
}

#[tokio::test]
async fn a_tie_goes_to_whoever_got_there_first_in_any_order_of_arrival() {
    let events = [
        xp_at("zebra", 100, MONDAY),
        xp_at("zebra", 0, "2026-12-26T10:00:00Z"),
        xp_at("ant", 100, "2026-12-25T10:00:00Z"),
    ];
    for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0]] {
        let (world, app) = World::start().await;
        world.set_time("2026-12-27T00:00:00Z");
        app.put_board("weekly", json!({"ties": "earliest"})).await;
        for index in order {
            app.send([events[index].clone()]).await;
            app.top("weekly", "current").await;
        }
        assert_everywhere(&world, &app, "2026-W52", "1 zebra 100, 2 ant 100").await;
        assert_eq!(lines(&app.ranking("user_id=ant&among=zebra").await), "1 zebra 100, 2 ant 100");
    }
}

#[tokio::test]
async fn one_who_has_only_a_carry_reached_it_at_the_start() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"ties": "earliest", "carry_over": 0.5})).await;
    let start = "2026-12-21T00:00:00Z";
    app.send([
        xp_at("bat", 20, "2026-12-20T00:00:00Z"),
        xp_at("ant", 10, start),
        xp_at("cat", 10, start),
        xp_at("ape", 10, MONDAY),
    ])
    .await;
    app.settle().await;
    assert_everywhere(&world, &app, "2026-W52", "1 ant 10, 2 bat 10, 3 cat 10, 4 ape 10").await;
}

#[tokio::test]
async fn erasures_among_equals_move_no_final_rank() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"ties": "earliest", "close_after": 0})).await;
    app.send(["ant", "antelope", "bat", "cat", "dog", "eel"].map(|user| xp_at(user, 5, MONDAY))).await;
    world.set_time("2026-12-28T01:00:00Z");
    app.settle().await;
    for (user, expected) in [
        ("cat", "1 ant 5, 2 antelope 5, 3 bat 5, 5 dog 5, 6 eel 5"),
        ("bat", "1 ant 5, 2 antelope 5, 5 dog 5, 6 eel 5"),
        ("antelope", "1 ant 5, 5 dog 5, 6 eel 5"),
        ("ant", "5 dog 5, 6 eel 5"),
    ] {
        app.call("DELETE", &format!("/v1/users/{user}"), "").await.ok();
        assert_everywhere(&world, &app, "2026-W52", expected).await;
        assert_eq!(app.get("/v1/boards/weekly/history?user_id=dog").await.ok()["periods"][0]["me"]["rank"], 5);
    }
    assert_eq!(world.tables_with("ant").await, "");
}

#[tokio::test]
async fn a_large_group_has_the_same_order_in_memory_and_in_redis() {
    let (world, redis) = (World::new().await, RedisServer::start().await);
    let (plain, projected) =
        (world.instance(&["--redis-url", ""]).await, world.instance(&["--redis-url", &redis.url()]).await);
    plain.put_board("weekly", with(time_trial(), json!({"group_size": null, "ties": "earliest"}))).await;
    let lap = |user: i64| at(&format!("2026-12-21T10:{:02}:00Z", 59 - user % 60), event(user, "lap", 100 + user % 3));
    plain.send((0..1_100).map(lap)).await;
    plain.call("PUT", "/v1/users/7/profile", json!({"name": "Seven"})).await.ok();

    for change in [None, Some(at("2026-12-21T10:30:00Z", event(7, "lap", 100)))] {
        plain.send(change).await;
        let rank = world.sql("SELECT rank FROM weekboard.standings WHERE user_id = '7'").await;
        let near = format!(
            "SELECT rank, user_id, points FROM weekboard.standings WHERE rank BETWEEN {rank} - 2 AND {rank} + 2 ORDER BY 1"
        );
        let expected = world.sql(&near).await;
        for (app, source) in [(&plain, "snapshot"), (&projected, "redis")] {
            eventually(source, async || {
                let (before, ranking) = (app.reads(source).await, app.ranking("user_id=7&around=true&limit=5").await);
                app.reads(source).await > before
                    && lines(&ranking) == expected
                    && ranking["me"] == ranking["entries"][2]
                    && ranking["me"]["profile"]["name"] == "Seven"
                    && ranking["group"]["players"] == 1_100
            })
            .await;
        }
    }
    projected.call("DELETE", "/v1/users/7", "").await.ok();
    // The command has no Redis to tell whom it erased.
    world.cli(&["users", "erase", "8"]).await.ok();
    eventually("Redis has lost both", async || {
        let (before, ranking) = (projected.reads("redis").await, projected.ranking("user_id=9").await);
        projected.reads("redis").await > before && ranking["group"]["players"] == 1_098
    })
    .await;
}

#[tokio::test]
async fn a_preview_ranks_as_the_board_does() {
    let (world, app) = World::start().await;
    app.put_board("weekly", with(time_trial(), json!({"ties": "earliest"}))).await;
    let lap = |user, amount, day| at(&format!("2025-01-0{day}T00:00:00Z"), event(user, "lap", amount));
    app.send([lap("ant", 50, 8), lap("ant", 70, 9), lap("zebra", 70, 7)]).await;
    let policy = term("lap", "max").to_string();
    let preview =
        world.cli(&["rebuild", "--from", "2025-W02", "--to", "2025-W02", "--policy", &policy, "--dry-run"]).await.ok();
    assert!(preview.lines().any(|line| line.starts_with("zebra") && line.contains("2 → 1")), "{preview}");
}
