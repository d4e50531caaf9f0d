//! Hiding, erasure and voids, in waves and leagues.

use serde_json::json;

use crate::leagues::*;

#[tokio::test]
async fn a_vacated_place_is_not_filled_again_and_its_owner_returns_to_it() {
    let (world, app) = start(waves(1)).await;
    play(&app, "b", &TEN).await;
    on_user(&app, "DELETE", "b0").await;
    on_user(&app, "PUT", "b1/hidden").await;
    on_user(&app, "DELETE", "b2/events/first").await;
    app.send([xp("newcomer", 1)]).await;
    assert_eq!(sizes(&world, WEEK).await, "7, 1");
    app.job("weekly", "rebuilds", json!({"from": WEEK, "to": WEEK})).await;
    world.verify().await;

    on_user(&app, "DELETE", "b1/hidden").await;
    app.send([xp("b2", 1)]).await;
    assert_eq!(sizes(&world, WEEK).await, "9, 1");
    assert_eq!(ranking_of(&app, "b2").await["me"]["rank"], 9);
    world.verify().await;
}

#[tokio::test]
async fn whoever_is_hidden_or_voided_at_the_close_stays_and_the_zones_move_on() {
    for settings in both_kinds() {
        let (world, app) = start(settings).await;
        play_in(&app, "silver", "s", &TEN).await;
        on_user(&app, "PUT", "s0/hidden").await;
        on_user(&app, "PUT", "s9/hidden").await;
        on_user(&app, "DELETE", "s1/events/first").await;
        assert_eq!(outcomes(&ranking_of(&app, "s2").await["entries"]), "++===--");
        settle_at(&world, &app, CLOSES_AT).await;
        on_user(&app, "DELETE", "s0/hidden").await;
        on_user(&app, "DELETE", "s9/hidden").await;
        let users = ["s0", "s1", "s3", "s6", "s7", "s9"];
        app.send(users.map(|user| xp(user, 1))).await;
        assert_eq!(leagues_of(&app, &users).await, "silver silver gold silver bronze silver");
        world.verify().await;
    }
}

#[tokio::test]
async fn leaving_after_the_close_changes_no_outcome() {
    for settings in both_kinds() {
        let (world, app) = start(settings).await;
        play_in(&app, "silver", "s", &TEN).await;
        settle_at(&world, &app, CLOSES_AT).await;
        on_user(&app, "DELETE", "s0").await;
        on_user(&app, "PUT", "s1/hidden").await;
        on_user(&app, "DELETE", "s2/events/first").await;
        on_user(&app, "DELETE", "s9").await;
        let last_week = app.ranking("period=previous&user_id=s2").await;
        assert_eq!((outcomes(&last_week["entries"]).as_str(), &last_week["group"]["players"]), ("=====--", &json!(10)));
        let moving = "SELECT user_id, outcome FROM weekboard.standings WHERE outcome <> 'stays' ORDER BY rank";
        assert_eq!(world.sql(moving).await, "s7 demoted, s8 demoted");
        let users = ["s1", "s2", "s6", "s7"];
        app.send(users.map(|user| xp(user, 1))).await;
        assert_eq!(leagues_of(&app, &users).await, "gold silver silver bronze");
        world.verify().await;
    }
}

#[tokio::test]
async fn erasure_forgets_a_league_however_it_was_kept() {
    let (world, app) = start(with(leagues_in_waves(), json!({"keep_periods": 2}))).await;
    app.send([xp("dropped", 5)]).await;
    settle_at(&world, &app, CLOSES_AT).await;
    app.send([xp("kept", 5)]).await;
    settle_at(&world, &app, NEXT_CLOSES_AT).await;
    place(&app, "gold", ["placed"]).await;
    let users = ["dropped", "kept", "placed"];
    assert_eq!(leagues_of(&app, &users).await, "silver silver gold");
    for user in users {
        on_user(&app, "DELETE", user).await;
    }
    assert_eq!(leagues_of(&app, &users).await, "bronze bronze bronze");
    world.verify().await;
}
