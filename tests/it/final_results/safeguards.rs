//! Slips of the hand: what cannot be undone says so first, or is refused.

use serde_json::json;

use super::*;

/// Two players in each of two weeks that are long past.
async fn with_two_weeks() -> World {
    let world = World::new().await;
    let rows = "user_id,occurred_at\nowl,2025-01-01\nfox,2025-01-01\nowl,2025-01-08\nfox,2025-01-08";
    world.cli_reading(&["import", "-", "--timezone", "UTC"], rows).await.ok();
    world
}

#[tokio::test]
async fn a_dry_run_says_what_would_close_or_be_lost_and_the_real_one_says_it_afterwards() {
    const WEEKS: &str = "at once: 2025-W01 to 2025-W02 (2 periods, 4 scores).";
    let world = with_two_weeks().await;
    let before = world.contents().await;
    for (setting, closes, drops) in [
        ("close_after = 0", true, false),
        ("keep_periods = 1", false, true),
        ("close_after = 0\nkeep_periods = 2", true, true),
        ("public = true", false, false),
    ] {
        let said = world.apply(&format!("[boards.weekly]\n{setting}"), &["--dry-run"]).await.ok();
        let found = ["Would close", "Would be dropped"].map(|verb| said.contains(&format!("  {verb} {WEEKS}")));
        assert_eq!(found, [closes, drops], "{said}");
    }
    let lost = format!("{WEEKS} Their rankings and results are lost.\n");
    let said = world.cli(&["boards", "delete", "weekly", "--dry-run"]).await.ok();
    assert_eq!(said, format!("weekly: would be deleted\n  Would be dropped {lost}Nothing was stored.\n"));
    assert_eq!(world.contents().await, before);

    let said = world.apply("[boards.weekly]\nclose_after = 0", &[]).await.ok();
    assert!(said.contains(&format!("  Closed {WEEKS}")), "{said}");
    assert_eq!(world.cli(&["boards", "delete", "weekly"]).await.ok(), format!("weekly: deleted\n  Dropped {lost}"));
}

#[tokio::test]
async fn the_routes_have_dry_runs_too() {
    let world = with_two_weeks().await;
    let app = world.instance(&[]).await;
    let weeks = json!({"first": "2025-W01", "last": "2025-W02", "periods": 2, "scores": 4});
    let effects = json!({"reviews": null, "closes": null, "drops": weeks, "seals": null});
    assert_eq!(
        app.call("PATCH", "/v1/boards/weekly?dry_run=true", json!({"keep_periods": 1})).await.ok()["effects"],
        effects
    );
    assert_eq!(app.call("DELETE", "/v1/boards/weekly?dry_run=true", "").await.ok(), effects);
    app.settle().await;
    assert_eq!(app.top("weekly", "2025-W01").await, "1 fox 1, 1 owl 1");
    assert_eq!(app.put_board("weekly", json!({"keep_periods": 1})).await["effects"], effects);
    app.settle().await;
    app.get("/v1/boards/weekly/groups/0?period=2025-W02").await.problem(410, "dropped");
}

#[tokio::test]
async fn a_protected_board_loses_nothing_until_a_change_of_its_own_unprotects_it() {
    let (world, app) = owl_and_fox(&[]).await;
    let patch = async |settings: Value| app.call("PATCH", "/v1/boards/weekly", settings).await;
    patch(json!({"protected": true, "keep_periods": 10})).await.ok();
    app.call("DELETE", "/v1/boards/weekly", "").await.problem(409, "set protected to false");
    world.cli(&["boards", "delete", "weekly", "--dry-run"]).await.fails_with("protected");
    patch(json!({"keep_periods": 9})).await.problem(409, "protected");
    patch(json!({"keep_periods": 9, "protected": false})).await.problem(409, "a change of its own");
    patch(json!({"keep_periods": 11})).await.ok();
    patch(json!({"keep_periods": null})).await.ok();
    world.apply("[boards.weekly]\nprotected = true\nkeep_periods = 500", &[]).await.fails_with("protected");
    assert_eq!(app.top("weekly", WEEK).await, "1 owl 50, 2 fox 40");

    patch(json!({"protected": false})).await.ok();
    app.call("DELETE", "/v1/boards/weekly", "").await.ok();
}

#[tokio::test]
async fn no_public_view_can_be_written_through() {
    let (world, _app) = owl_and_fox(&[]).await;
    let writable = "SELECT relname FROM pg_class WHERE relnamespace = 'weekboard'::regnamespace AND relkind = 'v' \
                      AND NOT starts_with(relname, '_') AND pg_relation_is_updatable(oid, true) <> 0";
    assert_eq!(world.sql(writable).await, "");
    let refused = sqlx::raw_sql("DELETE FROM weekboard.activity").execute(&mut world.connect().await).await;
    assert!(refused.unwrap_err().to_string().contains("cannot delete from view"));
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.activity").await, "2");
}

#[tokio::test]
async fn a_plain_rebuild_stops_at_a_final_week_whose_events_are_gone() {
    let (world, app) = owl_and_fox(&[]).await;
    settle_at(&world, &app, CLOSES_AT).await;
    world.sql("DELETE FROM weekboard.events").await;
    let job = app.order_rebuild("weekly", range(WEEK, WEEK)).await;
    app.settle().await;
    let job = app.get(&job).await.ok();
    let error = job["error"].as_str().unwrap();
    assert!(job["state"] == "failed" && error.contains("backup") && error.contains("reopen"), "{job}");
    app.call("POST", "/v1/boards/weekly/previews", range(WEEK, WEEK)).await.problem(409, "the ledger lacks events");
    assert_eq!(app.top("weekly", WEEK).await, "1 owl 50, 2 fox 40");
    assert!(world.cli(&["verify"]).await.stdout.lines().all(|line| line.contains("only a backup")));

    app.job("weekly", "rebuilds", reopening(WEEK, WEEK)).await;
    assert_eq!(world.sql("SELECT results_version FROM weekboard.periods").await, "2");
    assert_final(&world, &app, "", 0).await;
}
