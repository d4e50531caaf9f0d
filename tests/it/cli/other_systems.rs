//! Importing from other leaderboards, trackers and databases.

use serde_json::json;

use super::{flags, import};
use crate::support::*;

const POINTS: &str = "SELECT user_id, points FROM weekboard.standings ORDER BY user_id";
const DAYS: &str = "user_id,occurred_at,amount\n";

fn steps(monday: u32, tuesday: u32) -> String {
    format!("{DAYS}a,2025-03-03,{monday}\na,2025-03-04,{tuesday}\n")
}

#[tokio::test]
async fn a_days_total_replaces_that_of_the_last_export() {
    let (world, totals) = (World::new().await, flags("--timezone UTC --totals"));
    import(&world, &totals, steps(7_000, 1_200)).await.ok();
    let output = import(&world, &totals, steps(7_000, 9_000)).await;
    assert_eq!((&*output.stdout, &*output.stderr), ("Read 2 events: 1 accepted, 1 duplicate, 0 ignored.\n", ""));
    assert_eq!(world.sql(POINTS).await, "a 16000");

    // A day that staff have voided does not come back with the next export.
    let monday = world.sql("SELECT event_id FROM weekboard.activity WHERE amount = 7000").await;
    world.cli(&["void", "a", &monday]).await.ok();
    import(&world, &totals, steps(7_000, 1_200)).await.ok();
    assert_eq!(world.sql(POINTS).await, "a 1200");
    world.verify().await;

    import(&world, &totals, format!("{DAYS}a,2025-03-03,1\na,2025-03-03,2")).await.fails_with("each kind and time");
    import(&world, &totals, "user_id,amount\na,1").await.fails_with("occurred_at: is missing");
}

#[tokio::test]
async fn days_that_have_grown_add_up_with_a_warning() {
    let (world, plain) = (World::new().await, flags("--timezone UTC"));
    assert_eq!(import(&world, &plain, steps(7_000, 1_200)).await.stderr, "");
    assert_eq!(import(&world, &plain, format!("{DAYS}a,2025-03-05,0")).await.stderr, "");
    let warning = import(&world, &plain, steps(7_000, 9_000)).await.stderr;
    assert!(warning.starts_with("warning: 1 row was added") && warning.contains("--totals"), "{warning}");
    assert_eq!(world.sql(POINTS).await, "a 17200");
}

#[tokio::test]
async fn a_days_total_stays_as_it_is_during_a_review() {
    let (world, totals) = (World::new().await, flags("--timezone UTC --totals"));
    let folder = tempfile::tempdir().unwrap();
    let board = folder.path().join("weekly.toml");
    std::fs::write(&board, "[boards.weekly]\nlate_after = 0\nclose_after = 864000").unwrap();
    world.cli(&["clock", "enable"]).await.ok();
    world.cli(&["clock", "advance", "--to", "2099-03-04T12:00:00Z"]).await.ok();
    world.cli(&["boards", "apply", board.to_str().unwrap()]).await.ok();
    import(&world, &totals, format!("{DAYS}a,2099-03-03,70")).await.ok();
    world.cli(&["clock", "advance", "7d"]).await.ok();
    let output = import(&world, &totals, format!("{DAYS}a,2099-03-03,90\nb,2099-03-10,5")).await;
    assert!(output.stderr.contains("left 1 total as before"), "{output:?}");
    assert_eq!(world.sql(POINTS).await, "a 70, b 5");
}

#[tokio::test]
async fn no_advice_makes_several_events_one() {
    let world = World::new().await;
    let lesson = |id| json!({"event": "Lesson", "properties": {"distinct_id": "a", "$insert_id": id}}).to_string();
    let file = [1, 2, 3].map(lesson).join("\n");
    let run = async |more: &str| {
        import(&world, &flags(&format!("--period 2025-W10 --map user_id=properties.distinct_id {more}")), &*file).await
    };
    assert_eq!(run("--dry-run").await.ok(), "Read 3 events: all valid. Nothing was stored.\n");
    let verdict = run("--dry-run --map event_id=event").await.ok();
    assert!(verdict.starts_with("Read 3 events: 2 would not count"), "{verdict}");
    run("--map event_id=properties.$insert_id").await.ok();
    assert_eq!(world.sql(POINTS).await, "a 3");
}

