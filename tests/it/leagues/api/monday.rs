//! Monday morning: last week's cut-offs, and a crowd that reads at once.

use futures_util::future::join_all;
use serde_json::json;

use crate::leagues::*;

const STORED: &str = "SELECT label, count(*) FROM weekboard.cut_offs JOIN weekboard.board_periods ON id = period_id \
                      GROUP BY label";
const PLAYERS: [&str; 10] = ["s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9"];

#[tokio::test]
async fn cut_offs_give_the_leagues_that_the_ranking_does() {
    // All points are reached at one instant, so that where ties go to the earliest, the ids decide at both lines.
    let points = [100, 90, 90, 70, 60, 50, 40, 40, 20, 10];
    let fewest_first =
        json!({"order": "asc", "kinds": ["xp"], "policy": {"type": "linear", "terms": [{"kind": "xp"}]}});
    for (settings, expected) in [
        (json!({}), "gold gold gold silver silver silver silver silver bronze bronze"),
        (json!({"ties": "earliest"}), "gold gold silver silver silver silver silver bronze bronze bronze"),
        (fewest_first, "bronze bronze bronze silver silver silver silver silver gold gold"),
    ] {
        let (world, app) = start(with(leagues_in_waves(), settings)).await;
        play_in(&app, "silver", "s", &points).await;
        settle_at(&world, &app, IN_GRACE).await;
        assert_eq!((leagues_of(&app, &PLAYERS).await.as_str(), world.sql(STORED).await.as_str()), (expected, ""));
        settle_at(&world, &app, CLOSES_AT).await;
        assert_eq!(world.sql(STORED).await, format!("{WEEK} 1"));
        assert_eq!(leagues_of(&app, &PLAYERS).await, expected);
        on_user(&app, "DELETE", "s1").await;
        on_user(&app, "PUT", "s8/hidden").await;
        let expected = expected.splitn(3, ' ').last().unwrap();
        assert_eq!(leagues_of(&app, &PLAYERS[2..]).await, expected, "after an erasure and a hiding");
        world.verify().await;
    }
}

#[tokio::test]
async fn cut_offs_follow_a_reopening_and_are_kept_for_one_period() {
    let (world, app) = start(leagues_in_waves()).await;
    play_in(&app, "silver", "s", &TEN).await;
    // More groups than one step takes.
    app.send((0..5_100).map(|user| xp(user, 1))).await;
    settle_at(&world, &app, CLOSES_AT).await;
    assert_eq!(world.sql(STORED).await, format!("{WEEK} 511"));
    assert_eq!(leagues_of(&app, &["s1", "s2", "s9"]).await, "gold silver bronze");

    app.send([xp_at("s9", 500, SUNDAY)]).await;
    app.job("weekly", "rebuilds", json!({"from": WEEK, "to": WEEK, "reopen": true})).await;
    app.settle().await;
    assert_eq!(world.sql(STORED).await, format!("{WEEK} 511"));
    assert_eq!(leagues_of(&app, &["s1", "s2", "s9"]).await, "silver silver gold");

    app.send([xp("s2", 1)]).await;
    settle_at(&world, &app, NEXT_CLOSES_AT).await;
    assert_eq!(world.sql(STORED).await, "2026-W53 1");
    assert_eq!(leagues_of(&app, &["s1", "s2", "s9"]).await, "silver gold gold", "two of them skipped a week");
}

#[tokio::test]
async fn each_of_a_crowd_gets_the_answer_that_they_would_get_alone() {
    let (world, app) = start(leagues_in_waves()).await;
    app.put_board("hashed", hashed_leagues()).await;
    app.put_board("plain", json!({})).await;
    let profiles = PLAYERS.map(|user| json!({"user_id": user, "profile": {"name": user}}));
    app.call("POST", "/v1/profiles", Value::from_iter(profiles)).await.ok();
    play_in(&app, "silver", "s", &TEN).await;
    settle_at(&world, &app, CLOSES_AT).await;
    app.send(PLAYERS[..5].iter().map(|user| xp(user, 3))).await;
    settle_at(&world, &app, NEXT_CLOSES_AT).await;
    app.call("PUT", "/v1/boards/weekly/opt-outs/s3", "").await.ok();
    app.send(["s1", "s3", "s8"].map(|user| xp(user, 7))).await;

    let mut paths = Vec::new();
    for user in PLAYERS.into_iter().chain(["stranger", "s0"]) {
        for board in ["weekly", "hashed", "plain"] {
            let reads = ["ranking?", "history?limit=1&", "history?", "history?before=2026-W53&"];
            paths.extend(reads.map(|read| format!("/v1/boards/{board}/{read}user_id={user}")));
        }
    }
    let other = world.instance(&[]).await;
    let together = join_all(paths.iter().map(|path| other.get(path))).await;
    for (path, reply) in paths.iter().zip(together) {
        assert_eq!(reply.ok(), app.get(path).await.ok(), "{path}");
    }
    let page = app.get("/v1/boards/weekly/history?limit=1&user_id=s0").await.ok();
    assert_eq!((&page["next"], &page["periods"][0]["league"]["name"]), (&json!("2026-W53"), &json!("gold")));
}
