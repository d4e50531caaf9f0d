use super::import;
use crate::support::*;

const LEDGER: &str = "SELECT user_id, amount, to_char(occurred_at AT TIME ZONE 'UTC', 'MM-DD HH24:MI') FROM weekboard.activity ORDER BY 3, 1";

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[tokio::test]
async fn a_file_gives_the_same_events_however_it_was_saved() {
    let world = World::new().await;
    let clean = "user_id,amount,occurred_at\nJosé,1500,2025-01-02T09:30:00+09:00\n042,-3,2025-01-03T00:00:00Z\n";
    assert_eq!(import(&world, &[], clean).await.ok(), "Read 2 events: 2 accepted, 0 duplicates, 0 ignored.\n");
    assert_eq!(world.sql(LEDGER).await, "José 1500 01-02 00:30, 042 -3 01-03 00:00");

    let json = [
        r#"{"user_id": "José", "amount": 1500, "occurred_at": "2025-01-02T00:30:00Z"}"#,
        r#"{"user_id": "042", "amount": "-3", "occurred_at": "2025-01-03T00:00:00Z"}"#,
    ];
    let spreadsheet = "Weekly export;;;\r\n;;;\r\n User ID ;Note;AMOUNT;Occurred At\r\n\
                       José;\"a;\r\nb\";1 500;2025-01-02 09:30\r\n;;;\r\n042;;-3,00;2025/01/03 9:00 AM\r\n\r\n";
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        clean.replace('\n', "\r").into(),
        clean.replace(',', "\t").replace("T0", " 0").into(),
        format!("sep=;\n{}", clean.replace(',', ";")).into(),
        clean.trim().replace(',', " , ").into(),
        utf16(&clean.replace(',', "\t")),
        spreadsheet.into(),
        json.join("\r\n").into(),
        format!("\u{feff}[\n{}\n]", json.join(",\n")).into(),
    ] {
        let report = import(&world, &["--timezone", "Asia/Seoul"], saved.clone()).await.ok();
        assert_eq!(report, "Read 2 events: 0 accepted, 2 duplicates, 0 ignored.\n", "{}", saved.escape_ascii());
    }
}

