//! Minimums, ties, the two lines and the reason.

use crate::leagues::*;

/// Groups of 30, in which silver promotes 7 and demotes 5.
fn with_silver(minimums: Value) -> Value {
    let silver = with(json!({"name": "silver", "promote": 7, "demote": 5}), minimums);
    let leagues = json!([{"name": "bronze", "promote": 7}, silver, {"name": "gold", "demote": 5}]);
    json!({"groups_per_wave": 1, "close_after": 600, "leagues": leagues})
}

fn two_lines(ranking: &Value) -> Value {
    json!([ranking["league"]["promote_points"], ranking["league"]["stay_points"]])
}

#[tokio::test]
async fn six_on_nothing_all_go_down_and_one_alone_with_a_point_stays() {
    let (world, app) = start(with_silver(json!({"promote_min": 50, "stay_min": 1}))).await;
    let points = Vec::from_iter((0..30).map(|user| if user < 24 { 100 - user } else { 0 }));
    play_in(&app, "silver", "s", &points).await;
    play_in(&app, "silver", "lone", &[1]).await;
    let (full, lone) = (ranking_of(&app, "s0").await, ranking_of(&app, "lone0").await);
    assert_eq!(outcomes(&full["entries"]), format!("+++++++{}------", "=".repeat(17)));
    assert_eq!((outcomes(&lone["entries"]).as_str(), two_lines(&lone)), ("=", json!([50, 1])));
    assert_eq!(two_lines(&full), json!([94, 1]));

    on_user(&app, "PUT", "s24/hidden").await;
    on_user(&app, "DELETE", "s1/events/first").await;
    for (user, outcome) in [("s24", "stays"), ("s1", "demoted")] {
        assert_eq!(ranking_of(&app, user).await["me"]["outcome"], outcome, "{user}, who has no rank");
    }
    settle_at(&world, &app, CLOSES_AT).await;
    on_user(&app, "DELETE", "s24/hidden").await;
    assert_eq!(
        leagues_of(&app, &["s0", "s1", "s24", "s25", "s29", "lone0"]).await,
        "gold bronze silver bronze bronze silver"
    );
    world.verify().await;
}

#[tokio::test]
async fn stay_min_wins_over_promotion() {
    let (_world, app) = start(with_silver(json!({"stay_min": 10}))).await;
    play_in(&app, "silver", "s", &[9]).await;
    assert_eq!(outcomes(&ranking_of(&app, "s0").await["entries"]), "-");
}

#[tokio::test]
async fn the_lines_are_points_of_players_and_null_where_a_league_has_none() {
    let (world, app) = start(leagues_in_waves()).await;
    for (league, expected) in [("bronze", json!([80, null])), ("silver", json!([90, 40])), ("gold", json!([null, 40]))]
    {
        place(&app, league, [format!("{league}0")]).await;
        assert_eq!(two_lines(&ranking_of(&app, &format!("{league}0")).await), json!([null, null]), "in no group yet");
        play_in(&app, league, league, &TEN).await;
        assert_eq!(two_lines(&app.ranking(&format!("user_id={league}9&limit=1")).await), expected);
    }
    app.send([xp("silver9", 85)]).await;
    assert_eq!(two_lines(&ranking_of(&app, "silver0").await), json!([95, 50]));
    settle_at(&world, &app, CLOSES_AT).await;
    on_user(&app, "DELETE", "silver9").await;
    let history = app.get("/v1/boards/weekly/history?user_id=silver0").await.ok();
    for week in [&history["periods"][0], &app.ranking("user_id=silver0&period=previous").await] {
        assert_eq!(two_lines(week), json!([95, 50]), "a gap keeps its line");
    }
}

#[tokio::test]
async fn ties_change_for_the_periods_that_open_later() {
    let (world, app) = start(with_silver(json!({}))).await;
    play_in(&app, "silver", "s", &[10; 30]).await;
    let changed = app.call("PATCH", "/v1/boards/weekly", json!({"ties": "earliest"})).await.ok();
    assert_eq!(changed["effective_from"]["label"], "2026-W53");
    app.job("weekly", "rebuilds", json!({"from": "current", "to": "current"})).await;
    settle_at(&world, &app, CLOSES_AT).await;
    play_in(&app, "silver", "t", &[10; 30]).await;
    assert_eq!(outcomes(&app.ranking("user_id=s0&period=previous").await["entries"]), "+".repeat(30));
    assert_eq!(outcomes(&ranking_of(&app, "t0").await["entries"]), format!("+++++++{}-----", "=".repeat(18)));
    world.verify().await;
}

