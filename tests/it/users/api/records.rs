use serde_json::{Value, json};

use crate::users::*;

#[tokio::test]
async fn a_user_and_all_their_events_can_be_read() {
    let (_world, app) = World::start().await;
    app.get("/v1/users/owl").await.problem(404, "owl");
    let old = with(xp_at("owl", 3, "2026-01-01T00:00:00Z"), json!({"event_id": "z", "metadata": {"course": "es"}}));
    app.send([
        old,
        named("a", xp("owl", 1)),
        named("a", event("owl", "quest", 2)),
        named("b", xp("owl", 4)),
        xp("fox", 9),
    ])
    .await;
    app.call("DELETE", "/v1/users/owl/events/z", "").await.ok();
    assert_eq!(
        user(&app, "owl").await,
        json!({"user_id": "owl", "profile": null, "hidden": false, "attributes": {}, "opted_out": []})
    );

    let (mut events, mut query) = (Vec::new(), "limit=1".to_owned());
    loop {
        let page = app.get(&format!("/v1/users/owl/events?{query}")).await.ok();
        events.extend(page["events"].as_array().unwrap().clone());
        let Some(next) = page["next"].as_str() else { break };
        query = format!("limit=1&before={next}");
    }
    assert_eq!(Value::from_iter(events.iter().map(|event| event["amount"].clone())), json!([4, 1, 2, 3]));
    let voided = json!({"event_id": "z", "user_id": "owl", "kind": "xp", "amount": 3, "occurred_at": "2026-01-01T00:00:00Z",
                        "received_at": NOW, "metadata": {"course": "es"}, "voided_at": NOW});
    assert_eq!(events[3], voided);
    app.get("/v1/users/owl/events?before=yesterday").await.problem(400, "next");
}

#[tokio::test]
async fn profiles_are_stored_all_or_none_and_show_with_or_without_a_score() {
    let (world, app) = World::start().await;
    let other = world.instance(&[]).await;
    app.send([xp_at(1, 5, "2026-12-15T00:00:00Z"), xp(2, 5)]).await;
    for instance in [&app, &other] {
        assert!(instance.ranking("user_id=1").await["me"].get("profile").is_none());
    }
    let profile = |user, name: &str| json!({"user_id": user, "profile": {"name": name}});
    let bad = json!([profile(1, "Owl"), {"user_id": 2, "profile": "Fox"}, {"user_id": 3}, [4, {}]]);
    let faults = app.call("POST", "/v1/profiles", bad).await.problem(422, "[1].profile");
    assert_eq!(
        (faults["errors"].as_array().unwrap().len(), world.sql("TABLE weekboard.user_profiles").await.as_str()),
        (3, "")
    );
    app.call("POST", "/v1/profiles", Value::from_iter((0..10_001).map(|user| profile(user, "x"))))
        .await
        .problem(413, "10000");

    let ndjson = format!("{}\n{}\n{}", profile(1, "Old"), profile(2, "Fox"), profile(1, "Owl"));
    assert_eq!(app.call("POST", "/v1/profiles", ndjson).await.ok(), json!({"stored": 2}));
    let ranking = app.ranking("user_id=1").await;
    assert_eq!(
        (&ranking["me"]["profile"]["name"], &ranking["entries"][0]["profile"]["name"]),
        (&json!("Owl"), &json!("Fox"))
    );
    assert_eq!(app.get("/v1/boards/weekly/history?user_id=1").await.ok()["periods"][0]["me"]["profile"]["name"], "Owl");
    assert_eq!(
        world.sql("SELECT user_id, profile ->> 'name', hidden FROM weekboard.user_profiles ORDER BY 1").await,
        "1 Owl f, 2 Fox f"
    );

    eventually("the other shows it", async || other.ranking("user_id=1").await["me"]["profile"]["name"] == "Owl").await;
    app.call("DELETE", "/v1/users/1", "").await.ok();
    eventually("the other forgets it", async || other.ranking("user_id=1").await["me"].get("profile").is_none()).await;
}

