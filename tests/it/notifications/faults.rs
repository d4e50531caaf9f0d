//! The feed through crashes, races and failovers.

use sqlx::PgConnection;

use super::*;

/// Stalls the next comparison between loading its groups and storing them.
async fn stall_a_comparison(scene: &Scene) -> PgConnection {
    let mut conn = scene.world.connect().await;
    sqlx::raw_sql("BEGIN; SELECT FROM weekboard.compared_groups FOR UPDATE").execute(&mut conn).await.unwrap();
    scene.advance(60);
    scene.world.until_stalled().await;
    conn
}

#[tokio::test]
async fn a_comparison_that_dies_is_made_again_and_a_metric_shows_the_wait() {
    let scene = Scene::new(one_group()).await;
    score(&scene.app, &[("bob", 20)]).await;
    assert_eq!((&*scene.news_after(0).await, scene.app.metric("feed_lag_seconds").await), ("", 0.0));
    let holding = stall_a_comparison(&scene).await;
    scene.advance(90);
    assert_eq!(scene.app.metric("feed_lag_seconds").await, 90.0);

    let Scene { world, app, seconds, cursor } = scene;
    drop((app, holding));
    let (app, _other) = (world.instance(&[]).await, world.instance(&[]).await);
    let scene = Scene { world, app, seconds, cursor };
    assert_eq!((&*scene.news_after(0).await, scene.app.metric("feed_lag_seconds").await), ("ann 1>2 by bob", 0.0));
    assert_eq!(scene.news_after(60).await, "");
}

#[tokio::test]
async fn a_comparison_under_way_does_not_store_an_erased_id() {
    let scene = Scene::new(one_group()).await;
    score(&scene.app, &[("Xavier", 50)]).await;
    let holding = stall_a_comparison(&scene).await;
    let release = async {
        scene.world.until_waiting_for_locks(1).await;
        drop(holding);
    };
    tokio::join!(scene.call("DELETE", "users/Xavier", ""), release);
    assert_eq!(scene.news_after(60).await, "");
    assert_eq!(scene.world.tables_with("Xavier").await, "");
}

#[tokio::test]
async fn after_a_failover_a_reader_misses_nothing_that_the_new_primary_has() {
    let (mut world, mut primary) = (World::new().await, Node::start().await);
    let proxy = Proxy::start(primary.socket()).await;
    world.url = proxy.url("postgres", "weekboard");
    let app = world.instance(&[]).await;
    let scene = Scene::on(world, app, one_group()).await;
    score(&scene.app, &[("dan", 11)]).await;
    assert_eq!(scene.news_after(60).await, "cat 3>4 by dan");
    score(&scene.app, &[("bob", 20)]).await;

    let standby = primary.standby().await;
    standby.fall_behind(&primary).await;
    assert_eq!(scene.news_after(60).await, "ann 1>2 by bob");
    score(&scene.app, &[("cat", 99)]).await;
    assert_eq!(scene.news_after(60).await, "bob 1>2 by cat, ann 2>3 by cat, dan 3>4 by cat");
    let lost = scene.app.get(FEED).await.ok();

    primary.hand_over(&standby, &proxy).await;
    eventually("the instance finds the new primary", async || scene.app.server.settle().await.is_ok()).await;
    assert_eq!(scene.news_after(0).await, "ann 1>2 by bob");
    assert_eq!(scene.all().await, "cat 3>4 by dan, ann 1>2 by bob");
    let [kept, again] = [0, 1].map(|index| lost["notifications"][index]["id"].clone());
    let items = &scene.app.get(FEED).await.ok()["notifications"];
    assert!(items[0]["id"] == kept && items[1]["id"] != again, "{items}");
}
