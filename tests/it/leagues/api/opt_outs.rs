use crate::leagues::*;

async fn opt(app: &Api, method: &str, user: &str) {
    app.call(method, &format!("/v1/boards/weekly/opt-outs/{user}"), "").await.ok();
}

#[tokio::test]
async fn groups_stay_full_though_8_percent_have_opted_out() {
    let (world, app) = start(with(leagues_in_waves(), json!({"group_size": 30}))).await;
    for user in (0..98).step_by(13) {
        opt(&app, "PUT", &format!("u{user}")).await;
    }
    play(&app, "u", &[7; 98]).await;
    assert_eq!(sizes(&world, WEEK).await, "30, 30, 30");
    let mut stream = app.stream("/v1/boards/weekly/ranking/stream?user_id=u13").await;
    let me = |points| json!({"rank": null, "user_id": "u13", "points": points, "outcome": "stays", "opted_out": true});
    let out = stream.next().await.unwrap();
    assert_eq!((&out["group"], &out["me"]), (&Value::Null, &me(7)));
    let receipt = app.call("POST", "/v1/events?return=standings", xp("u13", 2)).await.ok();
    assert_eq!((&receipt["standings"][0]["points"], &receipt["standings"][0]["rank"]), (&json!(9), &Value::Null));
    stream.until(|ranking| ranking["me"] == me(9)).await;
    app.job("weekly", "rebuilds", json!({"from": "current", "to": "current"})).await;
    world.verify().await;

    opt(&app, "DELETE", "u13").await;
    assert_eq!(stream.until(|ranking| ranking["me"]["rank"] == 1).await["me"].get("opted_out"), None);
    assert_eq!(
        (lines(&ranking_of(&app, "u13").await).as_str(), sizes(&world, WEEK).await.as_str()),
        ("1 u13 9", "30, 30, 30, 1")
    );
    world.verify().await;
}

#[tokio::test]
async fn a_winner_who_opts_out_stays_on_the_prize_list_and_on_other_boards() {
    for settings in [json!({"close_after": 600, "carry_over": 0.5}), hashed_leagues(), leagues_in_waves()] {
        let (world, app) = start(settings).await;
        app.put_board("ever", json!({"window": "all"})).await;
        play(&app, "u", &[8, 4]).await;
        settle_at(&world, &app, IN_GRACE).await;
        opt(&app, "PUT", "u0").await;
        opt(&app, "PUT", "u0").await;
        app.send([xp("u0", 1)]).await;
        settle_at(&world, &app, CLOSES_AT).await;
        let prizes = app.get("/v1/boards/weekly/standings.json?period=previous&final=true&max_rank=1").await.ok();
        assert_eq!(prizes[0]["user_id"], "u0");
        assert_eq!(app.top("ever", "current").await, "1 u0 9, 2 u1 4");
        assert_eq!(app.get("/v1/users/u0").await.ok()["opted_out"], json!(["weekly"]));
        assert_eq!(ranking_of(&app, "u0").await["me"]["opted_out"], true);
        assert!(!lines(&app.ranking("user_id=u1&among=u0").await).contains("u0"));

        settle_at(&world, &app, "2027-01-04T00:00:00Z").await;
        opt(&app, "DELETE", "u0").await;
        settle_at(&world, &app, NEXT_CLOSES_AT).await;
        app.job("weekly", "rebuilds", json!({"from": "previous", "to": "current", "reopen": true})).await;
        let ranked_in =
            "SELECT period FROM weekboard.standings WHERE board = 'weekly' AND user_id = 'u0' AND period < '2027'";
        assert_eq!(world.sql(ranked_in).await, WEEK, "coming back changes no week that has ended");
        let actions = "SELECT action, detail ->> 'board' FROM weekboard.audit_log WHERE subject = 'u0' ORDER BY id";
        assert_eq!(world.sql(actions).await, "user.opted_out weekly, user.opted_in weekly");
        on_user(&app, "DELETE", "u0").await;
        assert_eq!(world.tables_with("u0").await, "");
        assert!(!sizes(&world, "2026-W53").await.contains('2'), "they leave no gap where they had no rank");
        world.verify().await;
    }
}

