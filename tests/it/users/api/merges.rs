use serde_json::json;

use crate::users::*;

#[tokio::test]
async fn a_guests_events_count_for_the_account_once() {
    let (world, app) = World::start().await;
    app.send([named("both", xp("owl", 5)), named("both", xp("guest", 500)), xp("guest", 7), xp("fox", 10)]).await;
    app.call("PUT", "/v1/users/guest/profile", json!({"name": "Guest"})).await.ok();
    assert_eq!(app.top("weekly", "current").await, "1 guest 507, 2 fox 10, 3 owl 5");

    assert_eq!(merge(&app, "owl", "guest").await.ok(), json!({"moved": 1, "duplicates": 1}));
    assert_eq!(app.top("weekly", "current").await, "1 owl 12, 2 fox 10");
    assert_eq!(user(&app, "owl").await["profile"]["name"], "Guest");
    let activity =
        "SELECT user_id, amount, voided_at IS NOT NULL FROM weekboard.activity WHERE user_id <> 'fox' ORDER BY 1, 2";
    assert_eq!(world.sql(activity).await, "guest 7 t, guest 500 t, owl 5 f, owl 7 f");

    app.send([xp("guest", 1)]).await;
    assert_eq!(app.top("weekly", "current").await, "1 owl 12, 2 fox 10, 3 guest 1");
    app.call("PUT", "/v1/users/guest/hidden", "").await.ok();
    app.call("PUT", "/v1/users/owl/profile", json!({"name": "Owl"})).await.ok();
    assert_eq!(merge(&app, "owl", "guest").await.ok(), json!({"moved": 1, "duplicates": 0}));
    assert_eq!(
        user(&app, "owl").await,
        json!({"user_id": "owl", "profile": {"name": "Owl"}, "hidden": true, "attributes": {}, "opted_out": []})
    );

    merge(&app, "owl", "owl").await.problem(422, "own id");
    merge(&app, "guest", "owl").await.problem(409, "cannot be undone");
    app.call("DELETE", "/v1/users/guest", "").await.ok();
    assert_eq!(app.ranking("user_id=owl").await["me"]["points"], 13);
    world.verify().await;
}

#[tokio::test]
async fn a_final_period_stays_and_hands_its_carry_to_the_account() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"close_after": 0, "carry_over": 0.5})).await;
    app.send([xp("guest", 40), xp("owl", 10)]).await;
    world.set_time(NEXT_WEEK);
    app.settle().await;
    let both = async || [app.top("weekly", "2026-W52").await, app.top("weekly", "2026-W53").await];

    for _ in 0..2 {
        merge(&app, "owl", "guest").await.ok();
        assert_eq!(both().await, ["1 guest 40, 2 owl 10", "1 owl 25"]);
        app.job("weekly", "rebuilds", json!({"from": "2026-W52", "to": "2026-W53"})).await;
        assert_eq!(both().await, ["1 guest 40, 2 owl 10", "1 owl 25"]);
        world.verify().await;
    }
    app.job("weekly", "rebuilds", json!({"from": "2026-W52", "to": "2026-W52", "reopen": true})).await;
    assert_eq!(both().await, ["1 owl 50", "1 owl 25"]);
    world.verify().await;
}

#[tokio::test]
async fn a_guest_who_played_in_a_league_is_merged_and_then_erased_without_a_trace() {
    let (world, app) = World::start().await;
    let leagues = json!([{"name": "bronze", "promote": 1}, {"name": "silver", "promote": 1}, {"name": "gold"}]);
    app.put_board(
        "weekly",
        json!({"group_size": 3, "groups_per_wave": 1, "close_after": 60, "ties": "earliest", "leagues": leagues}),
    )
    .await;
    let other = world.instance(&[]).await;
    let league = async |user: &str| app.ranking(&format!("user_id={user}")).await["league"]["name"].clone();
    app.send([xp("guest-7", 50), xp("guest-8", 5), xp("rival", 5)]).await;
    world.set_time(NEXT_WEEK);
    app.settle().await;
    app.send([named("guest-7:lesson", xp("guest-7", 5)), xp("account-1", 1), xp("guest-8", 9), xp("rival", 20)]).await;
    let place = app.ranking("user_id=guest-8").await["group"].clone();

    // One keeps its own place and goes on in the guest's league, and the other takes its guest's place.
    merge(&app, "account-1", "guest-7").await.ok();
    merge(&app, "account-2", "guest-8").await.ok();
    let ranking = app.ranking("user_id=account-2").await;
    assert_eq!((lines(&ranking).as_str(), &ranking["group"]), ("1 rival 20, 2 account-2 9, 3 account-1 6", &place));
    assert_eq!(app.top("weekly", "2026-W52").await, "1 guest-7 50, 2 guest-8 5, 3 rival 5");
    world.verify().await;
    world.set_time("2027-01-05T00:00:00Z");
    app.settle().await;
    assert_eq!([league("account-1").await, league("account-2").await], ["silver", "bronze"]);

    other.settle().await;
    assert_eq!(other.top("weekly", "2026-W52").await, "1 guest-7 50, 2 guest-8 5, 3 rival 5");
    app.call("DELETE", "/v1/users/account-1/events/guest-7:lesson", "").await.ok();
    app.call("DELETE", "/v1/users/account-1", "").await.ok();
    assert_eq!([world.tables_with("account-1").await, world.tables_with("guest-7").await], ["", ""]);
    assert!(world.tables_with("guest-8").await.contains("guests"));
    eventually("the other instance shows the gap", async || {
        other.top("weekly", "2026-W52").await == "2 guest-8 5, 3 rival 5"
    })
    .await;
    world.verify().await;
}

#[tokio::test]
async fn an_idle_guest_hands_on_the_higher_league_once() {
    let (world, app) = World::start().await;
    let leagues = json!([{"name": "bronze", "promote": 1}, {"name": "silver", "demote": 1}]);
    app.put_board("weekly", json!({"group_size": 2, "groups_per_wave": 1, "close_after": 60, "leagues": leagues}))
        .await;
    app.send([xp("guest", 50), xp("owl", 5)]).await;
    world.set_time(NEXT_WEEK);
    app.settle().await;
    merge(&app, "owl", "guest").await.ok();
    app.call("POST", "/v1/boards/weekly/placements", json!([{"user_id": "fox", "league": "silver"}])).await.ok();
    app.send([xp("owl", 1), xp("fox", 9)]).await;
    assert_eq!(app.ranking("user_id=owl").await["me"]["outcome"], "demoted");

    world.set_time("2027-01-05T00:00:00Z");
    app.settle().await;
    merge(&app, "owl", "guest").await.ok();
    assert_eq!(app.ranking("user_id=owl").await["league"]["name"], "bronze");
    world.verify().await;
}

#[tokio::test]
async fn a_void_by_the_guests_id_reaches_the_copies_and_no_event_of_the_users_own() {
    let (world, app) = World::start().await;
    let events = [("cheat", "guest", 100), ("both", "guest", 20), ("both", "account", 3), ("honest", "guest", 5)];
    app.send(events.map(|(id, user, amount)| named(id, xp(user, amount)))).await;
    merge(&app, "account", "guest").await.ok();
    merge(&app, "family", "account").await.ok();
    assert_eq!(app.top("weekly", "current").await, "1 family 108");
    for id in ["cheat", "both"] {
        app.call("DELETE", &format!("/v1/users/guest/events/{id}"), "").await.ok();
    }
    assert_eq!(app.top("weekly", "current").await, "1 family 8");
    world.verify().await;
}
