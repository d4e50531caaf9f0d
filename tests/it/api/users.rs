use futures_util::future::join_all;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_hidden_user_is_absent_everywhere_until_put_back() {
    let (world, app) = World::start().await;
    let last_week = "2026-12-15T00:00:00Z";
    app.send([xp("cheat/1", 99), xp("b", 1), xp_at("cheat/1", 9, last_week), xp_at("b", 1, last_week)]).await;
    assert_eq!(app.top("weekly", "previous").await, "1 cheat/1 9, 2 b 1");
    app.call("PUT", "/v1/users/cheat%2F1/hidden", "").await.ok();
    assert_eq!(app.top("weekly", "previous").await, "1 b 1");
    app.send([xp("cheat/1", 1)]).await;
    app.job("weekly", "rebuilds", json!({"from": "2026-W51", "to": "2026-W52"})).await;

    let own = app.ranking("user_id=cheat/1").await;
    assert_eq!((lines(&own).as_str(), &own["group"]["players"]), ("1 b 1", &json!(1)));
    assert_eq!(own["me"], json!({"rank": null, "user_id": "cheat/1", "points": 100}));
    assert_eq!(lines(&app.ranking("user_id=b&among=cheat/1").await), "1 b 1");
    for (user, rank) in [("b", json!(1)), ("cheat/1", json!(null))] {
        assert_eq!(
            app.get(&format!("/v1/boards/weekly/history?user_id={user}")).await.ok()["periods"][0]["me"]["rank"],
            rank
        );
    }
    let views = "SELECT (SELECT count(*) FROM weekboard.standings), (SELECT count(*) FROM weekboard.tallies), \
                        (SELECT sum(players) FROM weekboard.group_stats); SELECT count(*) FROM weekboard.activity";
    assert_eq!(world.sql(views).await, "2 2 2, 5");

    app.call("DELETE", "/v1/users/cheat%2F1/hidden", "").await.ok();
    assert_eq!(app.top("weekly", "current").await, "1 cheat/1 100, 2 b 1");
}

#[tokio::test]
async fn erasure_removes_everything_and_outlasts_replays_and_rebuilds() {
    let (world, app) = World::start().await;
    app.put_board("daily", json!({"window": "day", "carry_over": 0.5})).await;
    let events =
        [xp_at("erased", 8, "2026-12-24T00:00:00Z"), xp_at("erased", 1, "2026-12-25T12:04:00Z"), xp_at("b", 1, NOW)];
    app.send(events.clone()).await;
    app.call("PUT", "/v1/users/erased/profile", json!({"name": "Secret"})).await.ok();
    app.settle().await;
    assert_eq!(app.top("daily", "current").await, "1 erased 5, 2 b 1");

    app.call("DELETE", "/v1/users/erased", "").await.ok();
    assert_eq!(app.top("daily", "current").await, "1 b 1");
    assert_eq!(
        app.send(events).await,
        json!({"accepted": 0, "duplicates": 1, "ignored": 2, "late": 0, "conflicts": []})
    );
    app.job("daily", "rebuilds", json!({"from": "2026-12-24", "to": "2026-12-25"})).await;
    for table in ["events", "scores", "users", "carry_queue"] {
        assert_eq!(
            world.sql(&format!("SELECT count(*) FROM weekboard.{table} WHERE user_id = 'erased'")).await,
            "0",
            "{table}"
        );
    }

    world.set_time("2026-12-25T13:00:00Z");
    app.send([xp("erased", 3)]).await;
    assert_eq!(app.ranking("user_id=erased").await["me"], json!({"rank": 1, "user_id": "erased", "points": 3}));
}

#[tokio::test]
async fn erasure_racing_the_users_events_leaves_none() {
    let (world, one) = World::start().await;
    let two = world.instance(&[]).await;
    let writers = join_all((0..4).map(async |_| {
        for _ in 0..10 {
            one.send((0..10).map(|user| xp(user, 1))).await;
        }
    }));
    let eraser = async {
        for user in 0..10 {
            two.call("DELETE", &format!("/v1/users/{user}"), "").await.ok();
        }
    };
    tokio::join!(writers, eraser);
    assert_eq!(
        world.sql("SELECT count(*) FROM weekboard.activity; SELECT count(*) FROM weekboard.standings").await,
        "0, 0"
    );
}

#[tokio::test]
async fn a_profile_is_a_small_object_that_shows_at_once() {
    let (_world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    for name in ["One", "Two"] {
        app.call("PUT", "/v1/users/a/profile", json!({"name": name})).await.ok();
        assert_eq!(app.ranking("user_id=b").await["entries"][0]["profile"], json!({"name": name}));
    }
    app.call("PUT", "/v1/users/a/profile", "[]").await.problem(422, "object");
    app.call("PUT", "/v1/users/a/profile", json!({"bio": "x".repeat(1_024)})).await.problem(422, "1024 bytes");
    app.call("PUT", "/v1/users/a/profile", "{").await.problem(400, "not valid JSON");
    app.call("PUT", "/v1/users/a%00/profile", "{}").await.problem(400, "control characters");
}
