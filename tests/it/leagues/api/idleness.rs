use crate::leagues::*;

#[tokio::test]
async fn a_gold_player_returns_after_22_weeks_to_the_floor() {
    for keep_periods in [json!(null), json!(2)] {
        let idle = json!({"demote_idle": 4, "idle_floor": "silver", "keep_periods": keep_periods});
        let (world, app) = start(with(leagues_in_waves(), idle)).await;
        play_in(&app, "gold", "g", &[5, 4]).await;
        play(&app, "b", &[0]).await;
        settle_in_week(&world, &app, 22).await;
        place(&app, "gold", ["g1"]).await;
        for _ in ["before they score", "afterwards"] {
            for (user, expected) in [("g0", "silver idle"), ("g1", "gold placed"), ("b0", "bronze stayed")] {
                assert_eq!(league_and_reason(&app, user).await, expected);
            }
            app.send(["g0", "g1", "b0"].map(|user| xp(user, 1))).await;
        }
        world.verify().await;
    }
}

#[tokio::test]
async fn whole_periods_count_after_the_outcome_by_the_rules_of_the_period_entered() {
    for settings in both_kinds() {
        let (world, app) = start(settings.clone()).await;
        play_in(&app, "silver", "s", &TEN).await;
        app.put_board("weekly", with(settings, json!({"demote_idle": 2}))).await;
        for (weeks_later, winner, loser) in [
            (2, "gold promoted", "bronze demoted"),
            (3, "silver idle", "bronze demoted"),
            (4, "silver idle", "bronze demoted"),
            (5, "bronze idle", "bronze demoted"),
        ] {
            settle_in_week(&world, &app, weeks_later).await;
            assert_eq!([league_and_reason(&app, "s0").await, league_and_reason(&app, "s9").await], [winner, loser]);
        }
        app.call("POST", "/v1/users/heir/merges", json!({"from": "s1"})).await.ok();
        assert_eq!(league_and_reason(&app, "heir").await, "bronze new", "a merge is no way round it");
        app.call("PATCH", "/v1/boards/weekly", json!({"demote_idle": null})).await.ok();
        assert_eq!(league_and_reason(&app, "s0").await, "bronze idle");
        settle_in_week(&world, &app, 6).await;
        assert_eq!(league_and_reason(&app, "s0").await, "gold promoted");
    }
}

#[tokio::test]
async fn a_lesson_that_arrives_in_the_grace_undoes_idleness() {
    let (world, app) = start(with(leagues_in_waves(), json!({"demote_idle": 1}))).await;
    play_in(&app, "gold", "g", &[5]).await;
    settle_at(&world, &app, "2027-01-04T00:01:00Z").await;
    app.send([xp("g0", 1)]).await;
    assert_eq!(league_and_reason(&app, "g0").await, "silver idle");
    app.send([xp_at("g0", 1, "2027-01-03T23:00:00Z")]).await;
    settle_at(&world, &app, NEXT_CLOSES_AT).await;
    assert_eq!(league_and_reason(&app, "g0").await, "gold stayed");
    world.verify().await;
}
