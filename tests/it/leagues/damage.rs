//! Each column that a result follows from is damaged by hand. `verify` sees it, and the command that it names mends it.
//! The binary reads the system's clock, so the weeks are those of a test clock, and no server runs.

use super::*;

const FINAL: &str = "2040-W01";
const RUNNING: &str = "2040-W02";
/// All that users are shown, but for the league that they will get next, and the reason of one who was placed in
/// the league that they had earned.
const SHOWN: &str = "SELECT * FROM weekboard.standings ORDER BY period, user_id; \
                     SELECT * FROM weekboard.periods ORDER BY period; \
                     SELECT reason FROM weekboard.scores WHERE user_id <> '2' ORDER BY label, user_id; \
                     SELECT period, results_version FROM weekboard.webhook_deliveries ORDER BY 1, 2; \
                     SELECT final_through, greatest(final_through, late_through) FROM weekboard._boards";

/// 25 players in both weeks, whose ids are their points. `1` was hidden at the close, and `2` placed in gold for both.
async fn two_weeks(settings: &Value) -> World {
    let world = World::new().await;
    world.set_time(&chrono::Utc::now().to_rfc3339());
    let app = world.instance(&[]).await;
    app.call("POST", "/v1/clock", "").await.ok();
    app.call("PUT", "/v1/clock", json!({"now": "2040-01-04T12:00:00Z"})).await.ok();
    app.put_board("weekly", with(settings.clone(), json!({"ties": "earliest", "auto_split": false}))).await;
    on_user(&app, "PUT", "1/hidden").await;
    let item = |user: u8| json!({"user_id": user, "attributes": {"region": if user > 20 { "kr" } else { "jp" }}});
    app.call("POST", "/v1/profiles", Value::from_iter((1..=25).map(item))).await.ok();
    for next_week in [Some("2040-01-11T12:00:00Z"), None] {
        if settings["leagues"].is_array() {
            place(&app, "gold", [2]).await;
        }
        app.send((1..=25).map(|user| xp(user, user))).await;
        if let Some(now) = next_week {
            app.call("PUT", "/v1/clock", json!({"now": now})).await.ok();
        }
        app.settle().await;
    }
    on_user(&app, "DELETE", "1/hidden").await;
    app.server.stop().await;
    world
}

/// `TABLE SET …` becomes an update of one period's rows; the user 25 is a winner.
fn statement(damage: &str, label: &str) -> String {
    let id = format!("(SELECT id FROM weekboard.board_periods WHERE label = '{label}')");
    let (change, condition) = damage.split_once(" WHERE ").unwrap_or((damage, "true"));
    let of_period = match change.split(' ').next().unwrap() {
        "board_closings" => "true".to_owned(),
        "board_periods" => format!("id = {id}"),
        _ => format!("period_id = {id}"),
    };
    let verb = if change.contains(" SET ") { "UPDATE" } else { "DELETE FROM" };
    format!("{verb} weekboard.{change} WHERE {of_period} AND {condition} RETURNING 1")
}

/// Runs the first command that `verify` names, and returns the line that named it.
async fn follow_advice(world: &World, damage: &str) -> String {
    let found = world.cli(&["verify"]).await;
    let line = found.stdout.lines().next().unwrap_or_default();
    let command = line.split('`').nth(1).unwrap_or_else(|| panic!("{damage} is not seen: {found:?}"));
    let mended = world.cli(&Vec::from_iter(command.split(' ').skip(1))).await;
    let after = world.cli(&["verify"]).await;
    assert!(mended.code == Some(0) && after.code == Some(0), "{damage}\n{line}\n{mended:?}\n{after:?}");
    line.to_owned()
}

async fn assert_mended(settings: Value, in_both: &[&str], in_the_final: &[&str]) {
    let world = two_weeks(&settings).await;
    let shown = world.sql(SHOWN).await;
    let damages = in_both.iter().flat_map(|damage| [FINAL, RUNNING].map(|label| statement(damage, label)));
    for damage in damages.chain(in_the_final.iter().map(|damage| statement(damage, FINAL))) {
        assert_ne!(world.sql(&damage).await, "", "{damage} changes nothing");
        let advice = follow_advice(&world, &damage).await;
        assert!(advice.ends_with("` mends it"), "{damage}: {advice}");
        assert_eq!(world.sql(SHOWN).await, shown, "after {damage}: {advice}");
    }
}

