use serde_json::json;

use super::*;

#[tokio::test]
async fn each_example_board_ranks_as_its_comment_says() {
    let (world, app) = World::start().await;
    for name in ["time-trial", "running-club", "season", "sunday-weeks"] {
        let file = format!("{}/examples/boards/{name}.toml", env!("CARGO_MANIFEST_DIR"));
        assert!(world.cli(&["boards", "apply", &file, "--dry-run"]).await.ok().contains("created"));
        // Applied for good, this would close by the system's clock.
        if name != "season" {
            world.cli(&["boards", "apply", &file]).await.ok();
        }
    }
    let lap = |user, amount, track| with(event(user, "lap", amount), json!({"metadata": {"track": track}}));
    app.send([lap("ant", 61_200, "harbour"), at(MONDAY, lap("owl", 61_200, "harbour")), lap("fox", 50_000, "desert")])
        .await;
    app.send([
        event("owl", "run", 3_680),
        event("owl", "run", 5_250),
        at("2026-12-01T01:00:00+01:00", event("fox", "run", 900)),
    ])
    .await;
    app.send([xp_at("bat", 5, "2026-12-13T00:00:00-05:00")]).await;
    app.settle().await;

    assert_eq!(app.top("time-trial", "current").await, "1 owl 61200, 2 ant 61200");
    assert_eq!(
        [app.top("running-club", "current").await, app.top("running-club", "previous").await],
        ["1 owl 8.93", "1 fox 0.9"]
    );
    assert_eq!(app.top("sunday-weeks", "previous").await, "1 bat 5");
    world.verify().await;
}