/// The server ranks in Rust, and the view in SQL.
#[tokio::test]
async fn the_two_definitions_of_an_outcome_agree() {
    let (world, app) = World::start().await;
    let mut rng = fastrand::Rng::with_seed(20);
    let mut seen = std::collections::BTreeSet::new();
    for board in (0..24).map(|number| format!("b{number}")) {
        let (size, is_ascending) = (rng.u8(2..9), rng.u8(..5) == 0);
        let (promote, stay_min) = (rng.u8(..=size), f64::from(rng.i8(-2..4)) / 2.0);
        let silver = json!({
            "name": "silver", "promote": promote, "demote": rng.u8(..=size - promote),
            "stay_min": (!is_ascending && rng.bool()).then_some(stay_min),
            "promote_min": (!is_ascending && rng.bool()).then(|| stay_min + f64::from(rng.u8(..4)) / 2.0),
        });
        let settings = json!({
            "kinds": [board], "policy": {"type": "linear", "terms": [{"kind": board, "weight": 0.5}]}, "close_after": 0,
            "group_size": size, "groups_per_wave": 2, "leagues": [{"name": "bronze"}, silver, {"name": "gold"}],
            "order": if is_ascending { "asc" } else { "desc" }, "ties": if rng.bool() { "shared" } else { "earliest" },
        });
        app.put_board(&board, settings).await;
        let users = 0..rng.u8(1..30);
        let placements = Value::from_iter(users.clone().map(|user| json!({"user_id": user, "league": "silver"})));
        app.call("POST", &format!("/v1/boards/{board}/placements"), placements).await.ok();
        app.send(Vec::from_iter(users.map(|user| event(user, &board, rng.i64(-2..6))))).await;

        let groups = format!(
            "SELECT json_agg(g) FROM (SELECT group_id, json_agg(s ORDER BY rank, user_id) AS entries \
             FROM weekboard.standings s WHERE board = '{board}' GROUP BY 1) g"
        );
        for group in world.sql(&groups).await.parse::<Value>().unwrap().as_array().unwrap() {
            let served = app.get(&format!("/v1/boards/{board}/groups/{}", group["group_id"])).await.ok();
            assert_eq!(outcomes(&served["entries"]), outcomes(&group["entries"]), "{served}");
            seen.extend(outcomes(&served["entries"]).chars());
        }
    }
    assert_eq!(String::from_iter(seen), "+-=");
}

#[tokio::test]
async fn the_reason_says_why_a_user_is_in_their_league() {
    let (world, app) = start(leagues_in_waves()).await;
    play_in(&app, "silver", "s", &TEN).await;
    settle_at(&world, &app, IN_GRACE).await;
    place(&app, "gold", ["vip"]).await;
    app.send([xp("s2", 1), xp("late", 1)]).await;
    app.send([xp_at("s2", 50, SUNDAY), xp_at("late", 0, SUNDAY)]).await;
    settle_at(&world, &app, CLOSES_AT).await;
    app.call("POST", "/v1/users/heir/merges", json!({"from": "s0"})).await.ok();

    let users = ["s2", "late", "s4", "s9", "vip", "heir", "newcomer"];
    for _ in ["before they score", "afterwards"] {
        let mut reasons = Vec::new();
        for user in users {
            reasons.push(ranking_of(&app, user).await["league"]["reason"].clone());
        }
        assert_eq!(reasons, ["promoted", "stayed", "stayed", "demoted", "placed", "merged", "new"]);
        app.send(users.map(|user| xp(user, 1))).await;
    }
    settle_at(&world, &app, NEXT_CLOSES_AT).await;
    let history = app.get("/v1/boards/weekly/history?user_id=s9").await.ok();
    assert_eq!([0, 1].map(|week| history["periods"][week]["league"]["reason"].clone()), ["demoted", "placed"]);
    world.verify().await;
}

#[tokio::test]
async fn a_player_reads_the_leagues_of_the_current_period() {
    let (world, app) = start(with_silver(json!({"stay_min": 0.5}))).await;
    let player = app.with(&token("owl", "2030-01-01T00:00:00Z"));
    let silver = async || player.get("/v1/boards/weekly/leagues").await.ok()["leagues"][1].clone();
    assert_eq!(silver().await, json!({"name": "silver", "promote": 7, "demote": 5, "stay_min": 0.5}));
    app.put_board("weekly", with_silver(json!({"stay_min": 2}))).await;
    assert_eq!(silver().await["stay_min"], 0.5);
    world.set_time(CLOSES_AT);
    assert_eq!(silver().await["stay_min"], 2);
    app.put_board("plain", json!({})).await;
    assert_eq!(player.get("/v1/boards/plain/leagues").await.ok(), json!({"leagues": []}));
}

#[tokio::test]
async fn bad_rules_are_refused_with_the_field_and_the_cause() {
    let (_world, app) = World::start().await;
    let ascending = json!({"order": "asc", "kinds": ["lap"], "policy": {"type": "linear", "terms": [{"kind": "lap"}]}});
    let mut lowest = with_silver(json!({}));
    lowest["leagues"][0]["stay_min"] = json!(1);
    for (settings, cause) in [
        (lowest, "leagues[0].stay_min: has no meaning in the lowest league"),
        (with_silver(json!({"promote_min": 5, "stay_min": 6})), "leagues[1].stay_min: must be at most promote_min"),
        (with_silver(json!({"promote_min": "5"})), "leagues[1].promote_min: invalid type"),
        (with(with_silver(json!({"promote_min": 5})), ascending.clone()), "leagues[1].promote_min: cannot be combined"),
        (with(with_silver(json!({"stay_min": 5})), ascending), "leagues[1].stay_min: cannot be combined"),
        (json!({"demote_idle": 4}), "demote_idle: needs leagues"),
        (with(leagues_in_waves(), json!({"demote_idle": 0})), "demote_idle: invalid value"),
        (with(leagues_in_waves(), json!({"demote_idle": 10_001})), "demote_idle: must be 1 to 10000"),
        (with(leagues_in_waves(), json!({"idle_floor": "tin"})), r#"idle_floor: "tin" is not one of the board's"#),
    ] {
        app.call("PUT", "/v1/boards/weekly", settings).await.problem(422, cause);
    }
    app.put_board("longest", with(leagues_in_waves(), json!({"window": "month", "demote_idle": 10_000}))).await;
    app.send([xp("owl", 1)]).await;
}
