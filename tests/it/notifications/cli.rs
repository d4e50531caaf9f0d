use super::*;

#[tokio::test]
async fn an_import_while_no_instance_runs_is_compared_when_one_starts() {
    let Scene { world, app, seconds, cursor } = Scene::new(one_group()).await;
    drop(app);
    for row in ["1,bob,20", "2,cat,40"] {
        let file = format!("event_id,user_id,amount,occurred_at\n{row},{NOW}\n");
        world.cli_reading(&["import", "-"], file).await.ok();
    }
    // As after more than a minute.
    world
        .sql("DELETE FROM weekboard.changes; UPDATE weekboard.feed_position SET taken_at = taken_at - interval '2 min'")
        .await;
    let scene = Scene { app: world.instance(&[]).await, world, seconds, cursor };
    assert_eq!(scene.news_after(60).await, "bob 2>2 by cat, ann 1>3 by bob cat");
}

#[tokio::test]
async fn the_commands_show_what_the_routes_do() {
    let scene = Scene::new(leagues()).await;
    score(&scene.app, &[("bob", 20)]).await;
    scene.news_after(60).await;
    let first = scene.app.get(&format!("{FEED}?limit=1")).await;
    assert_eq!(
        scene.world.cli(&["notifications", "--limit", "1", "--format", "json"]).await.ok().trim_end(),
        first.text
    );
    assert_eq!(
        scene.world.cli(&["notifications", "--after", first.ok()["next"].as_str().unwrap()]).await.ok(),
        format!(
            "at                    period    user_id  points  rank    outcome            passed_by\n\
             2026-12-25T12:01:00Z  2026-W52  ann          40  1 -> 2  promoted -> stays  bob\n\nnext: {}\n",
            scene.cursor.borrow()
        )
    );
    scene.world.cli(&["notifications", "--after", "7"]).await.fails_with("leave it out");

    let export = ["export", "--period", "2026-W52", "--format", "csv", "--league", "silver", "--lines", "--outcome"];
    let rows = scene.world.cli(&[&export[..], &["demoted"]].concat()).await.ok();
    assert!(rows.ends_with("stay_points\nweekly,2026-W52,0,4,dan,10,silver,demoted,50,20\n"), "{rows}");
    scene.world.cli(&[&export[..], &["down"]].concat()).await.fails_with("promoted, stays or demoted");
}
