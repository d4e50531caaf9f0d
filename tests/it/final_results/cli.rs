//! The binary reads the system's clock, so these weeks are long past, and no server runs.

use serde_json::json;

use super::*;

const STANDINGS: &str = "SELECT rank, user_id, points FROM weekboard.standings ORDER BY 1";

async fn import(world: &World, rows: &str) -> Output {
    let text = format!("user_id,event_id,amount,occurred_at\n{rows}");
    world.cli_reading(&["import", "-", "--timezone", "UTC"], text).await
}

/// Owl has 50, fox 40 and bat 0 in 2025-W02, which `close_after` has just closed.
async fn closed_week() -> World {
    let world = World::new().await;
    import(&world, "owl,a,50,2025-01-08\nfox,a,40,2025-01-08\nbat,a,0,2025-01-08").await.ok();
    world.cli(&["export", "--period", "2025-W02", "--final"]).await.fails_with("final");
    world.apply("[boards.weekly]\nclose_after = 600", &[]).await.ok();
    world
}

#[tokio::test]
async fn import_reports_late_rows_and_a_previewed_reopening_counts_them() {
    let world = closed_week().await;
    let imported = import(&world, "fox,b,100,2025-01-09").await;
    let said = imported.stderr.clone() + &imported.ok();
    assert!(said.contains("late") && said.contains("--reopen"), "{said}");
    let rebuild = async |flags: &[&str]| {
        world.cli(&[&["rebuild", "--from", "2025-W02", "--to", "2025-W02"], flags].concat()).await
    };
    rebuild(&[]).await.ok();
    rebuild(&["--policy", &json!({"type": "linear", "terms": [{"kind": "xp", "weight": 2}]}).to_string()])
        .await
        .fails_with("--reopen");
    let preview = rebuild(&["--reopen", "--dry-run"]).await.ok();
    assert!(preview.contains("1 of 3 players would have other points; 1 would rise, 1 fall"), "{preview}");
    assert_eq!(world.sql(STANDINGS).await, "1 owl 50, 2 fox 40, 3 bat 0");
    world.verify().await;

    rebuild(&["--reopen"]).await.ok();
    assert_eq!(world.sql(STANDINGS).await, "1 fox 140, 2 owl 50, 3 bat 0");
    let regroup = ["regroup", "--period", "2025-W02", "--groups", "2"];
    world.cli(&regroup).await.fails_with("--reopen");
    world.cli(&[&regroup[..], &["--reopen"]].concat()).await.ok();
    let version = "SELECT total_groups, results_version FROM weekboard.periods WHERE period = '2025-W02'";
    assert_eq!(world.sql(version).await, "2 3");
    world.verify().await;
}

#[tokio::test]
async fn export_gives_the_final_prize_list() {
    let world = closed_week().await;
    let list = world.cli(&["export", "--period", "2025-W02", "--final", "--min-points", "1"]).await.ok();
    assert!(list.contains("owl") && list.contains("fox") && !list.contains("bat"), "{list}");
    world.cli(&["export", "--period", "current", "--final"]).await.fails_with("final");
}

#[tokio::test]
async fn void_takes_an_event_out_of_an_open_week() {
    let world = World::new().await;
    import(&world, "owl,a,50,2025-01-08\nfox,a,40,2025-01-08").await.ok();
    world.cli(&["void", "owl", "a", "--kind", "other"]).await.fails_with("event");
    world.cli(&["void", "owl", "a"]).await.ok();
    import(&world, "owl,a,50,2025-01-08").await.ok();
    assert_eq!(world.sql(STANDINGS).await, "1 fox 40");
    world.verify().await;
}