#[tokio::test]
async fn the_flags_say_what_a_file_does_not() {
    let world = World::new().await;
    world.cli(&["migrate"]).await.ok();
    for (more, file, expected) in [
        ("", "user_id,amount\n=\"0042\",=\"5\"\n\"=\"\"a\"\"\"\"b\"\"\",6", "0042 5, a\"b 6"),
        ("--map amount=#4", "user_id,Distance,Time s,Distance\na,3.68,600,3680", "a 3680"),
        ("--map user_id=#2 --map amount=#1", "Export\nXP,Who\n5,a", "a 5"),
        ("--thousands ,", "user_id,amount,kind\na,\"8,412\",--\nb,\"1,23,456.0\",\nc,7,", "a 8412, b 123456, c 7"),
        ("--thousands . --round", "user_id;amount\na;8.412\nb;1.234,5\nc;2,499", "a 8412, b 1235, c 2"),
        ("--thousands .", r#"{"user_id": "a", "amount": "8.412"} {"user_id": "b", "amount": 7.000}"#, "a 8412, b 7"),
        ("--round", "user_id,amount\na,412.566\nb,-2.5\nc,0.49\nd,1e-60\ne,", "a 413, b -3, c 0, d 0, e 1"),
        ("--round --scale 10000", "user_id,amount\na,1500.8200999999999", "a 15008201"),
        ("--columns user_id,amount", "{a},b\t5\nc\t6\n", "c 6, {a},b 5"),
        ("--columns user_id,amount", "a;b,5\nc,6\n", "a;b 5, c 6"),
        ("--columns ,amount,user_id", "x;5;a", "a 5"),
        ("--records members --map user_id=$key --map amount=score", r#"{"members": {"17": {"score": 40}}}"#, "17 40"),
        ("--records . --map user_id=$key --map amount=$value", r#"{"a": 1, "b": 2}"#, "a 1, b 2"),
        (
            "--records data.metrics.1.data --map user_id=by.0 --map amount=sets.1.qty",
            r#"{"data": {"metrics": [{"data": 0}, {"data": [{"by": ["a"], "sets": [{}, {"qty": 9}]}]}, 3]}}"#,
            "a 9",
        ),
    ] {
        let kind = format!("k{}", world.sql("SELECT count(*) FROM weekboard.activity").await);
        let fixed = if file.contains("kind") { String::new() } else { format!("--set kind={kind}") };
        import(&world, &flags(&format!("--period 2025-W10 {fixed} {more}")), file).await.ok();
        let stored = "SELECT user_id, amount FROM weekboard.activity \
                      WHERE received_at = (SELECT max(received_at) FROM weekboard.activity) ORDER BY 1";
        assert_eq!(world.sql(stored).await, expected, "{more}");
    }
}

#[tokio::test]
async fn a_refusal_names_the_flag_that_reads_the_file() {
    let world = World::new().await;
    for (more, file, cure) in [
        ("--map amount=Distance", "user_id,Distance,Distance\na,1,2", "--map 'amount=#2' or --map 'amount=#3'"),
        ("--map amount=#3", "user_id,Distance\na,1", "no column \"#3\""),
        ("--map user_id=#1 --map amount=#2", "a,5\nb,6", "--columns"),
        ("", "a\n5\nb\n6", "--columns user_id,amount"),
        ("--columns user_id,amount", "a,1,5", "line 1: it has 3 cells, and --columns names 2"),
        ("", "user_id,amount\na,\"8,412\"", "--thousands ,"),
        ("--thousands ,", "user_id,amount\na,\"3,68\"", "does not have its digits grouped by ','"),
        ("--thousands .", "user_id,amount\na,0.125", "does not have its digits grouped by '.'"),
        ("", "user_id,amount\na,412.566", "--round"),
        ("--round", "user_id,amount\na,about 8.5", "not \"about 8.5\""),
        ("--columns user_id,amount", "Report,\na,5", "line 1: amount: is required with --columns"),
        ("", "user_id,amount\na,--", "must be a whole number"),
        ("", r#"{"user_id": "a", "metadata": "{}"}"#, "--map metadata="),
        ("", r#"{"members": {"17": {"score": 40}}}"#, "--records 'members' --map 'user_id=$key'"),
        (
            "--records members",
            r#"{"members": {"17": {"score": 40}}}"#,
            "the record \"17\": it has no user_id; --map 'user_id=$key'",
        ),
        ("--map metadata.course=cuorse", r#"{"user_id": "a", "course": "es"}"#, "no record has \"cuorse\""),
        ("--sheet Data", "user_id\na", "no .xlsx workbook"),
    ] {
        import(&world, &flags(&format!("--period 2025-W10 {more}")), file).await.fails_with(cure);
    }
}

#[tokio::test]
async fn columns_fill_keys_of_the_metadata() {
    let world = World::new().await;
    let keys = flags("--period 2025-W10 --map metadata.course=Course --set metadata.from=old");
    import(&world, &keys, "user_id,Course,metadata\na,es,\"{\"\"n\"\": 1.50}\"\nb,,").await.ok();
    import(&world, &keys, r#"{"user_id": "c", "Course": 7} {"user_id": "d"}"#).await.ok();
    assert_eq!(
        world.sql("SELECT metadata FROM weekboard.activity ORDER BY user_id").await,
        r#"{"n": 1.50, "from": "old", "course": "es"}, {"from": "old"}, {"from": "old", "course": 7}, {"from": "old"}"#
    );
}

#[tokio::test]
async fn a_file_sorted_by_points_gives_mixed_groups() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"groups_per_wave": 1})).await;
    let rows = String::from_iter((0..2_500).map(|user| format!("{user:04},{}\n", 2_500 - user)));
    import(&world, &flags("--period 2025-W10 --totals --columns user_id,amount"), rows).await.ok();
    let misplaced = "SELECT count(*), count(*) FILTER (WHERE group_id <> (turn - 1) / 30) FROM (\
                     SELECT *, row_number() OVER (ORDER BY md5(user_id || ':2025-W10')) AS turn FROM weekboard.standings) s";
    assert_eq!(world.sql(misplaced).await, "2500 0");
    world.verify().await;
}

#[tokio::test]
async fn in_waves_too_the_first_version_of_an_event_stays() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"groups_per_wave": 1})).await;
    let file = "user_id,event_id,amount,occurred_at\na,e,5,2025-03-05\na,e,7,2025-03-04";
    import(&world, &flags("--timezone UTC"), file).await.ok();
    assert_eq!(world.sql(POINTS).await, "a 5");
}

#[tokio::test]
async fn the_same_totals_again_leave_a_merge_as_it_is() {
    let (world, totals) = (World::new().await, flags("--period 2025-W10 --totals --columns user_id,amount,metadata"));
    import(&world, &totals, "guest,100\na,50").await.ok();
    world.cli(&["users", "merge", "a", "--from", "guest"]).await.ok();
    assert!(import(&world, &totals, "guest,100\na,50").await.ok().contains("0 accepted, 2 duplicates"));
    assert_eq!(world.sql(POINTS).await, "a 150");
    assert!(import(&world, &totals, r#"a,50,{"course":"es"}"#).await.ok().contains("1 accepted"));
}
