use super::import;
use crate::support::*;

const STANDINGS: &str = "SELECT board, period, rank, user_id, points FROM weekboard.standings ORDER BY 1, 2, 3, 4";

async fn with_activity() -> World {
    let world = World::new().await;
    let rows = "user_id,kind,amount,occurred_at\na,commit,2,2025-01-01\nb,merge,1,2025-01-02\nb,merge,1,2025-01-08";
    import(&world, &["--timezone", "UTC"], rows).await.ok();
    world
}

#[tokio::test]
async fn boards_are_applied_from_a_file_all_or_none() {
    let world = with_activity().await;
    let toml = "\u{feff}[boards.ever]\r\nwindow = \"all\"\r\ngroup_size = false\r\n[boards.weekly]\r\n";
    assert_eq!(world.apply(toml, &["--dry-run"]).await.ok(), "ever: created\nweekly: unchanged\nNothing was stored.\n");
    world.apply(&format!("{toml}window = \"day\""), &[]).await.fails_with("no board was changed: boards.weekly");
    world.apply(&format!("{toml}group_sise = 5"), &[]).await.fails_with("group_sise");
    world.apply("[boards.x", &[]).await.fails_with("line 1");
    assert!(!world.cli(&["boards"]).await.ok().contains("ever"));

    assert_eq!(world.apply(toml, &[]).await.ok(), "ever: created\nweekly: unchanged\n");
    assert!(world.cli(&["boards", "show", "ever"]).await.ok().contains("\"group_size\": null"));
    assert_eq!(world.cli(&["rebuild", "--board", "ever"]).await.ok(), "Rebuilt 1 period of ever.\n");
    world.cli(&["boards", "delete", "weekly"]).await.ok();
    assert_eq!(world.sql(STANDINGS).await, "ever all 1 a 2, ever all 1 b 2");
}

#[tokio::test]
async fn jobs_run_without_a_server_and_a_dry_run_changes_nothing() {
    let world = with_activity().await;
    let before = world.sql(STANDINGS).await;
    let merges = r#"{"type": "linear", "terms": [{"kind": "commit"}, {"kind": "merge", "weight": 3}]}"#;
    let rebuild = ["rebuild", "--to", "2025-W02", "--policy"];
    let preview = world.cli(&[&rebuild[..], &[merges, "--dry-run"]].concat()).await.ok();
    assert!(
        preview.starts_with("2025-W01: 1 of 2 players would have other points; 1 would rise, 1 fall\n"),
        "{preview}"
    );
    assert_eq!(world.sql(STANDINGS).await, before);

    assert_eq!(world.cli(&[&rebuild[..], &[merges]].concat()).await.ok(), "Rebuilt 2 periods of weekly.\n");
    assert_eq!(world.sql(STANDINGS).await, "weekly 2025-W01 1 b 3, weekly 2025-W01 2 a 2, weekly 2025-W02 1 b 3");
    world.cli(&[&rebuild[..], &[r#"{"type": "linear"}"#]].concat()).await.ok();
    assert_eq!(world.sql(STANDINGS).await, before);
    world.cli(&[&rebuild[..], &[r#"{"type": "cubic"}"#]].concat()).await.fails_with("cubic");

    world.cli(&["regroup", "--period", "2025-W01", "--groups", "7"]).await.ok();
    assert_eq!(world.sql("SELECT total_groups FROM weekboard.periods ORDER BY period").await, "7, 1");
    world.verify().await;
}

#[tokio::test]
async fn verify_names_each_kind_of_damage_and_a_rebuild_mends_it() {
    let world = with_activity().await;
    let before = world.sql(STANDINGS).await;
    for (damage, difference) in [
        ("UPDATE weekboard.scores SET own_points = 9 WHERE user_id = 'a'", "stored 9, expected 2"),
        ("UPDATE weekboard.scores SET carried_points = 1 WHERE user_id = 'a'", "stored 1, expected 0"),
        ("UPDATE weekboard.scores SET tally = '{}' WHERE user_id = 'a'", "tally"),
        ("UPDATE weekboard.scores SET total_groups = 1000 WHERE user_id = 'a'", "group"),
        ("DELETE FROM weekboard.scores WHERE user_id = 'a'", "stored none"),
        ("UPDATE weekboard.scores SET user_id = 'ghost' WHERE user_id = 'a'", "expected none"),
    ] {
        world.sql(damage).await;
        let found = world.cli(&["verify"]).await;
        found.fails_with("`weekboard rebuild` mends them");
        assert!(found.stdout.contains("weekly 2025-W01 user \"a\"") && found.stdout.contains(difference), "{found:?}");
        world.cli(&["rebuild", "--to", "2025-W01"]).await.ok();
        world.verify().await;
        assert_eq!(world.sql(STANDINGS).await, before);
    }
}

#[tokio::test]
async fn verify_finds_a_period_that_has_events_and_no_row() {
    let world = with_activity().await;
    world.sql("DELETE FROM weekboard.board_periods WHERE label = '2025-W02'").await;
    let verify = async |label| world.cli(&["verify", "--board", "weekly", "--period", label]).await;
    let found = verify("2025-W02").await;
    found.fails_with("1 difference");
    let remedy = "`weekboard rebuild --board weekly --from 2025-W02 --to 2025-W02` mends it";
    assert_eq!(found.stdout, format!("weekly 2025-W02 user \"b\": period: stored none, expected one; {remedy}\n"));
    verify("2025-W01").await.ok();
}

#[tokio::test]
async fn verify_finds_scores_that_belong_to_no_period_and_a_rebuild_mends_them() {
    let world = with_activity().await;
    let before = world.sql(STANDINGS).await;
    world.sql("UPDATE weekboard.scores SET period_id = 99 WHERE label = '2025-W02'").await;
    let found = world.cli(&["verify"]).await;
    found.fails_with("`weekboard rebuild` mends them");
    assert!(found.stdout.contains("2025-W02 user \"b\": score: stored one that belongs to no period"), "{found:?}");
    world.cli(&["rebuild", "--to", "2025-W02"]).await.ok();
    world.verify().await;
    assert_eq!(world.sql(STANDINGS).await, before);
}
