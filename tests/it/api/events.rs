use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn one_event_an_array_and_ndjson_all_count() {
    let (_world, app) = World::start().await;
    let receipt = app.post_events(xp("a", 1)).await.ok();
    assert_eq!(receipt, json!({"accepted": 1, "duplicates": 0, "ignored": 0, "late": 0, "conflicts": []}));
    app.send([xp("a", 2), xp("b", 4)]).await;
    app.post_events(format!("\u{feff}{}\r\n\r\n{}\r\n", xp("a", 8), xp("b", 16))).await.ok();
    assert_eq!(app.send([]).await["accepted"], 0);
    assert_eq!(app.top("weekly", "current").await, "1 b 20, 2 a 11");
}

#[tokio::test]
async fn defaults_and_every_spelling_of_a_value() {
    let (world, app) = World::start().await;
    let body = r#"
        {"event_id": 1, "user_id": 42}
        {"event_id": "1", "user_id": "42", "kind": null, "occurred_at": null, "metadata": null}
        {"event_id": "2", "user_id": "042", "amount": 15.0}
        {"event_id": "3", "user_id": 18446744073709551615, "amount": "-15"}
        {"event_id": "4", "user_id": "\ud83e\udd89", "amount": 1.5e1, "metadata": {"n": 12345678901234567890123, "s": "a \\u0000 b"}}
        {"event_id": "5", "user_id": "leap", "amount": 0, "occurred_at": "2016-12-31T23:59:60Z"}"#;
    assert_eq!(
        app.post_events(body).await.ok(),
        json!({"accepted": 5, "duplicates": 1, "ignored": 0, "late": 0, "conflicts": []})
    );
    assert_eq!(app.top("weekly", "current").await, "1 042 15, 1 🦉 15, 3 42 1, 4 18446744073709551615 -15");
    assert_eq!(
        world.sql("SELECT metadata ->> 'n', metadata ->> 's' FROM weekboard.activity WHERE event_id = '4'").await,
        r"12345678901234567890123 a \u0000 b"
    );
    assert_eq!(
        world.sql("SELECT occurred_at FROM weekboard.activity WHERE event_id = '5'").await,
        "2016-12-31 23:59:59.999999+00"
    );
}

#[tokio::test]
async fn the_first_version_of_an_event_wins_and_conflicts_are_named() {
    let (_world, app) = World::start().await;
    let version = |amount| json!({"event_id": "e", "user_id": "a", "amount": amount});
    let receipt = app.send([version(5), version(5), version(9), with(version(1), json!({"kind": "bonus"}))]).await;
    assert_eq!(receipt, json!({"accepted": 2, "duplicates": 2, "ignored": 0, "late": 0, "conflicts": [2]}));
    let receipt = app.send([version(7), with(version(5), json!({"occurred_at": "2026-01-01T00:00:00Z"}))]).await;
    assert_eq!(receipt, json!({"accepted": 0, "duplicates": 2, "ignored": 0, "late": 0, "conflicts": [0]}));
    assert_eq!(app.top("weekly", "current").await, "1 a 6");
}