#[tokio::test]
async fn scores_are_mended() {
    let in_both = [
        "scores SET own_points = 0 WHERE user_id = '25'",
        "scores SET carried_points = 9 WHERE user_id = '25'",
        r#"scores SET tally = '{"xp": [1, 3]}' WHERE user_id = '25'"#,
        "scores SET tally = '7' WHERE user_id = '25'",
        "scores SET reached_at = 1 WHERE user_id = '25'",
        "scores SET label = 'other' WHERE user_id = '25'",
        "scores SET total_groups = 1000 WHERE user_id = '25'",
        "scores SET excluded = true WHERE user_id = '25'",
        "scores SET first_group = 3, carried_points = 0 WHERE user_id = '25'",
        "scores WHERE user_id = '25'",
    ];
    let in_the_final = ["scores SET excluded = false WHERE user_id = '1'", "scores WHERE user_id = '1'", "scores"];
    assert_mended(json!({"close_after": 600, "total_groups": 3, "carry_over": 0.5}), &in_both, &in_the_final).await;
}

#[tokio::test]
async fn a_periods_rules_and_its_close_are_mended() {
    let in_both = [
        "board_periods SET total_groups = 7",
        r#"board_periods SET policy = '{"type": "linear", "terms": [{"kind": "other"}]}'"#,
        r#"board_periods SET filter = '{"kinds": ["other"], "where": null}'"#,
        "board_periods SET carry_over = 0.9",
        "board_periods SET ties = 'shared'",
        r#"board_periods SET day_starts = '["2040-01-01T00:00:00Z"]'"#,
        "board_periods SET first_version = 99999",
        "board_periods SET starts_at = starts_at + '4 days'",
        "board_periods SET ends_at = ends_at - '6 days'::interval",
        "board_periods SET previous_label = NULL, next_label = NULL",
    ];
    let in_the_final = [
        "period_results SET closed_version = 0",
        "period_results SET results_version = 2",
        "period_results SET closed_at = now()",
        "period_results",
        "board_closings SET final_through = ''",
        "board_closings SET final_through = '2040-W02'",
        "board_closings SET late_through = '2041-W01'",
    ];
    assert_mended(json!({"close_after": 600, "total_groups": 3}), &in_both, &in_the_final).await;
}

const SEATS: [&str; 13] = [
    "scores SET reason = 'idle' WHERE user_id = '25'",
    "scores SET league = 2 WHERE user_id = '25'",
    "scores SET league = 0 WHERE user_id = '2'",
    "scores SET (first_group, league, board_id, placed_version, reason) = (NULL, NULL, NULL, NULL, NULL) WHERE user_id = '25'",
    "scores SET (first_group, league, board_id, inherited_league, reason) = (NULL, NULL, NULL, NULL, NULL) WHERE user_id = '2'",
    "scores SET first_group = 99 WHERE user_id = '25'",
    "scores SET total_groups = 9 WHERE user_id = '25'",
    "scores SET board_id = NULL WHERE user_id = '25'",
    "group_ranges SET seats = 0 WHERE league = 0",
    "group_ranges SET total_groups = 5 WHERE league = 2",
    "period_divisions SET group_size = 3",
    "period_divisions SET leagues = jsonb_set(leagues, '{0,promote}', '9')",
    "period_divisions",
];

#[tokio::test]
async fn seats_in_waves_are_mended() {
    assert_mended(
        leagues_in_waves(),
        &SEATS,
        &[
            "scores WHERE user_id = '11'",
            "scores WHERE user_id = '2'",
            "period_divisions SET groups_per_wave = 2",
            "cut_offs SET last_promoted = NULL",
            "period_divisions SET is_provisional = true",
        ],
    )
    .await;
}

#[tokio::test]
async fn seats_in_hashed_leagues_are_mended() {
    assert_mended(
        hashed_leagues(),
        &SEATS,
        &["scores", "group_ranges SET league = 1 WHERE league = 0", "group_ranges WHERE league = 0"],
    )
    .await;
}

#[tokio::test]
async fn segments_are_mended() {
    let in_both = [
        "scores SET segment = 'jp' WHERE user_id = '25'",
        "scores SET segment = NULL WHERE user_id = '25'",
        "scores SET first_group = 0 WHERE user_id = '25'",
        "scores SET (first_group, segment) = (NULL, NULL) WHERE user_id = '25'",
        "group_ranges SET seats = 0 WHERE segment = 'kr'",
        "period_divisions SET segment_by = 'age'",
        "period_divisions SET follows_attributes = NOT follows_attributes",
    ];
    for settings in [waves(1), json!({"group_size": null})] {
        let settings = with(settings, json!({"segment_by": "region", "close_after": 600}));
        assert_mended(settings, &in_both, &["scores WHERE user_id = '25'", "period_divisions"]).await;
    }
}

