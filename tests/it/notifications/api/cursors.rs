//! Reading the feed in pages, and its three days.

use super::*;

const DAY: i64 = 86_400;

#[tokio::test]
async fn pages_of_any_size_give_each_item_once() {
    let scene = Scene::new(with(one_group(), json!({"total_groups": 3}))).await;
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5 {
        scene.app.send((0..120).map(|user| xp(user, rng.i64(1..100)))).await;
        scene.news_after(60).await;
    }
    let whole = scene.app.get(FEED).await.ok();
    assert!(whole["notifications"].as_array().unwrap().len() > 300);
    for limit in [7, 150] {
        let (mut read, mut page) = (Vec::new(), scene.app.get(&format!("{FEED}?limit={limit}")).await.ok());
        while let items @ [_, ..] = &page["notifications"].as_array().unwrap()[..] {
            assert!(read.len() % limit == 0 && items.len() <= limit, "only the last page is short");
            read.extend_from_slice(items);
            page = scene.app.get(&format!("{FEED}?limit={limit}&after={}", page["next"].as_str().unwrap())).await.ok();
        }
        assert_eq!(json!({"notifications": read, "next": page["next"]}), whole);
    }
    scene.all().await;
}

#[tokio::test]
async fn a_bad_cursor_is_told_where_to_go_on() {
    let scene = Scene::new(one_group()).await;
    scene.app.put_board("other", one_group()).await;
    let others = scene.app.get("/v1/boards/other/notifications").await.ok()["next"].as_str().unwrap().to_owned();
    let own = scene.cursor.take();
    for cursor in ["7", "é".repeat(9).as_str(), &others, &own[1..], &format!("1{}", &own[1..]), &format!("{own}0")] {
        let problem =
            scene.app.get(&format!("{FEED}?after={cursor}")).await.problem(400, "leave it out to start at the oldest");
        assert_eq!(problem["errors"][0]["field"], "after");
    }
    scene.app.get(&format!("{FEED}?limit=1001")).await.problem(400, "1 to 1000");
    scene.app.get("/v1/boards/no%00where/notifications").await.problem(404, "no board");
}

#[tokio::test]
async fn items_go_after_three_days_and_a_cursor_that_missed_some_expires() {
    let scene = Scene::new(one_group()).await;
    let at_the_start = format!("{FEED}?after={}", scene.cursor.borrow());
    score(&scene.app, &[("bob", 20)]).await;
    assert_eq!(scene.news_after(60).await, "ann 1>2 by bob");
    let after_the_first = format!("{FEED}?after={}", scene.cursor.borrow());
    score(&scene.app, &[("dan", 11)]).await;
    assert_eq!(scene.news_after(DAY).await, "cat 3>4 by dan");

    scene.news_after(2 * DAY).await;
    assert_eq!(told(&scene.app.get(&at_the_start).await.ok()), "ann 1>2 by bob, cat 3>4 by dan");
    scene.news_after(1).await;
    assert_eq!(scene.app.get(&at_the_start).await.problem(410, "leave out `after`")["code"], "cursor_expired");
    assert_eq!(told(&scene.app.get(&after_the_first).await.ok()), "cat 3>4 by dan");
    assert_eq!(scene.all().await, "cat 3>4 by dan");

    assert_eq!(scene.news_after(30 * DAY).await, "", "a reader who has missed nothing goes on");
    let stored = "SELECT (SELECT count(*) FROM weekboard.comparisons), count(*) FROM weekboard.compared_groups";
    assert_eq!(scene.world.sql(stored).await, "0 0");
    assert_eq!(scene.app.get(FEED).await.ok()["next"], *scene.cursor.borrow());
}

#[tokio::test]
async fn a_group_that_rests_for_longer_keeps_its_last_comparison() {
    let scene = Scene::new(with(one_group(), json!({"window": "all"}))).await;
    assert_eq!(scene.news_after(30 * DAY).await, "");
    score(&scene.app, &[("bob", 20)]).await;
    assert_eq!(scene.news_after(0).await, "ann 1>2 by bob");
}

#[tokio::test]
async fn a_deleted_board_takes_its_feed_along_and_a_reader_goes_on_with_its_successor() {
    let scene = Scene::new(one_group()).await;
    score(&scene.app, &[("bob", 20)]).await;
    assert_eq!(scene.news_after(60).await, "ann 1>2 by bob");
    scene.call("DELETE", "boards/weekly", "").await;
    scene.app.settle().await;
    for table in ["feeds", "changed_groups", "compared_groups", "comparisons"] {
        assert_eq!(scene.world.sql(&format!("SELECT count(*) FROM weekboard.{table}")).await, "0", "{table}");
    }
    scene.app.put_board("weekly", one_group()).await;
    score(&scene.app, &[("cat", 1)]).await;
    assert_eq!(scene.news_after(0).await, "");
    score(&scene.app, &[("dan", 2)]).await;
    assert_eq!(scene.news_after(60).await, "cat 1>2 by dan");
}
