//! `keep_days` and `pruned_before`.

use crate::pruning::*;

#[tokio::test]
async fn old_events_are_deleted_and_then_ignored() {
    let (world, app) = World::start().await;
    let other = world.instance(&[]).await;
    assert_eq!(app.get("/v1/ledger").await.ok(), json!({"keep_days": null, "pruned_before": null}));
    let just_before = with(xp_at("a", 2, "2026-12-11T11:59:59.999999Z"), json!({"event_id": "before"}));
    let sent = [named("old", "a", 1, 30), just_before, named("at", "a", 4, 14), named("new", "a", 8, 0)];
    other.send(sent.clone()).await;
    let (before, contents) = (results(&world).await, events(&world).await);

    let seals = json!([{"board": "weekly", "first": "2026-W48", "last": "2026-W48", "periods": 1, "scores": 1}]);
    let foreseen = json!({"keep_days": 14, "pruned_before": CUT, "events": 2, "seals": seals});
    assert_eq!(app.call("PUT", "/v1/ledger?dry_run=true", json!({"keep_days": 14})).await.ok(), foreseen);
    app.settle().await;
    assert_eq!(
        (app.get("/v1/ledger").await.ok()["pruned_before"].take(), events(&world).await),
        (Value::Null, contents)
    );

    assert_eq!(keep(&app, 14).await, with(foreseen, json!({"events": null})));
    assert_eq!(other.get("/v1/ledger").await.ok(), json!({"keep_days": 14, "pruned_before": CUT}));
    let receipt = other.send(sent).await;
    assert_eq!([&receipt["accepted"], &receipt["duplicates"], &receipt["ignored"]], [0, 2, 2]);
    eventually("the old events are deleted", async || events(&world).await == "at, new").await;
    app.settle().await;
    assert_eq!((results(&world).await, app.metric("prune_lag_seconds").await), (before, 0.0));

    // The version that is too old does not stand in the way of one that is not.
    let receipt = app.send([named("old", "a", 1, 30), named("old", "a", 1, 0)]).await;
    assert_eq!([&receipt["accepted"], &receipt["ignored"]], [1, 1]);
    let audited = "SELECT actor, subject, detail -> 'after' -> 'keep_days' FROM weekboard.audit_log WHERE action = 'ledger.changed'";
    assert_eq!(world.sql(audited).await, "admin (ledger) 14");
    world.verify().await;
}

#[tokio::test]
async fn a_bad_setting_is_refused() {
    let (_world, app) = World::start().await;
    for body in [
        json!({}),
        json!({"keep_days": 13}),
        json!({"keep_days": -1}),
        json!({"keep_days": "90"}),
        json!({"keep_days": 36_501}),
    ] {
        app.call("PUT", "/v1/ledger", body).await.problem(422, "keep_days");
    }
    assert_eq!(
        keep(&app, Value::Null).await,
        json!({"keep_days": null, "pruned_before": null, "events": null, "seals": []})
    );
    assert_eq!(keep(&app, 36_500).await["pruned_before"], "2000-01-01T00:00:00Z");
}

#[tokio::test]
async fn pruned_before_follows_a_test_clock_and_never_moves_back() {
    let (world, app) = World::start().await;
    app.call("POST", "/v1/clock", "").await.ok();
    app.send([named("first", "a", 1, 10), named("second", "a", 1, 0)]).await;
    prune(&app).await;
    let pruned_before_at = async |now: &str| {
        app.call("PUT", "/v1/clock", json!({"now": now})).await.ok();
        app.settle().await;
        app.get("/v1/ledger").await.ok()["pruned_before"].take()
    };
    assert_eq!(pruned_before_at("2027-01-01T12:00:00Z").await, "2026-12-18T12:00:00Z");
    assert_eq!(pruned_before_at("2027-01-01T12:45:00Z").await, "2026-12-18T12:45:00Z");
    assert_eq!(keep(&app, 90).await["pruned_before"], "2026-12-18T12:45:00Z");
    assert_eq!(keep(&app, Value::Null).await["pruned_before"], "2026-12-18T12:45:00Z");
    assert_eq!(pruned_before_at("2030-01-01T00:00:00Z").await, "2026-12-18T12:45:00Z");
    assert_eq!(events(&world).await, "second");
}

#[tokio::test]
async fn a_clock_that_leaps_does_not_empty_the_ledger() {
    let (world, app) = World::start().await;
    app.send([named("kept", "a", 1, 12)]).await;
    prune(&app).await;
    world.set_time("2027-12-25T12:00:00Z");
    app.settle().await;
    assert_eq!(events(&world).await, "kept");
    assert!(app.metric("prune_lag_seconds").await > 364.0 * 86_400.0);

    // An operator who knows better says so again.
    prune(&app).await;
    assert_eq!(events(&world).await, "");
    app.call("POST", "/v1/clock", "").await.problem(409, "may be in production");
}

#[tokio::test]
async fn old_records_go_too_and_a_message_that_is_pending_stays() {
    let world = World::new().await;
    world.set_time(&days_ago(30));
    let app = world.instance(&[]).await;
    app.put_board("weekly", json!({"close_after": 0})).await;
    app.call("PUT", "/v1/users/cheat/hidden", "").await.ok();
    for now in ["2026-11-30T00:00:00Z", "2026-12-07T00:00:00Z", "2026-12-14T00:00:00Z"] {
        world.set_time(now);
        app.settle().await;
    }
    let letters = format!(
        "INSERT INTO weekboard.rejected_records (topic, partition, \"offset\", rejected_at, cause) \
         SELECT 'xp', 0, n, '{CUT}'::timestamptz - n * interval '1 s', 'bad' FROM generate_series(0, 6000) n; \
         UPDATE weekboard.webhook_messages SET next_attempt_at = NULL WHERE created_at > '2026-12-01'"
    );
    world.sql(&letters).await;
    world.set_time(NOW);
    prune(&app).await;
    assert_eq!(world.sql("SELECT \"offset\" FROM weekboard.dead_letters").await, "0");
    assert_eq!(world.sql("SELECT action FROM weekboard.audit_log").await, "ledger.changed");
    let messages = world.sql("SELECT period, state FROM weekboard.webhook_deliveries ORDER BY 1").await;
    assert_eq!(messages, "2026-W48 pending, 2026-W50 delivered, 2026-W51 pending");
    assert_eq!(app.get("/v1/users/cheat").await.ok()["hidden"], true);
}

#[tokio::test]
async fn the_index_by_time_becomes_a_btree() {
    let (world, app) = World::start().await;
    let indexes = "SELECT amname FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am ON pg_am.oid = relam \
                   WHERE indrelid = 'weekboard.events'::regclass AND indisvalid AND NOT indisprimary";
    assert_eq!(world.sql(indexes).await, "brin");
    keep(&app, 90).await;
    eventually("the indexes are swapped", async || world.sql(indexes).await == "btree").await;
}
