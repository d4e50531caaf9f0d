//! When groups are compared, and who gets an item.

use super::*;

#[tokio::test]
async fn an_item_says_who_passed_whom_and_what_it_costs() {
    let scene = Scene::new(leagues()).await;
    scene.call("PUT", "users/dan/profile", json!({"name": "Dan"})).await;
    score(&scene.app, &[("dan", 35)]).await;
    let expected =
        "dan 4>1 demoted>promoted, ann 1>2 promoted>stays by dan, bob 2>3 by dan, cat 3>4 stays>demoted by dan";
    assert_eq!(scene.news_after(60).await, expected);
    assert_eq!(scene.all().await, expected);
    let item = &scene.app.with(SERVER_KEY).get(FEED).await.ok()["notifications"][1];
    assert_eq!(
        *item,
        json!({"id": item["id"], "at": "2026-12-25T12:01:00Z", "period": "2026-W52", "user_id": "ann", "points": 40,
               "rank_before": 1, "rank": 2, "outcome_before": "promoted", "outcome": "stays",
               "passed_by": [{"user_id": "dan", "points": 45, "profile": {"name": "Dan"}}]})
    );
}

#[tokio::test]
async fn a_group_is_compared_at_most_once_in_notify_every() {
    let scene = Scene::new(one_group()).await;
    score(&scene.app, &[("bob", 20)]).await;
    assert_eq!(scene.news_after(59).await, "");
    score(&scene.app, &[("cat", 25)]).await;
    assert_eq!(scene.news_after(1).await, "ann 1>3 by cat bob");

    // Passed, and ahead again, between two comparisons.
    score(&scene.app, &[("ann", 20)]).await;
    assert_eq!(scene.news_after(30).await, "");
    score(&scene.app, &[("bob", 20), ("cat", 20)]).await;
    assert_eq!(scene.news_after(30).await, "");

    assert_eq!(scene.news_after(600).await, "");
    score(&scene.app, &[("ann", 6)]).await;
    assert_eq!(scene.news_after(0).await, "cat 2>3 by ann", "a quiet group is compared at once");
}

#[tokio::test]
async fn a_shorter_notify_every_holds_for_changes_that_are_waiting() {
    let scene = Scene::new(with(one_group(), json!({"notify_every": 86_400}))).await;
    score(&scene.app, &[("bob", 20)]).await;
    assert_eq!(scene.news_after(60).await, "");
    scene.call("PATCH", "boards/weekly", json!({"notify_every": 60})).await;
    assert_eq!(scene.news_after(0).await, "ann 1>2 by bob");
}

#[tokio::test]
async fn a_tie_passes_nobody_and_the_three_nearest_are_named() {
    let scene = Scene::new(one_group()).await;
    score(&scene.app, &[("bob", 10)]).await;
    assert_eq!(scene.news_after(60).await, "");
    score(&scene.app, &[("bob", 1)]).await;
    assert_eq!(scene.news_after(60).await, "ann 1>2 by bob");
    score(&scene.app, &[("n1", 11), ("n2", 12), ("n3", 13), ("n4", 14)]).await;
    assert_eq!(scene.news_after(60).await, "dan 4>8 by n1 n2 n3");
    score(&scene.app, &[("cat", 21), ("n4", 40)]).await;
    assert_eq!(scene.news_after(60).await, "bob 1>2 by n4, cat 3>2 by n4, ann 2>4 by cat n4");
    scene.all().await;
}

#[tokio::test]
async fn the_boards_order_and_ties_decide_who_is_ahead() {
    let scene = Scene::new(with(one_group(), json!({"ties": "earliest"}))).await;
    scene.advance(1);
    score(&scene.app, &[("dan", 20)]).await;
    assert_eq!(scene.news_after(60).await, "cat 3>4 by dan");
    drop(scene);

    let best_time =
        json!({"order": "asc", "kinds": ["xp"], "policy": {"type": "linear", "terms": [{"kind": "xp", "of": "min"}]}});
    let scene = Scene::new(with(one_group(), best_time)).await;
    score(&scene.app, &[("ann", 15)]).await;
    assert_eq!(scene.news_after(60).await, "cat 2>3 by ann, bob 3>4 by ann");
}

#[tokio::test]
async fn nothing_is_compared_across_a_regroup_a_rebuild_or_a_turn() {
    let scene = Scene::new(with(one_group(), json!({"total_groups": 50}))).await;
    scene.app.job("weekly", "regroups", json!({"period": "current", "total_groups": 1})).await;
    assert_eq!(scene.news_after(60).await, "");
    score(&scene.app, &[("dan", 11)]).await;
    assert_eq!(scene.news_after(60).await, "cat 3>4 by dan");

    let by_count = json!({"type": "linear", "terms": [{"kind": "xp", "of": "count"}]});
    scene.app.job("weekly", "rebuilds", json!({"from": "current", "to": "current", "policy": by_count})).await;
    assert_eq!(scene.news_after(60).await, "");
    score(&scene.app, &[("cat", 1)]).await;
    assert_eq!(scene.news_after(0).await, "ann 2>3 by cat, bob 2>3 by cat");

    scene.call("PATCH", "boards/weekly", json!({"total_groups": 1})).await;
    assert_eq!(scene.news_after(60 * 3_600).await, "");
    score(&scene.app, &[("dan", 5), ("ann", 1)]).await;
    scene.app.send([xp_at("bob", 1, NOW), xp_at("bob", 1, NOW)]).await;
    assert_eq!(scene.news_after(60).await, "", "last week is over");
    score(&scene.app, &[("ann", 9)]).await;
    assert_eq!(scene.news_after(60).await, "dan 1>2 by ann");
    assert_eq!(scene.all().await, "cat 3>4 by dan, ann 2>3 by cat, bob 2>3 by cat, dan 1>2 by ann");
}