#[tokio::test]
async fn a_league_is_kept_unless_its_user_left_from_the_demotion_zone_and_stayed_out() {
    for keep_periods in [json!(null), json!(2)] {
        let (world, app) =
            start(with(leagues_in_waves(), json!({"keep_periods": keep_periods, "demote_idle": 2}))).await;
        play_in(&app, "silver", "s", &TEN).await;
        for user in ["s9", "s8", "s0"] {
            opt(&app, "PUT", user).await;
        }
        assert_eq!(ranking_of(&app, "s9").await["me"]["outcome"], "demoted");
        assert_eq!(ranking_of(&app, "s0").await["me"]["outcome"], "stays");
        app.send([xp("s8", 45)]).await;
        opt(&app, "DELETE", "s8").await;
        let back = ranking_of(&app, "s8").await;
        assert_eq!((&back["me"]["rank"], &back["group"]["players"]), (&json!(4), &json!(8)), "their old seat");

        settle_in_week(&world, &app, 1).await;
        let history = app.get("/v1/boards/weekly/history?user_id=s9").await.ok();
        let me = json!({"rank": null, "user_id": "s9", "points": 10, "outcome": "demoted", "opted_out": true});
        assert_eq!(history["periods"][0]["me"], me);
        assert_eq!(leagues_of(&app, &["s9", "s8", "s0"]).await, "bronze silver silver");
        settle_in_week(&world, &app, 10).await;
        assert_eq!(league_and_reason(&app, "s0").await, "silver stayed");
        opt(&app, "DELETE", "s0").await;
        for (weeks_later, expected) in [(12, "silver stayed"), (13, "bronze idle")] {
            settle_in_week(&world, &app, weeks_later).await;
            assert_eq!(league_and_reason(&app, "s0").await, expected);
        }
        app.send([xp("s0", 1)]).await;
        opt(&app, "PUT", "s0").await;
        opt(&app, "DELETE", "s0").await;
        assert_eq!(league_and_reason(&app, "s0").await, "bronze idle");
        world.verify().await;
    }
}

#[tokio::test]
async fn signing_up_is_no_way_out_of_the_demotion_zone() {
    let (world, app) = start(leagues_in_waves()).await;
    play_in(&app, "gold", "g", &TEN).await;
    for (user, guest) in [("loser", "g9"), ("winner", "g0")] {
        opt(&app, "PUT", guest).await;
        app.call("POST", &format!("/v1/users/{user}/merges"), json!({"from": guest})).await.ok();
    }
    settle_in_week(&world, &app, 1).await;
    assert_eq!(leagues_of(&app, &["loser", "winner"]).await, "silver gold");
    world.verify().await;
}

#[tokio::test]
async fn an_opt_out_outlasts_a_merge_and_a_fresh_start_but_not_its_board() {
    let (world, app) = start(leagues_in_waves()).await;
    app.call("PUT", "/v1/boards/other/opt-outs/guest", "").await.problem(404, "no board");
    app.call("PUT", "/v1/boards/weekly/opt-outs/a%09b", "").await.problem(400, "user_id");
    opt(&app, "PUT", "guest").await;
    for window in ["week", "day"] {
        app.call("PATCH", "/v1/boards/weekly", json!({"window": window})).await.ok();
        assert_eq!(ranking_of(&app, "guest").await["me"]["opted_out"], true);
    }
    app.send([xp("guest", 3)]).await;
    app.call("POST", "/v1/users/owl/merges", json!({"from": "guest"})).await.ok();
    let me = ranking_of(&app, "owl").await["me"].clone();
    assert_eq!((&me["points"], &me["opted_out"]), (&json!(3), &json!(true)));
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.standings").await, "0");
    world.verify().await;
    app.call("DELETE", "/v1/boards/weekly", "").await.ok();
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.opt_outs").await, "0");
}
