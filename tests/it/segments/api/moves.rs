use sqlx::Executor;

use crate::segments::*;

#[tokio::test]
async fn a_change_moves_a_user_with_their_points_and_their_league() {
    let (world, app) = start(by_region()).await;
    let other = world.instance(&[]).await;
    set_region(&app, "kr", &["ant", "bat"]).await;
    set_region(&app, "jp", &["cat"]).await;
    let gold = ["ant", "bat", "cat"].map(|user| json!({"user_id": user, "league": "gold"}));
    app.call("POST", "/v1/boards/weekly/placements", json!(gold)).await.ok();
    app.send([xp("ant", 5), xp("bat", 4), xp("cat", 3)]).await;
    let mut mover = other.stream("/v1/boards/weekly/ranking/stream?user_id=ant").await;
    let mut rival = other.stream("/v1/boards/weekly/ranking/stream?user_id=bat").await;
    assert_eq!(lines(&mover.next().await.unwrap()), "1 ant 5, 2 bat 4");

    set_region(&app, "jp", &["ant"]).await;
    let moved = mover.until(|ranking| ranking["group"]["segment"] == "jp").await;
    assert_eq!(lines(&moved), "1 ant 5, 2 cat 3");
    assert_eq!((&moved["league"]["name"], &moved["league"]["reason"]), (&json!("gold"), &json!("placed")));
    rival.until(|ranking| lines(ranking) == "1 bat 4").await;

    world.set_time(CLOSES_AT);
    set_region(&app, "de", &["ant"]).await;
    app.send([xp("ant", 1)]).await;
    app.settle().await;
    assert_eq!(groups(&world, WEEK).await, "kr bat, jp ant cat", "an ended week keeps its segments");
    let next = app.ranking("user_id=ant").await;
    assert_eq!((&next["group"]["segment"], &next["league"]["name"]), (&json!("de"), &json!("gold")));
    world.verify().await;
}

#[tokio::test]
async fn a_change_during_the_first_event_still_ends_in_the_right_segment() {
    for settings in [by_region(), one_ranking_each()] {
        let (world, app) = start(settings).await;
        set_region(&app, "adults", &["ant", "bat"]).await;
        app.send([xp("ant", 1)]).await;
        // The batch reads the attribute, and then waits for the counters of seats.
        let mut holder = world.connect().await;
        holder.execute("BEGIN; SELECT FROM weekboard.period_divisions FOR UPDATE").await.unwrap();
        let change = async {
            world.until_stalled().await;
            set_region(&app, "children", &["bat"]).await;
            drop(holder);
        };
        tokio::join!(app.send([xp("bat", 2)]), change);
        app.settle().await;
        assert_eq!(groups(&world, WEEK).await, "adults ant, children bat");
        world.verify().await;
    }
}

#[tokio::test]
async fn changes_and_events_at_once_leave_everyone_in_their_segment() {
    let (world, app) = start(by_region()).await;
    let other = world.instance(&[]).await;
    let users = Vec::from_iter((0..24).map(|user| user.to_string()));
    let score = async {
        for round in 0..24 {
            app.send(users[..=round].iter().map(|user| xp(user, 1))).await;
        }
    };
    let change = async {
        let mut rng = fastrand::Rng::with_seed(7);
        for round in 0..24 {
            set_region(&other, ["kr", "jp", "de"][rng.usize(..3)], &[&users[round], &users[rng.usize(..24)]]).await;
        }
    };
    tokio::join!(score, change);
    app.settle().await;
    let right = "SELECT count(*), sum(points) FROM weekboard.standings JOIN weekboard.user_attributes USING (user_id) \
                 WHERE segment = attributes ->> 'region'";
    assert_eq!(world.sql(right).await, "24 300");
    world.verify().await;
}

#[tokio::test]
async fn a_move_that_still_waits_at_the_end_is_dropped() {
    let (world, app) = start(by_region()).await;
    set_region(&app, "kr", &["ant", "bat"]).await;
    app.send([xp("ant", 2), xp("bat", 1)]).await;
    app.settle().await;
    // Background work waits for the batches in flight before it looks at the clock.
    let batch = world.hold_intake("pg_advisory_lock_shared").await;
    set_region(&app, "jp", &["ant"]).await;
    world.verify().await;
    world.set_time(IN_GRACE);
    drop(batch);
    app.settle().await;
    assert_eq!(groups(&world, WEEK).await, "kr ant bat");
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.segment_changes").await, "0");
    world.verify().await;
}

#[tokio::test]
async fn a_rebuild_keeps_seats_and_places_newcomers_by_todays_attributes() {
    let (world, app) = World::start().await;
    set_region(&app, "kr", &["early", "ant"]).await;
    app.send([xp("early", 1)]).await;
    app.call("DELETE", "/v1/boards/weekly", "").await.ok();
    app.put_board("weekly", by_region()).await;
    app.send([xp("ant", 2)]).await;
    world.set_time(CLOSES_AT);
    set_region(&app, "jp", &["early", "ant"]).await;
    app.settle().await;

    let order = json!({"from": WEEK, "to": WEEK, "reopen": true});
    let preview = app.call("POST", "/v1/boards/weekly/previews", &order).await.ok();
    app.job("weekly", "rebuilds", with(order, json!({"preview_id": preview["preview_id"]}))).await;
    assert_eq!(groups(&world, WEEK).await, "kr ant, jp early");
    world.verify().await;
}