#[tokio::test]
async fn what_is_ambiguous_or_wrong_stops_it_before_anything_is_stored() {
    let world = World::new().await;
    let good = format!("user_id,amount,occurred_at\n{}", "a,1,2025-01-01T00:00:00Z\n".repeat(1_500));
    for (row, cause) in [
        (&b"a,1,03/04/2025"[..], "line 1502: occurred_at: \"03/04/2025\" is ambiguous"),
        (b"a,1,2025-11-02 01:30", "happened twice in America/Chicago"),
        (b"a,1,2025-03-09 02:30", "never happened"),
        (b"a,1,", "occurred_at: is missing"),
        (b"a,1.234,2025-01-01", "could be thousands or a fraction"),
        (b"a,1.5,2025-01-01", "amount: must be a whole number"),
        (b"1.23457E+17,1,2025-01-01", "a spreadsheet has rounded"),
        (b"a,1,500,2025-01-01", "it has 4 cells"),
        (b"Jos\xe9,1,2025-01-01", "line 1502: the text is not UTF-8"),
    ] {
        import(&world, &["--timezone", "America/Chicago"], [good.as_bytes(), row].concat()).await.fails_with(cause);
    }
    for (flags, file, cause) in [
        (&[][..], "user_id,occurred_at\na,2025-01-01 09:00", "--timezone"),
        (&[], "user_id,amuont,occurred_at\na,5,2025-01-01T00:00:00Z", "there is \"amuont\""),
        (&[], "player,amount\na,5", "--map user_id=COLUMN"),
        (&[], r#"{"user_id": "a", "amuont": 5}"#, "line 1: amuont"),
        (&[], r#"[{"user_id": "a", "amuont": 5}]"#, "record 1: amuont"),
        (&[], "user_id,Total XP\na,5", "there is \"Total XP\""),
        (&[], "user_id,pointsEarned\na,5", "there is \"pointsEarned\""),
        (&["--period", "2025-W01"], "user_id,Date\na,2025-06-01", "there is \"Date\""),
        (&[], "PK\u{3}\u{4}", "a damaged workbook or archive"),
        (&["--timezone", "KST"], "", "like Asia/Seoul"),
        (&["--map", "user_id=player"], r#"{"player": "a", "score": 5}"#, "there is \"score\""),
        (&[], "", "it is empty"),
    ] {
        import(&world, flags, file).await.fails_with(cause);
    }
    world.cli(&["import", "no-such.csv"]).await.fails_with("cannot read no-such.csv");
    assert_eq!(import(&world, &["--dry-run"], good).await.ok(), "Read 1500 events: all valid. Nothing was stored.\n");
    assert_eq!(
        world.sql("SELECT count(*) FROM weekboard.activity UNION SELECT count(*) FROM weekboard.periods").await,
        "0"
    );
}

#[tokio::test]
async fn identical_rows_both_count_and_a_longer_file_adds_only_what_is_new() {
    let world = World::new().await;
    let (header, twin, other) = ("user_id,occurred_at\n", "a,2025-01-01T00:00:00Z\n", "b,2025-01-01T00:00:00Z\n");
    assert!(import(&world, &[], [header, twin, twin].concat()).await.ok().contains("2 accepted"));
    assert!(import(&world, &[], [header, twin, other, twin, twin].concat()).await.ok().contains("2 accepted, 2 dup"));
    assert_eq!(world.sql("SELECT user_id, points FROM weekboard.standings ORDER BY rank").await, "a 3, b 1");
    // Ledgers hold these ids, so a change would count every imported row again.
    let id = world.sql("SELECT event_id FROM weekboard.activity WHERE user_id = 'b'").await;
    assert_eq!(id, "import-7022de4fa234d468662befabe69662b7-1");
}

#[tokio::test]
async fn a_gap_among_the_amounts_counts_as_one_and_is_pointed_out() {
    let world = World::new().await;
    let output = import(&world, &["--period", "2025-W10"], "user_id,amount\na,5\nb,\n").await;
    assert_eq!(output.stderr, "note: the amount is missing in 1 row, and counts as 1 there\n");
    assert_eq!(import(&world, &["--period", "2025-W10"], "user_id\nc\n").await.stderr, "");
    assert_eq!(world.sql("SELECT user_id, points FROM weekboard.standings ORDER BY 1").await, "a 5, b 1, c 1");
}

#[tokio::test]
async fn undated_totals_go_to_a_period_that_is_sized_for_them() {
    let world = World::new().await;
    let rows: String = (0..3_000).map(|user| format!("{user},{}\n", user % 7)).collect();
    let flags = ["--period", "2025-W10", "--map", "user_id=member", "--map", "amount=score"];
    for outcome in ["3000 accepted", "3000 duplicates"] {
        assert!(import(&world, &flags, format!("member,score\n{rows}")).await.ok().contains(outcome));
    }
    assert_eq!(world.sql("SELECT period, total_groups FROM weekboard.periods").await, "2025-W10 100");
    assert_eq!(world.sql("SELECT sum(players), sum(total_points) FROM weekboard.group_stats").await, "3000 8994");
}

#[tokio::test]
async fn an_import_that_was_killed_is_finished_by_running_it_again() {
    let (world, file) = (World::new().await, tempfile::NamedTempFile::new().unwrap());
    let (header, last) = ("user_id,occurred_at\n", "last,2025-03-01T00:00:00Z\n");
    import(&world, &[], [header, last].concat()).await.ok();
    let rows: String = (0..5_000).map(|row| format!("{},2025-01-01T00:00:00Z\n", row % 100)).collect();
    std::fs::write(&file, [header, &rows, last, last].concat()).unwrap();

    let (arguments, held) = (["import", file.path().to_str().unwrap()], world.hold_scores("2025-W09").await);
    let mut interrupted = world.command(&arguments).spawn().unwrap();
    world.until_stalled().await;
    interrupted.kill().unwrap();
    interrupted.wait().unwrap();
    drop(held);
    world.cli(&arguments).await.ok();
    assert_eq!(world.sql("SELECT sum(points) FROM weekboard.standings").await, "5002");
    world.verify().await;
}

#[tokio::test]
async fn an_error_names_the_line_that_an_editor_shows() {
    let world = World::new().await;
    let table = "Title|user_id,amount,note||a,1,\"two|lines\"|||b,x,";
    let objects = r#"|{"user_id": "a"}||{"user_id":|"b"}|||{"user_id": "c", "amount": "x"}"#;
    for (file, ending) in [table, objects].into_iter().flat_map(|file| ["\n", "\r\n", "\r"].map(|end| (file, end))) {
        import(&world, &["--period", "2025-W01"], file.replace('|', ending)).await.fails_with("line 8: amount");
    }
}

#[tokio::test]
async fn a_stray_quote_never_swallows_rows() {
    let world = World::new().await;
    let flags = ["--period", "2025-W01"];
    let endless = "-".repeat(5 << 20);
    for rest in ["b,2,fine\nc,3,fine\n", "b,2,\"another\nc,3,fine", "b,2,12\" record\n", "b,2\n", &endless] {
        let file = format!("user_id,amount,note\na,1,\"open\n{rest}");
        import(&world, &flags, file).await.fails_with("line 2: a quote opens a cell");
    }
    let proper = "user_id,amount,note,endpoints\na,1,\"Hello,\nwell done, you\",2\nb,2,a 12\" record,3\n";
    assert!(import(&world, &flags, proper).await.ok().contains("2 accepted"));
}

#[tokio::test]
async fn a_date_alone_is_the_first_instant_of_its_day() {
    let world = World::new().await;
    import(&world, &["--timezone", "America/Santiago"], "user_id,occurred_at\na,2025-09-07").await.ok();
    assert_eq!(world.sql(LEDGER).await, "a 1 09-07 04:00");
}

#[tokio::test]
async fn all_time_totals_stay_out_of_this_week_and_bring_nobody_back() {
    let (world, app) = World::start().await;
    app.put_board("ever", serde_json::json!({"window": "all"})).await;
    world.set_time("2025-01-01T00:00:00Z");
    app.call("DELETE", "/v1/users/erased", "").await.ok();
    import(&world, &["--board", "ever", "--period", "all"], "user_id,amount\na,5\nerased,9").await.ok();
    let standings = world.sql("SELECT period, user_id, points FROM weekboard.standings ORDER BY 1").await;
    assert_eq!(standings, "1999-W52 a 5, all a 5");
}

#[tokio::test]
async fn a_record_that_never_ends_is_refused_without_reading_on() {
    let world = World::new().await;
    let gzip = |text: &str| {
        let mut packed = Vec::new();
        std::io::copy(&mut flate2::read::GzEncoder::new(text.as_bytes(), Default::default()), &mut packed).unwrap();
        packed
    };
    let filler = gzip(&"x".repeat(1 << 20)).repeat(200);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("events.ndjson.gz");
    for (flags, start, place) in [
        (&[][..], r#"{"user_id": ""#, "line 1"),
        (&[], r#"[{"user_id": ""#, "record 1"),
        (&["--records", "events"], r#"{"events": [{"user_id": "a", "amount": 1}, {"user_id": ""#, "record 2"),
    ] {
        std::fs::write(&file, [gzip(start), filler.clone()].concat()).unwrap();
        let refusal = world.cli(&[&["import", file.to_str().unwrap(), "--period", "2025-W10"], flags].concat()).await;
        refusal.fails_with(&format!("{place}: one record takes over 4 MiB"));
    }
}

#[tokio::test]
async fn records_after_a_long_blank_are_not_dropped_silently() {
    let (world, record) = (World::new().await, r#"{"user_id": "a", "amount": 1}"#);
    let text = format!("{record}{}{record}", "\n".repeat(5 << 20));
    import(&world, &["--period", "2025-W10"], text).await.fails_with("over 4 MiB of blank space");
}
