//! The feed beside hiding, opting out, merges, segments and erasure.

use super::*;

#[tokio::test]
async fn who_is_hidden_or_opted_out_is_in_no_item_while_that_lasts() {
    let scene = Scene::new(leagues()).await;
    score(&scene.app, &[("cat", 30), ("dan", 50)]).await;
    let others = "ann 1>3 promoted>stays by cat dan, bob 2>4 stays>demoted by cat dan";
    let all = format!("dan 4>1 demoted>promoted, cat 3>2 by dan, {others}");
    assert_eq!(scene.news_after(60).await, all);
    for path in ["users/dan/hidden", "boards/weekly/opt-outs/dan"] {
        scene.call("PUT", path, "").await;
        assert_eq!(scene.all().await, others.replace(" dan", ""));
        scene.call("DELETE", path, "").await;
        assert_eq!(scene.all().await, all);
    }
    assert_eq!(scene.news_after(60).await, "");
    scene.call("PUT", "users/dan/hidden", "").await;
    assert_eq!(scene.news_after(60).await, "cat 2>1 stays>promoted, bob 4>3 demoted>stays");
}

#[tokio::test]
async fn an_item_with_nothing_left_to_tell_is_left_out_and_fills_no_page() {
    let scene = Scene::new(one_group()).await;
    score(&scene.app, &[("dan", 50)]).await;
    assert_eq!(scene.news_after(60).await, "ann 1>2 by dan, bob 2>3 by dan, cat 3>4 by dan");
    score(&scene.app, &[("cat", 11)]).await;
    assert_eq!(scene.news_after(60).await, "bob 3>4 by cat");
    scene.call("PUT", "users/dan/hidden", "").await;
    assert_eq!(scene.all().await, "bob 3>4 by cat");
    assert_eq!(told(&scene.app.get(&format!("{FEED}?limit=1")).await.ok()), "bob 3>4 by cat");
}

#[tokio::test]
async fn erasure_takes_an_id_out_of_all_that_the_feed_stores() {
    let scene = Scene::new(one_group()).await;
    score(&scene.app, &[("Xavier", 35), ("dan", 11)]).await;
    assert_eq!(scene.news_after(60).await, "bob 2>3 by Xavier, dan 4>4 by Xavier, cat 3>5 by dan Xavier");
    score(&scene.app, &[("bob", 6)]).await;
    assert_eq!(scene.news_after(60).await, "Xavier 2>3 by bob");
    // The score is now in another group than the items.
    scene.app.job("weekly", "regroups", json!({"period": "current", "total_groups": 2})).await;
    scene.call("POST", "users/account/merges", json!({"from": "Xavier"})).await;

    scene.call("DELETE", "users/account", "").await;
    assert_eq!(scene.world.tables_with("Xavier").await, "");
    assert_eq!(scene.all().await, "cat 3>5 by dan");
    scene.advance(1);
    score(&scene.app, &[("Xavier", 1)]).await;
    scene.app.settle().await;
    assert_eq!(scene.all().await, "cat 3>5 by dan", "a new user of the same id has no past");
}

#[tokio::test]
async fn a_guest_who_signs_up_passes_nobody() {
    let scene = Scene::new(leagues()).await;
    scene.call("POST", "users/account/merges", json!({"from": "bob"})).await;
    assert_eq!(scene.news_after(60).await, "");
    scene.call("POST", "users/other/merges", json!({"from": "cat"})).await;
    score(&scene.app, &[("other", 11)]).await;
    assert_eq!(scene.news_after(60).await, "account 2>3 by other");
}

#[tokio::test]
async fn who_changes_segment_is_new_to_their_group() {
    let scene = Scene::new(json!({"group_size": null, "segment_by": "class", "notify_every": 60})).await;
    scene.call("PUT", "users/ann/attributes", json!({"class": "4b"})).await;
    scene.app.settle().await;
    assert_eq!(scene.news_after(60).await, "");
    scene.call("PUT", "users/bob/attributes", json!({"class": "4b"})).await;
    score(&scene.app, &[("bob", 20)]).await;
    scene.app.settle().await;
    assert_eq!(scene.news_after(60).await, "ann 1>2 by bob");
}