#[tokio::test]
async fn a_bad_field_is_named_with_its_index_and_nothing_is_stored() {
    let (world, app) = World::start().await;
    let long = format!("\"{}\"", "é".repeat(65));
    let big = format!("{{\"k\": \"{}\"}}", "x".repeat(1020));
    for (field, json, cause) in [
        ("amout", "5", "not a field"),
        ("amount", "1.5", "whole number"),
        ("amount", "1.0000000000000000001", "whole number"),
        ("amount", "100000000000001", "within ±10^14"),
        ("amount", "1e400", "within ±10^14"),
        ("amount", "null", "whole number"),
        ("amount", "true", "whole number"),
        ("amount", "\"\"", "whole number"),
        ("user_id", "\"\"", "1 to 128 bytes"),
        ("user_id", &long, "not 130"),
        ("user_id", "\"..\"", "URL path"),
        ("user_id", "4.5", "text or an integer"),
        ("user_id", "\"a\\u0000\"", "control characters"),
        ("user_id", "\"\\ud800\"", "valid Unicode"),
        ("event_id", "null", "required"),
        ("kind", "7", "text"),
        ("occurred_at", "\"2026-12-25T09:30:00\"", "offset"),
        ("occurred_at", "\"1999-12-31T23:59:59Z\"", "2000"),
        ("occurred_at", "\"2026-12-25T12:05:01Z\"", "5 minutes"),
        ("metadata", "[]", "object"),
        ("metadata", &big, "1024 bytes"),
        ("metadata", r#"{"a": "\u0000"}"#, "u0000"),
        ("metadata", r#"{"a": "\u0000", "a": 1}"#, "u0000"),
        ("metadata", r#"{"a": 1e100000}"#, "out of range"),
        ("metadata", r#"{"a": 1e-100000}"#, "exponent"),
    ] {
        let rest = ["event_id", "user_id"]
            .into_iter()
            .filter(|name| *name != field)
            .map(|name| format!("\"{name}\": \"x\", "));
        let body = format!("[{}, {{{}\"{field}\": {json}}}]", xp("good", 1), rest.collect::<String>());
        let problem = app.post_events(body).await.problem(422, cause);
        let errors = problem["errors"].as_array().unwrap();
        assert_eq!(
            (errors.len(), &errors[0]["index"], &errors[0]["field"]),
            (1, &json!(1), &json!(field)),
            "{problem}"
        );
    }
    let problem = app.post_events(r#"[7, {"amount": 1, "amount": 2}]"#).await.problem(422, "and 3 more");
    let named: Vec<String> = problem["errors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|error| format!("{} {}", error["index"], error["field"]))
        .collect();
    assert_eq!(named, [r#"0 """#, r#"1 "amount""#, r#"1 "event_id""#, r#"1 "user_id""#]);
    app.post_events(format!("{}\n{{oops", xp("good", 1))).await.problem(400, "line 2");
    app.post_events("").await.problem(400, "empty");
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.activity").await, "0");
}

#[tokio::test]
async fn concurrent_duplicates_from_two_instances_count_once() {
    let (world, one) = World::start().await;
    let two = world.instance(&[]).await;
    let events: Vec<Value> = (0..200).map(|index| xp(index % 10, 1)).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let requests = (0..24).map(|round| {
        let mut shuffled = events.clone();
        rng.shuffle(&mut shuffled);
        [&one, &two][round % 2].send(shuffled)
    });
    let accepted: u64 = join_all(requests).await.iter().map(|receipt| receipt["accepted"].as_u64().unwrap()).sum();
    assert_eq!(accepted, 200);
    assert_eq!(world.sql("SELECT count(*), min(points), max(points) FROM weekboard.standings").await, "10 20 20");
}

#[tokio::test]
async fn requests_that_wait_together_commit_together_and_fail_alone() {
    let (world, app) = World::start().await;
    app.send([xp("held", 1)]).await;
    world.sql("ALTER TABLE weekboard.events ADD CHECK (user_id <> 'poison')").await;
    // Writers would step around a held row, so the whole ledger is held.
    let mut held = world.connect().await;
    sqlx::raw_sql("BEGIN; LOCK weekboard.events IN EXCLUSIVE MODE").execute(&mut held).await.unwrap();
    let mut requests = Vec::new();
    for (queued, user_id) in ["held", "held", "a", "poison", "b"].into_iter().enumerate() {
        let api = Api::clone(&app);
        requests.push(tokio::spawn(async move { api.post_events(xp(user_id, 1)).await.status }));
        eventually("the request is queued", async || app.metric("queued_events").await > queued as f64).await;
    }
    drop(held);
    let statuses: Vec<u16> = join_all(requests).await.into_iter().map(Result::unwrap).collect();
    assert_eq!(statuses, [200, 200, 200, 500, 200]);
    assert_eq!(app.top("weekly", "current").await, "1 held 3, 2 a 1, 2 b 1");

    let batches = app.metric("batch_events_count").await;
    join_all((0..100).map(|user| app.send([xp(user, 1)]))).await;
    assert!(app.metric("batch_events_count").await - batches < 100.0);
}

#[tokio::test]
async fn sums_beyond_64_bits_do_not_overflow() {
    let (world, app) = World::start().await;
    for _ in 0..10 {
        app.send((0..10_000).map(|_| xp("whale", 100_000_000_000_000))).await;
    }
    assert_eq!(world.sql("SELECT events, total FROM weekboard.tallies").await, "100000 10000000000000000000");
    assert_eq!(app.ranking("user_id=whale").await["me"]["points"], 1e19);
}
