//! `place`, `verify`, `export` and `import` on boards with waves and leagues.

use serde_json::json;

use super::*;

#[tokio::test]
async fn place_reads_a_file_and_export_gives_the_league() {
    let (world, app) = start(leagues_in_waves()).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let place = async |placements: Value| {
        std::fs::write(&file, placements.to_string()).unwrap();
        world.cli(&["place", file.path().to_str().unwrap()]).await
    };
    let owl = json!({"user_id": "owl", "league": "silver"});
    place(json!([{"user_id": "fox", "league": "gold"}, {"user_id": "bat", "league": "tin"}])).await.fails_with("tin");
    assert_eq!(place(json!([owl])).await.ok(), "Set the next league of 1 user.\n");
    app.send([xp("owl", 5), xp("fox", 0)]).await;
    let csv = world.cli(&["export", "--period", WEEK, "--format", "csv"]).await.ok();
    assert!(csv.contains(",owl,5,silver,promoted") && csv.contains(",fox,0,bronze,stays"), "{csv}");
}

#[tokio::test]
async fn verify_finds_a_user_in_a_league_that_they_did_not_earn() {
    let (world, app) = start(hashed_leagues()).await;
    play(&app, "b", &TEN).await;
    settle_at(&world, &app, CLOSES_AT).await;
    app.send([xp("b0", 1), xp("b9", 1)]).await;
    world.verify().await;
    // They trade places, so that every count still adds up.
    let swap = "UPDATE weekboard.scores s SET league = o.league, first_group = o.first_group FROM weekboard.scores o \
                WHERE s.label = '2026-W53' AND o.label = s.label AND o.user_id <> s.user_id";
    world.sql(swap).await;
    let found = world.cli(&["verify"]).await;
    found.fails_with("2 differences");
    assert!(found.stdout.contains("2026-W53 user \"b9\": league: stored silver, expected bronze"), "{}", found.stdout);
}

#[tokio::test]
async fn verify_finds_an_overfull_wave() {
    let (world, app) = start(waves(1)).await;
    app.send((0..11).map(|user| xp(user, 1))).await;
    world.sql("UPDATE weekboard.scores SET first_group = (SELECT min(first_group) FROM weekboard.scores)").await;
    let found = world.cli(&["verify"]).await;
    found.fails_with("1 difference");
    assert!(found.stdout.contains("stored 11, expected at most 10"), "{}", found.stdout);
}

/// The binary reads the system's clock, and an all-time period is current whatever that says.
#[tokio::test]
async fn an_import_into_an_open_period_splits_it_first() {
    let (world, file) = (World::new().await, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, "[boards.ever]\nwindow = \"all\"\ngroup_size = 30").unwrap();
    world.cli(&["boards", "apply", file.path().to_str().unwrap()]).await.ok();
    // No server runs, so nothing else could split it.
    for (users, expected) in [(0..1, "1"), (1..3_000, "100")] {
        let rows: String = users.map(|user| format!("{user},1\n")).collect();
        let import = ["import", "-", "--board", "ever", "--period", "all"];
        world.cli_reading(&import, format!("user_id,amount\n{rows}")).await.ok();
        assert_eq!(world.sql("SELECT total_groups FROM weekboard.periods WHERE board = 'ever'").await, expected);
    }
    world.verify().await;
}
