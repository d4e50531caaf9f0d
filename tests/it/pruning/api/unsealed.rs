//! Periods that have lost events and go on, such as an all-time board's.

use crate::pruning::*;

async fn all_time() -> (World, Instance) {
    let (world, app) = World::start().await;
    app.put_board("all", json!({"window": "all"})).await;
    (world, app)
}

/// Each board has a twin in a database that deletes nothing. The cut runs through a day.
#[tokio::test]
async fn every_kind_of_scoring_stays_exact() {
    let term = |of: &str| json!({"kind": "xp", "of": of});
    let every_measure = json!({"type": "linear", "terms": (["sum", "count", "max", "min", "log", "last"].map(term))});
    let capped = json!({"type": "linear", "terms": [with(term("sum"), json!({"daily_cap": 12}))]});
    let boards = [
        json!({"window": "all"}),
        json!({"window": "all", "policy": every_measure, "ties": "earliest", "group_size": 3, "groups_per_wave": 1}),
        json!({"window": "all", "kinds": ["xp"], "order": "asc", "policy": {"type": "linear", "terms": [term("min")]}, "ties": "earliest"}),
        json!({"window": "all", "segment_by": "region", "group_size": null, "where": {"course": "es"}}),
        json!({"window": "month", "policy": capped, "ties": "earliest", "carry_over": 0.5}),
        json!({"window": "month", "policy": {"type": "conversion", "base": "view", "k": 2, "terms": [term("count")]}}),
    ];
    let mut outcomes = Vec::new();
    for prunes in [false, true] {
        let (world, app) = World::start().await;
        app.call("DELETE", "/v1/boards/weekly", "").await.ok();
        for (index, settings) in boards.iter().enumerate() {
            app.put_board(&format!("board-{index}"), settings.clone()).await;
        }
        let mut rng = fastrand::Rng::with_seed(1);
        let mut lesson = |id: i64, hours_ago: std::ops::Range<i64>| {
            let at = time(NOW) - TimeDelta::hours(rng.i64(hours_ago));
            json!({"event_id": id.to_string(), "user_id": (id % 7).to_string(), "amount": rng.i64(-1..9), "occurred_at": at,
                   "kind": (["xp", "xp", "view"][rng.usize(..3)]), "metadata": {"course": (["es", "fr"][rng.usize(..2)])}})
        };
        app.send((0..200).map(|id| lesson(id, 300..400))).await;
        app.send((200..210).map(|id| lesson(id, 0..9))).await;
        app.call("DELETE", "/v1/users/1/events/1", "").await.ok();
        for days in [16, 15, 14].into_iter().filter(|_| prunes) {
            keep(&app, days).await;
            app.settle().await;
        }
        let mut seen = vec![results(&world).await];
        app.send((210..230).map(|id| lesson(id, 326..336))).await;
        for id in 200..207 {
            app.call("DELETE", &format!("/v1/users/{}/events/{id}", id % 7), "").await.ok();
        }
        merge(&app, "2", "3").await;
        merge(&app, "newcomer", "4").await;
        seen.push(results(&world).await);
        world.verify().await;
        world.sql("UPDATE weekboard.scores SET tally = '{}', own_points = 0").await;
        for index in 0..boards.len() {
            app.job(&format!("board-{index}"), "rebuilds", range("current", "current")).await;
        }
        assert_eq!(results(&world).await, seen[1]);
        let old = format!("SELECT count(*) > 0 FROM weekboard.activity WHERE occurred_at < '{CUT}'");
        assert_eq!(world.sql(&old).await, if prunes { "f" } else { "t" });
        outcomes.push(seen);
    }
    assert_eq!(outcomes[0], outcomes[1]);
}

#[tokio::test]
async fn other_rules_are_refused_and_a_new_board_counts_what_remains() {
    let (world, app) = all_time().await;
    app.send([named("old", "a", 1, 30), named("new", "a", 2, 1)]).await;
    prune(&app).await;
    let doubled = json!({"type": "linear", "terms": [{"kind": "xp", "weight": 2}]});
    for (board, period) in [("all", "all"), ("weekly", "2026-W50")] {
        for rules in [json!({"policy": doubled}), json!({"kinds": ["xp"]}), json!({"where": {"course": "es"}})] {
            let refused =
                app.call("POST", &format!("/v1/boards/{board}/rebuilds"), with(range(period, period), rules)).await;
            refused.problem(409, &format!("{period} can be rebuilt only under the rules that it has: {GONE}"));
        }
    }
    app.job("all", "rebuilds", with(range("all", "all"), json!({"policy": {"type": "linear"}}))).await;
    assert_eq!(app.top("all", "all").await, "1 a 3");

    app.put_board("newer", json!({"window": "all", "policy": doubled})).await;
    let preview = app.call("POST", "/v1/boards/newer/previews", range("all", "all")).await.ok();
    let job = app.job("newer", "rebuilds", range("all", "all")).await;
    let note = job["note"].as_str().unwrap();
    assert!(note.starts_with(GONE) && note.contains("counts the events that remain") && preview["note"] == note);
    assert_eq!(app.top("newer", "all").await, "1 a 4");
    assert!(app.console_page(&format!("/console/jobs/{}", job["id"])).await.contains(note));
    assert!(app.console_page("/console/boards/all/user?id=a").await.contains("have been deleted"));
    world.verify().await;
}

