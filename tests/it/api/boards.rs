use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_new_database_has_the_default_board() {
    let (_world, app) = World::start().await;
    let weekly = json!({
        "name": "weekly", "window": "week", "timezone": "UTC", "group_size": 30, "total_groups": null, "expected_players": 0,
        "auto_split": true, "kinds": null, "policy": {"type": "linear"}, "carry_over": 0, "keep_periods": null, "public": false,
        "close_after": null, "groups_per_wave": null, "leagues": null, "week_starts": "monday", "day_starts": "00:00",
        "starts_at": null, "ends_at": null, "where": null, "order": "desc", "ties": "shared", "late_after": null,
        "protected": false, "segment_by": null, "demote_idle": null, "idle_floor": null,
        "notify_every": null, "remind_before": null,
    });
    assert_eq!(app.get("/v1/boards").await.ok(), json!({"boards": [weekly]}));
    assert_eq!(app.call("PUT", "/v1/boards/other", "{}").await.status, 201);
    assert_eq!(app.get("/v1/boards/other").await.ok(), with(weekly.clone(), json!({"name": "other"})));
    assert_eq!(app.call("PUT", "/v1/boards/weekly", weekly).await.status, 200, "what was read can be sent back");
}

#[tokio::test]
async fn put_replaces_and_patch_merges() {
    let (_world, app) = World::start().await;
    app.put_board("b", json!({"public": true, "carry_over": 0.5, "keep_periods": 3})).await;
    let patched = app
        .call("PATCH", "/v1/boards/b", json!({"group_size": null, "keep_periods": null, "carry_over": null}))
        .await
        .ok();
    let fields = |board: &serde_json::Value| {
        json!([board["public"], board["group_size"], board["keep_periods"], board["carry_over"]])
    };
    assert_eq!(fields(&patched), json!([true, null, null, 0]));
    assert_eq!(fields(&app.put_board("b", json!({})).await), json!([false, 30, null, 0]));
    app.call("PATCH", "/v1/boards/b", json!({"publik": null})).await.problem(422, "publik");
    app.call("PATCH", "/v1/boards/nope", "{}").await.problem(404, "nope");
}

#[tokio::test]
async fn a_period_keeps_what_it_opened_with() {
    let (world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    let doubled =
        app.put_board("weekly", json!({"policy": {"type": "linear", "terms": [{"kind": "xp", "weight": 2}]}})).await;
    assert_eq!(doubled["effective_from"]["label"], "2026-W53");
    world.set_time("2026-12-28T00:00:00Z");
    app.send([xp("a", 10), xp_at("a", 10, NOW)]).await;
    assert_eq!([app.top("weekly", "previous").await, app.top("weekly", "current").await], ["1 a 11", "1 a 20"]);
    for (field, value) in [("window", json!("day")), ("timezone", json!("Asia/Seoul"))] {
        app.call("PATCH", "/v1/boards/weekly", json!({field: value})).await.problem(409, field);
    }
}

#[tokio::test]
async fn a_board_hears_its_kinds_from_its_creation_and_a_rebuild_brings_the_rest() {
    let (world, app) = World::start().await;
    app.send([event("a", "quest", 1)]).await;
    app.put_board("quests", json!({"kinds": ["quest"]})).await;
    app.send([event("a", "quest", 10), event("a", "xp", 100)]).await;
    assert_eq!([app.top("quests", "current").await, app.top("weekly", "current").await], ["1 a 10", "1 a 111"]);
    world.verify().await;
    app.job("quests", "rebuilds", json!({"from": "2026-W52", "to": "2026-W52"})).await;
    assert_eq!(app.top("quests", "current").await, "1 a 11");
    world.verify().await;
}

#[tokio::test]
async fn deleting_a_board_keeps_the_ledger() {
    let (world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    assert_eq!(app.top("weekly", "current").await, "1 a 1");
    app.call("DELETE", "/v1/boards/weekly", "").await.ok();
    app.get("/v1/boards/weekly/groups/0").await.problem(404, "weekly");
    assert_eq!(app.send([xp("a", 2)]).await["accepted"], 1);
    app.put_board("weekly", json!({})).await;
    app.settle().await;
    assert_eq!(app.top("weekly", "current").await, "");
    assert_eq!(
        world.sql("SELECT (SELECT count(*) FROM weekboard.scores), (SELECT count(*) FROM weekboard.activity)").await,
        "0 2"
    );
}

#[tokio::test]
async fn a_bad_board_is_refused_with_the_field_and_the_cause() {
    let (_world, app) = World::start().await;
    let linear = |term| json!({"policy": {"type": "linear", "terms": [term]}});
    for (settings, cause) in [
        (json!([]), "must be a JSON object"),
        (json!({"windw": "day"}), "windw"),
        (json!({"window": "year"}), "window: unknown variant"),
        (json!({"timezone": "Mars/Olympus"}), "timezone"),
        (json!({"group_size": 0}), "group_size"),
        (json!({"total_groups": 2_147_483_648_u32}), "total_groups: must be at most"),
        (json!({"carry_over": 1}), "carry_over: must be at least 0 and below 1"),
        (json!({"kinds": []}), "kinds: must hold"),
        (json!({"kinds": ["a\u{0}"]}), "kinds[0]"),
        (json!({"policy": {"type": "cubic"}}), "policy.type"),
        (json!({"policy": {"type": "saturation"}}), "policy.terms: must hold"),
        (
            json!({"policy": {"type": "saturation", "terms": [{"kind": "a", "k": 0}]}}),
            "policy.terms[0].k: must be a number above 0",
        ),
        (json!({"policy": {"type": "conversion", "k": 1, "terms": [{"kind": "a"}]}}), "policy.base: is required"),
        (linear(json!({"kind": "a", "k": 1})), "policy.terms[0].k: has no meaning"),
        (linear(json!({"kind": "a", "of": "median"})), "policy.terms[0].of"),
        (linear(json!({"kind": "a", "weight": 1e7})), "policy.terms[0].weight"),
        (with(linear(json!({"kind": "a"})), json!({"kinds": ["b"]})), "policy.terms[0].kind: \"a\" is not among"),
    ] {
        app.call("PUT", "/v1/boards/b", settings).await.problem(422, cause);
    }
    app.call("PUT", "/v1/boards/a%20b", "{}").await.problem(400, "board: may hold only");
    app.get("/v1/boards/b").await.problem(404, "no board");
}