#[tokio::test]
async fn erasure_does_not_lift_a_hiding_but_unhiding_does() {
    let (world, app) = World::start().await;
    for cheat in ["owl", "fox", "bat"] {
        app.send([xp(cheat, 5)]).await;
        app.call("PUT", &format!("/v1/users/{cheat}/hidden"), "").await.ok();
        app.call("DELETE", &format!("/v1/users/{cheat}"), "").await.ok();
    }
    assert_eq!(world.tables_with("owl").await, "");
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.erased_users WHERE user_hash = sha256('owl')").await, "1");
    app.call("DELETE", "/v1/users/fox/hidden", "").await.ok();
    app.call("PUT", "/v1/users/bat/profile", "{}").await.ok();

    world.set_time("2026-12-25T13:00:00Z");
    app.send([xp("owl", 9), xp("fox", 7), xp("bat", 8)]).await;
    assert_eq!(
        (app.top("weekly", "current").await.as_str(), &user(&app, "owl").await["hidden"]),
        ("1 fox 7", &json!(true))
    );
    app.call("DELETE", "/v1/users/owl/hidden", "").await.ok();
    app.send([xp("owl", 1)]).await;
    assert_eq!(app.top("weekly", "current").await, "1 owl 10, 2 fox 7");
}

#[tokio::test]
async fn the_audit_log_has_every_change_and_loses_an_erased_id() {
    let (world, app) = World::start().await;
    let backend = app.with(SERVER_KEY);
    let settings = json!({"close_after": 0, "leagues": [{"name": "low"}, {"name": "high"}]});
    app.put_board("cup", settings.clone()).await;
    app.put_board("cup", settings).await;
    app.call("PATCH", "/v1/boards/cup", json!({"group_size": 20})).await.ok();
    app.call("PATCH", "/v1/boards/cup", json!({"group_size": 0})).await.problem(422, "group_size");
    let job = app.order_rebuild("weekly", json!({"from": "2026-W52", "to": "3900-W01"})).await;
    app.call("DELETE", &job, "").await.ok();
    app.send([named("owl-1", xp("owl", 5))]).await;
    for (method, path, body) in [
        ("PUT", "users/owl/hidden", json!({})),
        ("PUT", "users/owl/hidden", json!({})),
        ("DELETE", "users/owl/hidden", json!({})),
        ("DELETE", "users/owl/events/owl-1", json!({})),
        ("POST", "boards/cup/placements", json!([{"user_id": "owl", "league": "high"}])),
        ("POST", "users/fox/merges", json!({"from": "owl"})),
    ] {
        backend.call(method, &format!("/v1/{path}"), body).await.ok();
    }
    app.call("DELETE", "/v1/boards/cup", "").await.ok();
    let expected = "admin board.created cup, admin board.changed cup, admin job.ordered weekly, admin job.cancelled weekly, \
                    server user.hidden owl, server user.unhidden owl, server event.voided owl, server user.placed owl, \
                    server user.merged fox, admin board.deleted cup";
    let log = "SELECT actor, action, subject FROM weekboard.audit_log ORDER BY id";
    assert_eq!(world.sql(log).await, expected);
    assert_eq!(
        world.sql("SELECT detail ->> 'from' FROM weekboard.audit_log WHERE action = 'user.merged'").await,
        "owl"
    );

    backend.call("DELETE", "/v1/users/owl", "").await.ok();
    assert_eq!(world.sql(log).await, expected.replace("owl", "null") + ", server user.erased null");
    assert_eq!(world.tables_with("owl").await, "");
}

#[tokio::test]
async fn an_empty_batch_and_an_import_of_whole_batches_pass_after_an_erasure() {
    let (world, app) = World::start().await;
    app.call("DELETE", "/v1/users/anyone", "").await.ok();
    assert_eq!(app.send([]).await["accepted"], 0);
    let rows = String::from_iter((0..2_000).map(|user| format!("{user},2025-01-01T00:00:00Z\n")));
    let report = world.cli_reading(&["import", "-"], format!("user_id,occurred_at\n{rows}")).await.ok();
    assert_eq!(report, "Read 2000 events: 2000 accepted, 0 duplicates, 0 ignored.\n");
}
