use serde_json::json;

use crate::final_results::*;

#[tokio::test]
async fn an_erased_user_leaves_a_gap_and_no_trace() {
    let (world, app) = owl_and_fox(&[]).await;
    settle_at(&world, &app, CLOSES_AT).await;
    erase(&app, "owl").await;
    assert_final(&world, &app, "2 fox 40", 2).await;
    assert!(standings(&app, "weekly", "period=previous&max_rank=1").await.is_empty());
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.scores WHERE user_id = 'owl'").await, "0");
    app.job("weekly", "rebuilds", range(WEEK, WEEK)).await;
    assert_final(&world, &app, "2 fox 40", 2).await;
}

#[tokio::test]
async fn hiding_leaves_a_gap_that_unhiding_fills() {
    let (world, app) = owl_and_fox(&[]).await;
    app.send([xp("elk", 50), xp("bat", 10)]).await;
    settle_at(&world, &app, CLOSES_AT).await;
    hide(&app, "owl").await;
    assert_final(&world, &app, "1 elk 50, 3 fox 40, 4 bat 10", 4).await;
    let stats = "SELECT players, total_points, top_points, median_points FROM weekboard.group_stats";
    assert_eq!(world.sql(stats).await, "4 100 50 40");
    app.job("weekly", "rebuilds", range(WEEK, WEEK)).await;
    unhide(&app, "owl").await;
    assert_final(&world, &app, "1 elk 50, 1 owl 50, 3 fox 40, 4 bat 10", 4).await;
    hide(&app, "owl").await;
    erase(&app, "owl").await;
    erase(&app, "elk").await;
    assert_final(&world, &app, "3 fox 40, 4 bat 10", 4).await;
}

#[tokio::test]
async fn a_user_who_was_hidden_at_the_close_stays_out() {
    let (world, app) = owl_and_fox(&[]).await;
    hide(&app, "owl").await;
    settle_at(&world, &app, CLOSES_AT).await;
    unhide(&app, "owl").await;
    assert_final(&world, &app, "1 fox 40", 1).await;
    app.job("weekly", "rebuilds", range(WEEK, WEEK)).await;
    assert_final(&world, &app, "1 fox 40", 1).await;
    erase(&app, "owl").await;
    assert_final(&world, &app, "1 fox 40", 1).await;
}

#[tokio::test]
async fn a_large_group_keeps_its_gaps_on_every_page() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"group_size": null, "close_after": 600})).await;
    app.send((1..=1_200).map(|rank| xp(rank, 2_000 - rank)).chain([xp("cheat", 9_999)])).await;
    hide(&app, "cheat").await;
    app.ranking("user_id=600").await;
    settle_at(&world, &app, CLOSES_AT).await;
    app.ranking("period=previous&user_id=600").await;
    unhide(&app, "cheat").await;
    erase(&app, "1").await;
    hide(&app, "3").await;
    erase(&app, "1101").await;
    let page = async |query: &str| app.ranking(&format!("period=previous&user_id=1102&limit=3&{query}")).await;
    app.settle().await;
    eventually("the gaps show", async || {
        lines(&page("around=true").await) == "1100 1100 900, 1102 1102 898, 1103 1103 897"
    })
    .await;
    let top = page("offset=0").await;
    assert_eq!(lines(&top), "2 2 1998, 4 4 1996, 5 5 1995");
    assert_eq!((&top["me"]["rank"], &top["group"]["players"]), (&json!(1_102), &json!(1_200)));
    assert_eq!(lines(&page("offset=1195").await), "1199 1199 801, 1200 1200 800");
    let last = app.ranking("period=previous&user_id=1200&limit=3&around=true").await;
    assert_eq!(lines(&last), "1198 1198 802, 1199 1199 801, 1200 1200 800");
    assert_eq!(app.get("/v1/boards/weekly/history?user_id=1102").await.ok()["periods"][0]["me"]["rank"], 1_102);
    unhide(&app, "3").await;
    app.settle().await;
    eventually("a gap is filled", async || lines(&page("offset=0").await) == "2 2 1998, 3 3 1997, 4 4 1996").await;
    world.verify().await;
}