#[tokio::test]
async fn a_user_in_the_wrong_segment_of_a_running_week_is_moved() {
    let world = two_weeks(&with(leagues_in_waves(), json!({"segment_by": "region"}))).await;
    let by_hand = r#"UPDATE weekboard.users SET attributes = '{"region": "de"}' WHERE user_id = '25'"#;
    world.sql(by_hand).await;
    assert!(follow_advice(&world, by_hand).await.contains(RUNNING));
    assert_eq!(
        world.sql("SELECT segment FROM weekboard.standings WHERE user_id = '25' ORDER BY period").await,
        "kr, de"
    );
}

#[tokio::test]
async fn what_only_a_backup_knows_is_said_and_a_plain_rebuild_leaves_it() {
    for damage in [
        statement(r#"scores SET tally = '{"xp": [2, 50]}' WHERE user_id = '25'"#, FINAL),
        statement("scores SET first_group = 0 WHERE user_id = '25'", FINAL),
        statement("scores WHERE user_id IN ('11', '25')", FINAL),
    ] {
        let world = two_weeks(&leagues_in_waves()).await;
        world.sql(&damage).await;
        let shown = world.sql(SHOWN).await;
        world.cli(&["rebuild", "--to", FINAL]).await.fails_with("backup");
        assert_eq!(world.sql(SHOWN).await, shown);
        let advice = follow_advice(&world, &damage).await;
        assert!(advice.contains("only a backup can mend it") && advice.contains("--reopen"), "{advice}");
    }
}

#[tokio::test]
async fn a_running_instance_does_not_close_a_week_twice_when_its_mark_is_reset() {
    let world = two_weeks(&leagues_in_waves()).await;
    world.cli(&["users", "hide", "25"]).await.ok();
    world.sql(&statement("board_closings SET final_through = ''", FINAL)).await;
    let app = world.instance(&[]).await;
    app.settle().await;
    on_user(&app, "DELETE", "25/hidden").await;
    assert_eq!(app.ranking(&format!("period={FINAL}&user_id=25")).await["me"]["rank"], 1);
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.webhook_deliveries").await, "1");
    world.verify().await;
}

#[tokio::test]
async fn a_sound_final_week_takes_on_none_of_the_damage_of_the_week_before() {
    for settings in [json!({"close_after": 600, "carry_over": 0.5}), leagues_in_waves()] {
        let world = two_weeks(&settings).await;
        world.cli(&["clock", "advance", "7d"]).await.ok();
        let second = format!("SELECT * FROM weekboard.standings WHERE period = '{RUNNING}' ORDER BY user_id");
        let (shown, damage) =
            (world.sql(&second).await, statement("scores SET own_points = 900 WHERE user_id = '10'", FINAL));
        world.sql(&damage).await;
        let rebuilt = world.cli(&["rebuild", "--from", RUNNING, "--to", RUNNING]).await;
        assert_eq!(rebuilt.stderr.contains("2040-W01, which is damaged"), settings["leagues"].is_null(), "{rebuilt:?}");
        assert!(!world.cli(&["verify"]).await.stdout.contains(RUNNING));
        follow_advice(&world, &damage).await;
        assert_eq!(world.sql(&second).await, shown);
    }
}

#[tokio::test]
async fn a_board_closes_again_once_its_marks_are_mended() {
    for damage in ["board_closings SET final_through = '2040-W30'", "board_closings"] {
        let world = two_weeks(&json!({"close_after": 600})).await;
        world.sql(&statement(damage, FINAL)).await;
        world.cli(&["clock", "advance", "7d"]).await.ok();
        // Reading the running week opens it, under the wrong mark.
        let app = world.instance_on(weekboard::Clock::system(), &[]).await.unwrap();
        app.ranking("user_id=1").await;
        app.server.stop().await;
        follow_advice(&world, damage).await;
        let versions = "SELECT period, results_version FROM weekboard.periods ORDER BY 1";
        assert_eq!(world.sql(versions).await, "2040-W01 1, 2040-W02 1, 2040-W03 null", "{damage}");
    }
}

#[tokio::test]
async fn a_week_in_review_is_guarded_like_a_final_one() {
    let world = two_weeks(&json!({"late_after": 600, "close_after": 21_600})).await;
    world.cli(&["clock", "advance", "--to", "2040-01-16T00:11:00Z"]).await.ok();
    let totals = ["import", "-", "--period", "previous", "--totals"];
    world.cli_reading(&totals, "user_id,amount\n25,5").await.fails_with("the old totals would be voided");
    world.sql("DELETE FROM weekboard.events WHERE user_id = '25' AND occurred_at > '2040-01-09'").await;
    let shown = world.sql(SHOWN).await;
    world.cli(&["rebuild", "--from", RUNNING]).await.fails_with("2040-W02 is in review, and stays as it is");
    assert_eq!(world.sql(SHOWN).await, shown);
    assert!(follow_advice(&world, "the lost event").await.contains("only a backup"));
}
