//! Merges and erasures beside seats, outcomes and first events.

use serde_json::json;

use crate::leagues::*;

async fn merge(app: &Api, user: &str, guest: &str) {
    app.call("POST", &format!("/v1/users/{user}/merges"), json!({"from": guest})).await.ok();
}

#[tokio::test]
async fn an_event_that_began_before_its_user_was_merged_or_erased_gets_a_seat() {
    for (settings, is_merged) in
        [(waves(1), true), (waves(1), false), (leagues_in_waves(), true), (hashed_leagues(), false)]
    {
        let (world, app) = start(settings).await;
        app.send([xp("guest", 5)]).await;
        // The batch takes its snapshot, in which the row is still there, and then waits.
        let held = world.hold_intake("pg_advisory_lock").await;
        let meanwhile = async {
            world.until_waiting_for_locks(1).await;
            if is_merged {
                merge(&app, "account", "guest").await
            } else {
                on_user(&app, "DELETE", "guest").await
            }
            drop(held);
        };
        tokio::join!(app.send([xp_at("guest", 7, "2026-12-25T12:00:01Z")]), meanwhile);
        let ranking = ranking_of(&app, "guest").await;
        assert_eq!(lines(&ranking), if is_merged { "1 guest 7, 2 account 5" } else { "1 guest 7" });
        group_by_formula(&ranking);
        world.verify().await;
    }
}

#[tokio::test]
async fn last_weeks_outcome_holds_for_one_who_played_on_monday_as_a_guest() {
    for settings in both_kinds() {
        for merged_at in [IN_GRACE, CLOSES_AT] {
            let (world, app) = start(settings.clone()).await;
            play_in(&app, "silver", "s", &TEN).await;
            settle_at(&world, &app, IN_GRACE).await;
            app.send([xp("guest-up", 3), xp("guest-down", 2), xp("guest-level", 1)]).await;
            settle_at(&world, &app, merged_at).await;
            for (user, guest) in [("s0", "guest-up"), ("s9", "guest-down"), ("s5", "guest-level")] {
                merge(&app, user, guest).await;
            }
            for now in [merged_at, CLOSES_AT] {
                settle_at(&world, &app, now).await;
                assert_eq!(leagues_of(&app, &["s0", "s5", "s9"]).await, "gold silver bronze", "at {now}");
            }
            assert_eq!(lines(&ranking_of(&app, "s0").await), "1 s0 3");
            world.verify().await;
        }
    }
}

#[tokio::test]
async fn a_user_who_is_hidden_by_a_merge_in_the_grace_is_not_seated_as_promoted() {
    let (world, app) = start(leagues_in_waves()).await;
    play_in(&app, "silver", "s", &TEN).await;
    settle_at(&world, &app, IN_GRACE).await;
    app.send([xp("guest", 3)]).await;
    on_user(&app, "PUT", "guest/hidden").await;
    merge(&app, "s0", "guest").await;
    for now in [IN_GRACE, CLOSES_AT] {
        settle_at(&world, &app, now).await;
        assert_eq!(leagues_of(&app, &["s0"]).await, "silver", "at {now}");
    }
    world.verify().await;
}

#[tokio::test]
async fn a_user_takes_a_guests_seat_that_is_above_their_own_league() {
    let (world, app) = start(leagues_in_waves()).await;
    play_in(&app, "gold", "g", &[9, 8]).await;
    merge(&app, "account", "g0").await;
    assert_eq!(lines(&ranking_of(&app, "account").await), "1 account 9, 2 g1 8");
    assert_eq!(leagues_of(&app, &["account", "g0"]).await, "gold bronze");
    world.verify().await;
}

#[tokio::test]
async fn a_guests_league_is_inherited_once() {
    for merged_at in [NOW, CLOSES_AT] {
        let (world, app) = start(leagues_in_waves()).await;
        play_in(&app, "gold", "g", &[9]).await;
        settle_at(&world, &app, merged_at).await;
        merge(&app, "first", "g0").await;
        merge(&app, "second", "g0").await;
        app.send(["first", "second", "g0"].map(|user| xp(user, 1))).await;
        assert_eq!(leagues_of(&app, &["first", "second", "g0"]).await, "gold bronze bronze", "at {merged_at}");
        world.verify().await;
    }
}
