//! What is refused, and when a change takes effect.

use serde_json::json;

use crate::leagues::*;

fn two_leagues(low: Value, high: Value) -> Value {
    json!({"leagues": [with(low, json!({"name": "low"})), with(high, json!({"name": "high"}))]})
}

fn named(names: impl IntoIterator<Item = impl ToString>) -> Value {
    json!({"leagues": Value::from_iter(names.into_iter().map(|name| json!({"name": name.to_string()})))})
}

#[tokio::test]
async fn settings_that_clash_are_refused_by_name() {
    let (_world, app) = World::start().await;
    let leagues = |change: Value| with(hashed_leagues(), change);
    let mut cases = vec![
        (leagues(json!({"close_after": null})), ["leagues", "close_after"]),
        (leagues(json!({"close_after": 302_401})), ["leagues", "close_after"]),
        (leagues(json!({"window": "day", "close_after": 43_201})), ["leagues", "close_after"]),
        (leagues(json!({"window": "all"})), ["leagues", "window"]),
        (leagues(json!({"group_size": 4})), ["promote", "group_size"]),
        (leagues(two_leagues(json!({}), json!({"promote": 1}))), ["leagues[1].promote", "top"]),
        (leagues(two_leagues(json!({"demote": 1}), json!({}))), ["leagues[0].demote", "lowest"]),
        (leagues(named(["only"])), ["leagues", "2 to 50"]),
        (leagues(named((0..51).map(|level| format!("l{level}")))), ["leagues", "2 to 50"]),
        (leagues(named(["twin", "twin"])), ["leagues[1].name", "twin"]),
        (waves(0), ["groups_per_wave", "0"]),
        (waves(1_001), ["groups_per_wave", "1000"]),
    ];
    for (base, name) in [(hashed_leagues(), "leagues"), (waves(1), "groups_per_wave")] {
        for (other, value) in [("carry_over", json!(0.5)), ("total_groups", json!(3)), ("group_size", Value::Null)] {
            cases.push((with(base.clone(), json!({other: value})), [name, other]));
        }
    }
    for (settings, names) in cases {
        let reply = app.call("PUT", "/v1/boards/new", settings).await;
        for name in names {
            reply.problem(422, name);
        }
    }
    app.get("/v1/boards/new").await.problem(404, "new");
    app.put_board("new", leagues(json!({"close_after": 302_400, "group_size": 5, "groups_per_wave": 1_000}))).await;
}

#[tokio::test]
async fn leagues_cannot_be_removed_reordered_or_regrouped() {
    let (_world, app) = start(hashed_leagues()).await;
    play(&app, "b", &[1]).await;
    for change in [
        json!({"leagues": null}),
        named(["bronze", "silver"]),
        named(["bronze", "gold", "silver"]),
        named(["wood", "bronze", "silver", "gold"]),
    ] {
        app.call("PUT", "/v1/boards/weekly", with(hashed_leagues(), change)).await.problem(409, "leagues");
    }
    let regroup = json!({"period": WEEK, "total_groups": 7});
    app.call("POST", "/v1/boards/weekly/regroups", regroup).await.problem(409, "leagues");
    let carried = json!({"from": WEEK, "to": WEEK, "carry_over": 0.5});
    app.call("POST", "/v1/boards/weekly/rebuilds", carried).await.problem(422, "carry_over");
}

#[tokio::test]
async fn leagues_begin_with_the_next_period_where_everybody_is_new() {
    let (world, app) = start(json!({})).await;
    play(&app, "b", &TEN).await;
    app.put_board("weekly", leagues_in_waves()).await;
    app.send([xp("eleventh", 1)]).await;
    assert_eq!((leagues_of(&app, &["b0"]).await.as_str(), sizes(&world, WEEK).await.as_str()), ("none", "11"));
    settle_at(&world, &app, CLOSES_AT).await;
    app.send([xp("b0", 1)]).await;
    assert_eq!(leagues_of(&app, &["b0"]).await, "bronze");
    world.verify().await;
}

#[tokio::test]
async fn new_numbers_and_a_new_top_league_wait_for_the_next_period() {
    let (world, app) = start(leagues_in_waves()).await;
    play_in(&app, "gold", "g", &TEN).await;
    let mut settings = leagues_in_waves();
    settings["leagues"][2] = json!({"name": "gold", "promote": 1});
    settings["leagues"].as_array_mut().unwrap().push(json!({"name": "diamond"}));
    app.put_board("weekly", settings).await;
    assert_eq!(outcomes(&ranking_of(&app, "g0").await["entries"]), "=======---");
    settle_at(&world, &app, CLOSES_AT).await;
    app.send([xp("g0", 2), xp("g1", 1), xp("g9", 1)]).await;
    assert_eq!(leagues_of(&app, &["g0", "g9"]).await, "gold silver");
    settle_at(&world, &app, NEXT_CLOSES_AT).await;
    assert_eq!(leagues_of(&app, &["g0", "g1"]).await, "diamond gold");
    world.verify().await;
}

#[tokio::test]
async fn waves_end_with_the_period() {
    let (world, app) = start(waves(1)).await;
    play(&app, "b", &TEN).await;
    app.put_board("weekly", json!({"group_size": 10})).await;
    app.send((0..20).map(|user| xp(user, 1))).await;
    assert_eq!(sizes(&world, WEEK).await, "10, 10, 10");
    settle_at(&world, &app, CLOSES_AT).await;
    let ranking = ranking_of(&app, "idle").await;
    group_by_formula(&ranking);
    assert_eq!(ranking["group"]["total_groups"], 3, "it is sized by the players of the waves");
    world.verify().await;
}

#[tokio::test]
async fn leagues_outlive_a_change_of_kinds_after_every_score_was_dropped() {
    let (world, app) = start(with(leagues_in_waves(), json!({"keep_periods": 2}))).await;
    play_in(&app, "silver", "s", &TEN).await;
    settle_at(&world, &app, CLOSES_AT).await;
    settle_at(&world, &app, NEXT_CLOSES_AT).await;
    place(&app, "gold", ["placed"]).await;
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.scores").await, "0");
    app.call("PATCH", "/v1/boards/weekly", json!({"kinds": ["xp", "quest"]})).await.ok();
    app.settle().await;
    let users = ["s0", "s5", "s9", "placed"];
    app.send(users.map(|user| xp(user, 1))).await;
    assert_eq!(leagues_of(&app, &users).await, "gold silver bronze gold");
    world.verify().await;
}