#[tokio::test]
async fn settling_the_leagues_loses_no_overtaking() {
    let scene = Scene::new(leagues()).await;
    assert_eq!(scene.news_after(60 * 3_600 + 570).await, "");
    score(&scene.app, &[("bob", 2), ("cat", 1)]).await;
    assert_eq!(scene.news_after(0).await, "");
    score(&scene.app, &[("cat", 2)]).await;
    assert_eq!(scene.news_after(30).await, "");
    assert_eq!(scene.app.ranking("user_id=cat").await["league"]["provisional"], false);
    assert_eq!(scene.news_after(30).await, "cat 2>1 stays>promoted, bob 1>2 promoted>stays by cat");
}

#[tokio::test]
async fn carry_over_and_voids_overtake_too() {
    let scene = Scene::new(with(one_group(), json!({"carry_over": 0.5}))).await;
    assert_eq!(scene.news_after(60 * 3_600).await, "");
    scene.app.send([with(xp_at("bob", 12, NOW), json!({"event_id": "late"}))]).await;
    scene.app.settle().await;
    assert_eq!(scene.news_after(60).await, "ann 1>2 by bob");
    scene.call("DELETE", "users/bob/events/late", "").await;
    assert_eq!(scene.news_after(60).await, "bob 1>2 by ann");
}

#[tokio::test]
async fn a_feed_begins_when_it_is_turned_on() {
    let scene = Scene::new(json!({"total_groups": 1})).await;
    score(&scene.app, &[("bob", 20)]).await;
    scene.call("PATCH", "boards/weekly", json!({"notify_every": 60})).await;
    assert_eq!(scene.news_after(0).await, "");
    score(&scene.app, &[("dan", 11)]).await;
    assert_eq!(scene.news_after(60).await, "cat 3>4 by dan");

    scene.call("PATCH", "boards/weekly", json!({"notify_every": null})).await;
    score(&scene.app, &[("cat", 100)]).await;
    scene.call("PATCH", "boards/weekly", json!({"notify_every": 60})).await;
    assert_eq!(scene.news_after(60).await, "");
    assert_eq!(scene.all().await, "cat 3>4 by dan");
}

#[tokio::test]
async fn groups_of_over_a_thousand_are_passed_over() {
    let scene = Scene::new(with(one_group(), json!({"total_groups": null, "group_size": null}))).await;
    scene.app.send((0..996).map(|user| xp(user, 1)).chain([xp("dan", 11)])).await;
    assert_eq!(scene.news_after(60).await, "cat 3>4 by dan");
    score(&scene.app, &[("late", 1), ("bob", 20)]).await;
    assert_eq!(scene.news_after(60).await, "");
    scene.call("PUT", "users/late/hidden", "").await;
    assert_eq!(scene.news_after(60).await, "");
    score(&scene.app, &[("ann", 20)]).await;
    assert_eq!(scene.news_after(60).await, "bob 1>2 by ann");
}

/// More groups than one step queues or compares, among a billion empty ones.
#[tokio::test]
async fn every_group_gets_its_first_comparison() {
    let scene = Scene::new(json!({"total_groups": 1_000_000_000})).await;
    scene.app.send((0..5_500).map(|user| xp(user, 1))).await;
    scene.call("PATCH", "boards/weekly", json!({"notify_every": 60})).await;
    assert_eq!(scene.news_after(0).await, "");
    let counts = "SELECT count(*), (SELECT count(*) FROM weekboard.group_stats) FROM weekboard.compared_groups";
    assert_eq!(scene.world.sql(counts).await, "5504 5504");
}

#[tokio::test]
async fn bad_settings_are_refused_by_name() {
    let (_world, app) = World::start().await;
    for (settings, cause) in [
        (json!({"notify_every": 0}), "notify_every"),
        (json!({"notify_every": 86_401}), "notify_every: must be 1 to 86400"),
        (json!({"remind_before": 60}), "remind_before"),
        (json!({"remind_before": [1, 2, 3, 4, 5, 6]}), "at most 5"),
        (json!({"remind_before": [60, 0]}), "remind_before[1]: must be 1 to 604800"),
        (json!({"remind_before": [3_601], "window": "hour"}), "1 to 3600"),
        (json!({"remind_before": [60, 60]}), "twice"),
        (json!({"remind_before": [60], "window": "all"}), "no end"),
    ] {
        app.call("PUT", "/v1/boards/other", settings).await.problem(422, cause);
    }
}
