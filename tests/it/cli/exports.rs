//! Importing what other tools export.

use std::io::Write;

use super::{flags, import};
use crate::support::*;

const POINTS: &str = "SELECT user_id, points FROM weekboard.standings ORDER BY period, user_id";

#[tokio::test]
async fn what_looks_missing_or_mangled_stops_it_and_names_the_cure() {
    let world = World::new().await;
    for (more, file, cause) in [
        ("", "user_id,amount\nNULL,5", "user_id: is required"),
        ("", r#"{"user_id": "\\N"}"#, "user_id: is required"),
        ("", "user_id,amount\n42.0,5", "as data frames do"),
        ("", r#"{"user_id": "a", "event_id": "7.0"}"#, "as data frames do"),
        ("", "user_id\n#REF!", "has lost"),
        ("", "user_id,amount,note\nfox,950,\nowl,1,028,", "line 3: it has 4 cells"),
        ("", "user_id,amount,note\nowl,1,028,", "line 2: it has 4 cells"),
        ("--map user_id=userId", r#"{"userId": "owl", "timestamp": "2025-11-03T10:00:00Z"}"#, "there is \"timestamp\""),
        (
            "--map user_id=userId",
            r#"{"userId": "owl", "properties": {"points": 15}}"#,
            "--map 'amount=properties.points'",
        ),
        ("--map user_id=id", r#"{"data": {"players": [{"id": "7"}]}}"#, "--records 'data.players'"),
        ("--records teams", r#"{"players": []}"#, "has no \"teams\""),
        ("", "user_id,occurred_at\na,1765281600", "--time-format"),
        ("", r#"{"user_id": "a", "occurred_at": 1765281600}"#, "--time-format"),
        ("--time-format epoch", "user_id,occurred_at\na,1765281600000", "at most 5 minutes ahead"),
        ("--time-format YYYY", "", "strftime pattern"),
        ("", "user_id,amount\na,3.68", "--scale"),
        ("--scale 10", "user_id,amount\na,3.68", "not whole even after --scale"),
        ("--scale 1000", "user_id,amount\na,\"1,234\"", "thousands or a fraction"),
        ("--scale 100", "user_id;amount\na;12,50\nb;1.200", "line 3: amount: \"1.200\" could be thousands"),
        ("--totals", "user_id,amount\na,5\nb,1\nTotal,6", "line 4: user_id: \"Total\" looks like the sum"),
        ("", "amount\n5", "--set user_id=ID"),
        ("--set kind=a --map kind=b", "", "kind is given twice"),
        ("--totals", "user_id,amount\na,5\nb,1\na,6", "\"a\" has a second one"),
    ] {
        import(&world, &flags(&format!("--period 2025-W10 {more}")), file).await.fails_with(cause);
    }
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.activity").await, "0");
}

#[tokio::test]
async fn a_null_is_an_empty_cell() {
    let world = World::new().await;
    let file = "user_id,event_id,kind,amount\na,NULL,xp,1\na,NULL,xp,2\na,NULL,NULL,4";
    let output = import(&world, &flags("--period 2025-W10"), file).await;
    assert_eq!(output.stderr, "note: the kind is missing in 1 row, and counts as xp there\n");
    assert_eq!(world.sql("SELECT kind, events, total FROM weekboard.tallies").await, "xp 3 7");
}

#[tokio::test]
async fn times_amounts_and_records_are_read_as_the_flags_say() {
    let world = World::new().await;
    for (format, time) in [("epoch", "1765281600"), ("epoch", "1765281600.0"), ("epoch_ms", "1765281600000")] {
        let record = format!(r#"{{"user_id": "e", "occurred_at": {time}}}"#);
        import(&world, &["--time-format", format], record).await.ok();
    }
    assert_eq!(world.sql("SELECT occurred_at = '2025-12-09T12:00Z' FROM weekboard.activity").await, "t");

    let runs = "Activity Date,Distance\n\"Dec 8, 2025, 6:12:40 AM\",3.68\n\"Dec 9, 2025, 7:00:00 PM\",\"5,25\"";
    let mut reading = flags("--set user_id=me --scale 1000 --map amount=Distance --timezone Europe/Oslo");
    reading.extend(["--map", "occurred_at=Activity Date", "--time-format", "%b %d, %Y, %I:%M:%S %p"]);
    import(&world, &reading, runs).await.ok();

    let document = r#"{"page": 1, "players": [{"id": "7", "xp": 900}], "more": false}"#;
    import(&world, &flags("--records players --map user_id=id --map amount=xp --period 2025-W10"), document).await.ok();
    assert_eq!(world.sql(POINTS).await, "7 900, e 1, me 8930");
}

#[tokio::test]
async fn a_gz_file_is_read_as_the_plain_one() {
    let (world, file) = (World::new().await, tempfile::Builder::new().suffix(".CSV.GZ").tempfile().unwrap());
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(b"user_id,amount\na,5\n").unwrap();
    let packed = gzip.finish().unwrap();
    let arguments = ["import", file.path().to_str().unwrap(), "--period", "2025-W10"];
    std::fs::write(&file, &packed[..packed.len() - 6]).unwrap();
    world.cli(&arguments).await.fails_with("nothing was stored");
    std::fs::write(&file, &packed).unwrap();
    world.cli(&arguments).await.ok();
    assert_eq!(world.sql(POINTS).await, "a 5");
    import(&world, &[], packed).await.fails_with("ends in .gz");
}

#[tokio::test]
async fn the_last_totals_win_under_any_policy() {
    let (world, app) = World::start().await;
    app.put_board("best", serde_json::json!({"policy": {"type": "linear", "terms": [{"kind": "xp", "of": "max"}]}}))
        .await;
    for total in [5_200, 5_300, 5_300, 5_200] {
        let file = format!("user_id,amount,timestamp\na,{total},yesterday\nb,7,today");
        import(&world, &flags("--period 2025-W10 --totals"), file).await.ok();
        assert_eq!(world.sql(POINTS).await, format!("a {total}, a {total}, b 7, b 7"));
    }
    world.verify().await;
}

#[tokio::test]
async fn totals_without_the_flag_add_up_with_a_warning() {
    let world = World::new().await;
    for (total, warns) in [(5_200, false), (5_200, false), (5_300, true)] {
        let output = import(&world, &flags("--period 2025-W10"), format!("user_id,amount\na,{total}")).await;
        assert_eq!(output.stderr.contains("--totals"), warns, "{output:?}");
    }
    let output = import(&world, &flags("--period 2025-W10 --totals"), "user_id,amount\na,5300").await;
    assert!(output.stderr.contains("1 row was added to what an earlier import gave"), "{output:?}");
}

#[tokio::test]
async fn our_own_export_comes_back_as_the_same_users() {
    let (world, app) = World::start().await;
    app.send(["=a", "'b", "-7", "c;d"].map(|user| xp_at(user, 5, "2025-03-04T00:00:00Z"))).await;
    let export = app.get("/v1/boards/weekly/standings?period=2025-W10&format=csv").await.text;
    import(&world, &flags("--period 2025-W10 --map amount=points"), export).await.ok();
    assert_eq!(world.sql(POINTS).await, "'b 10, -7 10, =a 10, c;d 10");
}

#[tokio::test]
async fn a_total_replaces_one_from_another_zone_and_survives_a_merge() {
    let (world, app) = World::start().await;
    app.put_board("seoul", serde_json::json!({"timezone": "Asia/Seoul"})).await;
    let seoul = "SELECT user_id, points FROM weekboard.standings WHERE board = 'seoul' ORDER BY 1";
    let totals = async |board, rows| {
        import(&world, &["--period", "2025-W10", "--totals", "--board", board], format!("user_id,amount\n{rows}"))
            .await
            .ok()
    };
    totals("weekly", "a,70\nguest,100").await;
    totals("seoul", "a,80").await;
    assert_eq!(world.sql(seoul).await, "a 80, guest 100");
    world.cli(&["users", "merge", "a", "--from", "guest"]).await.ok();
    assert_eq!(world.sql(seoul).await, "a 180");
    totals("seoul", "a,190").await;
    assert_eq!(world.sql(seoul).await, "a 190");
    world.verify().await;
}

#[tokio::test]
async fn a_pattern_that_spells_out_utc_is_read_in_utc() {
    let world = World::new().await;
    for (format, time) in
        [("%Y-%m-%dT%H:%M:%SZ", "2025-03-09T23:30:00Z"), ("%d.%m.%Y %H:%M UTC", "09.03.2025 23:30 UTC")]
    {
        let file = format!("user_id,occurred_at\na,{time}");
        import(&world, &["--time-format", format, "--timezone", "Asia/Seoul"], file).await.ok();
    }
    assert_eq!(world.sql("SELECT occurred_at = '2025-03-09T23:30Z' FROM weekboard.activity").await, "t");
}

#[tokio::test]
async fn a_default_is_pointed_out_where_a_column_is_left_over() {
    let world = World::new().await;
    let output = import(&world, &flags("--period 2025-W10"), "user_id,Activity Date,Steps\na,2020-01-01,9000").await;
    for note in ["the amount is missing in 1 row, and counts as 1", "the time is missing in 1 row"] {
        assert!(output.stderr.contains(note), "{output:?}");
    }
}