#[tokio::test]
async fn a_base_tally_goes_with_its_user_and_its_board() {
    let (world, app) = all_time().await;
    app.send([named("same", "user", 1, 30), named("same", "guest", 1, 30), named("1", "erased-user", 4, 30)]).await;
    prune(&app).await;
    // Nothing is left to tell that the two were one event.
    assert_eq!(merge(&app, "user", "guest").await, json!({"moved": 0, "duplicates": 0}));
    merge(&app, "other", "guest").await;
    app.call("DELETE", "/v1/users/erased-user", "").await.ok();
    assert_eq!(world.tables_with("erased-user").await, "");
    app.job("all", "regroups", json!({"period": "all", "total_groups": 1})).await;
    app.job("all", "rebuilds", range("all", "all")).await;
    assert_eq!(app.top("all", "all").await, "1 user 2");

    app.call("DELETE", "/v1/boards/all", "").await.ok();
    app.settle().await;
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.base_tallies").await, "0");
}

#[tokio::test]
async fn a_merge_earns_the_league_that_both_users_deleted_events_add_up_to() {
    let (world, app) = World::start().await;
    let leagues = json!([{"name": "bronze", "promote": 1}, {"name": "silver"}]);
    let settings = json!({"window": "month", "close_after": 14 * 86_400, "group_size": 3, "groups_per_wave": 1});
    app.put_board("league", with(settings, json!({"leagues": leagues}))).await;
    app.send([named("1", "rival", 5, 10), named("2", "user", 3, 10), named("3", "guest", 3, 10)]).await;
    world.set_time("2027-01-04T12:00:00Z");
    app.send([named("4", "guest", 1, -10)]).await;
    prune(&app).await;
    let january = "SELECT user_id, league FROM weekboard.standings WHERE board = 'league' AND period = '2027-01'";
    assert_eq!([events(&world).await, world.sql(january).await], ["4", "guest bronze"]);
    merge(&app, "user", "guest").await;
    assert_eq!(world.sql(january).await, "user silver");
    world.verify().await;
}

#[tokio::test]
async fn a_rebuild_seats_again_a_user_who_has_only_deleted_events() {
    let (world, app) = World::start().await;
    app.put_board("waves", json!({"window": "all", "groups_per_wave": 1})).await;
    app.send([named("1", "a", 1, 30), named("1", "b", 2, 30)]).await;
    prune(&app).await;
    world.sql("DELETE FROM weekboard.scores WHERE user_id = 'b' AND label = 'all'").await;
    world.cli(&["verify"]).await.fails_with("`weekboard rebuild` mends them");
    app.job("waves", "rebuilds", range("all", "all")).await;
    assert_eq!(app.top("waves", "all").await, "1 b 2, 2 a 1");
}

/// It takes several slices, and a draft.
#[tokio::test]
async fn an_instant_with_very_many_events_is_deleted_in_parts() {
    let (world, app) = all_time().await;
    app.call("DELETE", "/v1/boards/weekly", "").await.ok();
    for half in [0..6_000, 6_000..12_000] {
        app.send(half.map(|number| named(&number.to_string(), &(number % 11_000).to_string(), 1, 30))).await;
    }
    app.send([named("next", "0", 1, 29), named("new", "0", 1, 0)]).await;
    prune(&app).await;
    assert_eq!(events(&world).await, "new");
    app.job("all", "rebuilds", range("all", "all")).await;
    assert_eq!(world.sql("SELECT count(*), sum(points) FROM weekboard.standings").await, "11000 12002");
    world.verify().await;
}

#[tokio::test]
async fn many_periods_that_wait_to_close_each_get_their_base() {
    let (world, app) = World::start().await;
    app.put_board("daily", json!({"window": "day", "close_after": 100 * 86_400})).await;
    app.send((10..50).map(|days| named(&days.to_string(), "a", days, days))).await;
    app.settle().await;
    let before = results(&world).await;
    prune(&app).await;
    app.job("daily", "rebuilds", range(&days_ago(49)[..10], &days_ago(10)[..10])).await;
    assert_eq!((results(&world).await, events(&world).await), (before, "10, 11, 12, 13, 14".to_owned()));
}
