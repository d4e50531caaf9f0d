use serde_json::{Value, json};

use crate::support::*;

const MONDAY: &str = "2026-12-21T10:00:00Z";
const TUESDAY: &str = "2026-12-22T10:00:00Z";

fn capped(cap: u64) -> Value {
    json!({"policy": {"type": "linear", "terms": [{"kind": "xp", "daily_cap": cap}]}})
}

fn named(id: &str, event: Value) -> Value {
    with(event, json!({"event_id": id}))
}

#[tokio::test]
async fn each_day_adds_at_most_the_cap_through_voids_merges_and_rebuilds() {
    let (world, app) = World::start().await;
    app.put_board("weekly", capped(100)).await;
    app.send([named("binge", xp_at("owl", 500, MONDAY)), xp_at("fox", 100, MONDAY), xp_at("fox", 100, TUESDAY)]).await;
    app.send([xp_at("owl", 30, MONDAY)]).await;
    assert_eq!(app.top("weekly", "current").await, "1 fox 200, 2 owl 100");
    assert_eq!(world.sql("SELECT total FROM weekboard.tallies WHERE user_id = 'owl'").await, "530");

    app.call("DELETE", "/v1/users/owl/events/binge", "").await.ok();
    assert_eq!(app.top("weekly", "current").await, "1 fox 200, 2 owl 30");
    app.send([xp_at("guest", 80, MONDAY), xp_at("guest", 5, TUESDAY), xp_at("fox", -150, TUESDAY)]).await;
    app.call("POST", "/v1/users/owl/merges", json!({"from": "guest"})).await.ok();
    assert_eq!(app.top("weekly", "current").await, "1 owl 105, 2 fox 50");
    world.verify().await;

    let range = json!({"from": "current", "to": "current"});
    for (policy, expected) in
        [(json!({"policy": {"type": "linear"}}), "1 owl 115, 2 fox 50"), (capped(10), "1 owl 15, 2 fox -40")]
    {
        app.job("weekly", "rebuilds", with(range.clone(), policy)).await;
        assert_eq!(app.top("weekly", "current").await, expected);
    }
    world.verify().await;
}

#[tokio::test]
async fn days_are_the_boards_through_changes_of_the_clocks_in_any_order_of_events() {
    let (world, app) = World::start().await;
    // In Berlin, the day from 02:30 on 24 October ends at the first 02:30 of the 25th, and the next has 25 hours.
    let calendar = json!({"timezone": "Europe/Berlin", "day_starts": "02:30"});
    for window in ["day", "week", "month"] {
        app.put_board(window, with(with(capped(10), calendar.clone()), json!({"window": window}))).await;
    }
    let times = ["24T00:30:00", "25T00:29:59", "25T00:30:00", "25T01:15:00", "26T01:29:59", "26T01:30:00"];
    let mut rng = fastrand::Rng::with_seed(3);
    for user in 0..6 {
        let mut events = times.map(|time| xp_at(user, 7, &format!("2026-10-{time}Z")));
        rng.shuffle(&mut events);
        for batch in events.chunks(user + 1) {
            app.send(batch.to_vec()).await;
        }
    }
    let points = "SELECT DISTINCT period, points FROM weekboard.standings WHERE board <> 'weekly' ORDER BY 1";
    assert_eq!(
        world.sql(points).await,
        "2026-10 27, 2026-10-24 10, 2026-10-25 10, 2026-10-26 7, 2026-W43 20, 2026-W44 7"
    );
    world.verify().await;
}

#[tokio::test]
async fn playing_on_past_the_cap_loses_no_tie() {
    let (world, app) = World::start().await;
    app.put_board("weekly", with(capped(100), json!({"ties": "earliest"}))).await;
    app.send([xp_at("owl", 100, MONDAY), xp_at("fox", 100, "2026-12-21T09:00:00Z")]).await;
    app.send([xp_at("owl", 100, TUESDAY), xp_at("fox", 100, "2026-12-22T11:00:00Z")]).await;
    app.send([xp_at("owl", 100, "2026-12-22T23:00:00Z")]).await;
    app.send([xp_at("owl", 1, "2026-12-21T23:00:00Z"), xp_at("owl", 1, "2026-12-22T23:30:00Z")]).await;
    assert_eq!(app.top("weekly", "current").await, "1 owl 200, 2 fox 200");
    world.verify().await;
}

#[tokio::test]
async fn a_cap_that_has_no_meaning_is_refused() {
    let (_world, app) = World::start().await;
    let of_max = json!({"policy": {"type": "linear", "terms": [{"kind": "xp", "of": "max", "daily_cap": 5}]}});
    for (settings, cause) in [
        (of_max, "is only for a term of sum or count"),
        (capped(0), "invalid value"),
        (with(capped(5), json!({"window": "hour"})), "needs the window day, week or month, and not hour"),
        (with(capped(5), json!({"window": "all"})), "needs the window day, week or month, and not all"),
    ] {
        app.call("PUT", "/v1/boards/other", settings)
            .await
            .problem(422, &format!("policy.terms[0].daily_cap: {cause}"));
    }
    app.put_board("ever", json!({"window": "all"})).await;
    let order = with(capped(5), json!({"from": "current", "to": "current"}));
    app.call("POST", "/v1/boards/ever/rebuilds", order).await.problem(422, "daily_cap: needs the window");
}
