use serde_json::json;

use crate::final_results::*;

const VERSION: &str = "SELECT results_version FROM weekboard.periods WHERE board = 'weekly' AND period = '2026-W52'";

#[tokio::test]
async fn only_a_reopening_takes_in_late_events_voids_hidings_and_erasures() {
    let (world, app) = owl_and_fox(&[]).await;
    app.send([xp("erased", 90), xp("hidden", 80), named("bug", xp("voided", 70)), xp("pardoned", 60)]).await;
    hide(&app, "pardoned").await;
    settle_at(&world, &app, CLOSES_AT).await;
    app.send([xp_at("fox", 105, SUNDAY)]).await;
    erase(&app, "erased").await;
    hide(&app, "hidden").await;
    unhide(&app, "pardoned").await;
    void(&app, "voided", "bug").await;
    app.job("weekly", "rebuilds", range(WEEK, WEEK)).await;
    assert_final(&world, &app, "3 voided 70, 4 owl 50, 5 fox 40", 5).await;
    assert_eq!(world.sql(VERSION).await, "1");

    app.job("weekly", "rebuilds", reopening(WEEK, WEEK)).await;
    assert_eq!(app.send([xp_at("owl", 500, SUNDAY)]).await["late"], 1);
    unhide(&app, "hidden").await;
    app.job("weekly", "rebuilds", range(WEEK, WEEK)).await;
    assert_final(&world, &app, "1 fox 145, 2 pardoned 60, 3 owl 50", 3).await;
    assert_eq!(world.sql(VERSION).await, "2");
}

#[tokio::test]
async fn other_rules_and_regroups_need_a_reopening() {
    let (world, app) = owl_and_fox(&[]).await;
    settle_at(&world, &app, CLOSES_AT).await;
    let doubled =
        json!({"from": WEEK, "to": "current", "policy": {"type": "linear", "terms": [{"kind": "xp", "weight": 2}]}});
    let regroup = json!({"period": WEEK, "total_groups": 7});
    let carried = with(range(WEEK, WEEK), json!({"carry_over": 0.5}));
    for (kind, order) in [("rebuilds", &doubled), ("rebuilds", &carried), ("regroups", &regroup)] {
        app.call("POST", &format!("/v1/boards/weekly/{kind}"), order).await.problem(409, "\"reopen\": true");
    }
    app.get("/v1/jobs/1").await.problem(404, "no job");
    assert_final(&world, &app, "1 owl 50, 2 fox 40", 2).await;

    app.job("weekly", "rebuilds", with(doubled, json!({"reopen": true}))).await;
    assert_final(&world, &app, "1 owl 100, 2 fox 80", 2).await;
    app.job("weekly", "regroups", with(regroup, json!({"reopen": true}))).await;
    assert_eq!(app.ranking("period=previous&user_id=fox").await["group"]["total_groups"], 7);
    assert_eq!(world.sql(VERSION).await, "3");
    world.verify().await;
}

#[tokio::test]
async fn filling_the_past_of_a_new_closing_board_needs_a_reopening() {
    let (world, app) = World::start().await;
    app.send([xp_at("owl", 5, "2026-12-15T00:00:00Z")]).await;
    app.put_board("new", json!({"close_after": 600})).await;
    app.settle().await;
    app.call("POST", "/v1/boards/new/rebuilds", range("2026-W51", WEEK)).await.problem(409, "\"reopen\": true");
    app.job("new", "rebuilds", reopening("2026-W51", WEEK)).await;
    assert_eq!(app.top("new", "2026-W51").await, "1 owl 5");
    assert_eq!(period(&app, "new", "2026-W51").await["final"], true);
    assert_eq!(period(&app, "new", WEEK).await["final"], false);
    world.verify().await;
}
