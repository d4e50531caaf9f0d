use serde_json::{Value, json};

use crate::contests::*;

fn lesson(user: &str, amount: i64, course: Value) -> Value {
    with(xp(user, amount), json!({"metadata": {"course": course}}))
}

#[tokio::test]
async fn where_compares_json_scalars_the_same_live_and_in_a_rebuild() {
    let (world, app) = World::start().await;
    let key = "it's {{a}} :b \\";
    app.put_board("weekly", json!({"where": {key: ["es", 1, 0.25, true, null, "\\'"]}})).await;
    let counted = [r#""es""#, r#""\u0065s""#, "1", "1.0", "10e-1", "25e-2", "true", "null", r#""\\'""#];
    let passed_over = [r#""1""#, r#""ES""#, r#"["es"]"#, "1.00000000000000000001", "-1", "10", "0", "false", "{}"];
    for (user, values) in [("owl", counted), ("fox", passed_over)] {
        for (index, value) in values.iter().enumerate() {
            let event =
                format!(r#"{{"event_id": {index}, "user_id": "{user}", "metadata": {{{}: {value}}}}}"#, json!(key));
            app.post_events(event).await.ok();
        }
    }
    app.send([xp("bat", 1), lesson("bat", 1, json!("es"))]).await;
    assert_everywhere(&world, &app, "2026-W52", "1 owl 9").await;
}

#[tokio::test]
async fn a_new_filter_holds_for_later_periods_or_by_a_rebuild() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"kinds": ["xp"], "where": {"course": "es"}})).await;
    let last_week = "2026-12-15T00:00:00Z";
    app.send([lesson("owl", 5, json!("es")), at(last_week, lesson("bat", 3, json!("fr")))]).await;
    assert_eq!(
        patch(&app, json!({"kinds": ["xp", "quest"], "where": {"course": "fr"}})).await.ok()["effective_from"]["label"],
        "2026-W53"
    );

    let other = world.instance(&[]).await;
    other.send([lesson("owl", 1, json!("es"))]).await;
    other.send([lesson("fox", 7, json!("fr")), event("ant", "quest", 2)]).await;
    assert_everywhere(&world, &other, "2026-W52", "1 owl 6").await;
    other.send([at(last_week, lesson("fox", 4, json!("fr")))]).await;
    assert_everywhere(&world, &other, "2026-W51", "1 fox 4").await;

    let rebuild =
        async |order| other.job("weekly", "rebuilds", with(json!({"from": "2026-W52", "to": "2026-W52"}), order)).await;
    rebuild(json!({})).await;
    assert_eq!(other.top("weekly", "current").await, "1 owl 6");
    rebuild(json!({"where": null})).await;
    assert_eq!(other.top("weekly", "current").await, "1 fox 7, 2 owl 6");
    rebuild(json!({"kinds": null})).await;
    other.send([event("ant", "other", 10)]).await;
    assert_everywhere(&world, &other, "2026-W52", "1 ant 12, 2 fox 7, 3 owl 6").await;

    let order = json!({"from": "current", "to": "current", "kinds": ["quest"], "policy": term("xp", "sum")});
    app.call("POST", "/v1/boards/weekly/rebuilds", order).await.problem(422, "not among");
    world
        .cli(&[
            "rebuild",
            "--from",
            "2026-W52",
            "--to",
            "2026-W52",
            "--kinds",
            "xp,quest",
            "--where",
            r#"{"course": "es"}"#,
        ])
        .await
        .ok();
    other.settle().await;
    assert_eq!(other.top("weekly", "current").await, "1 owl 6");
}

#[tokio::test]
async fn an_event_that_a_running_rebuild_lets_in_waits_for_it() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"kinds": ["xp"]})).await;
    app.send([xp("owl", 5), event("owl", "quest", 1)]).await;
    let held = world.hold_scores("2026-W52").await;
    app.order_rebuild("weekly", json!({"from": "current", "to": "current", "kinds": null})).await;
    world.until_stalled().await;
    let batches = app.metric("events_total{outcome=\"accepted\"}").await;
    let release = async {
        // An event of another week passes, and shows that the first has had its turn.
        app.send([xp_at("bat", 1, "2026-12-01T00:00:00Z")]).await;
        assert_eq!(app.metric("events_total{outcome=\"accepted\"}").await, batches + 1.0);
        drop(held);
    };
    tokio::join!(app.send([event("fox", "quest", 9)]), release);
    app.settle().await;
    assert_everywhere(&world, &app, "2026-W52", "1 fox 9, 2 owl 6").await;
}

#[tokio::test]
async fn a_final_period_takes_another_filter_only_by_reopening() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"kinds": ["xp"], "close_after": 0})).await;
    app.send([xp("owl", 5), event("fox", "quest", 9)]).await;
    world.set_time("2026-12-28T01:00:00Z");
    app.settle().await;
    let order = json!({"from": "previous", "to": "previous", "kinds": null});
    app.call("POST", "/v1/boards/weekly/rebuilds", &order).await.problem(409, "reopen");
    app.job("weekly", "rebuilds", with(order, json!({"reopen": true}))).await;
    assert_everywhere(&world, &app, "2026-W52", "1 fox 9, 2 owl 5").await;
}

#[tokio::test]
async fn events_that_no_board_scored_are_counted_under_few_labels() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"policy": term("xp", "sum")})).await;
    let misspelt = event("owl", "x\"p", 1);
    app.send([xp("owl", 1), misspelt.clone(), misspelt]).await;
    app.send((0..150).map(|number| event("owl", &format!("kind-{number}"), 1))).await;
    assert_eq!(app.metric(r#"unscored_events_total{kind="x\"p"}"#).await, 1.0);
    assert_eq!(app.metric(r#"unscored_events_total{kind="xp"}"#).await, 0.0);
    assert_eq!(app.metric(r#"unscored_events_total{kind="(other)"}"#).await, 51.0);
}
