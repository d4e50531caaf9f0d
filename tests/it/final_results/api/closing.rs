use serde_json::json;

use crate::final_results::*;

#[tokio::test]
async fn an_event_counts_until_the_close_and_after_it_only_on_other_boards() {
    let (world, app) = owl_and_fox(&[]).await;
    app.put_board("ever", json!({"window": "all", "group_size": null})).await;
    app.job("ever", "rebuilds", range("all", "all")).await;
    settle_at(&world, &app, "2026-12-28T00:09:00Z").await;
    assert_eq!(app.send([xp_at("fox", 5, SUNDAY)]).await["late"], 0);
    let open = period(&app, "weekly", WEEK).await;
    assert_eq!((&open["closes_at"], &open["final"]), (&json!(CLOSES_AT), &json!(false)));
    app.get("/v1/boards/weekly/standings?period=previous&final=true").await.problem(409, WEEK);

    settle_at(&world, &app, "2026-12-28T00:11:00Z").await;
    let late = xp_at("fox", 100, SUNDAY);
    let receipt = app.send([late.clone()]).await;
    assert_eq!((&receipt["accepted"], &receipt["late"]), (&json!(1), &json!(1)));
    let again = app.send([late]).await;
    assert_eq!((&again["duplicates"], &again["late"]), (&json!(1), &json!(0)));
    assert_eq!(app.metric("events_total{outcome=\"late\"}").await, 1.0);
    assert_final(&world, &app, "1 owl 50, 2 fox 45", 2).await;
    assert_eq!(app.top("ever", "all").await, "1 fox 145, 2 owl 50");
    let view = format!(
        "SELECT closes_at = '{CLOSES_AT}', closed_at >= closes_at, results_version FROM weekboard.periods WHERE period = '{WEEK}'"
    );
    assert_eq!(world.sql(&view).await, "t t 1");
}

#[tokio::test]
async fn an_event_received_at_closes_at_is_late_and_counted_once_for_all_the_boards_it_missed() {
    let (world, app) = owl_and_fox(&[]).await;
    app.put_board("daily", json!({"window": "day", "close_after": 600})).await;
    world.set_time("2026-12-28T00:09:59.999Z");
    assert_eq!(app.send([xp_at("fox", 1, SUNDAY)]).await["late"], 0);
    world.set_time(CLOSES_AT);
    let receipt = app.send([xp_at("fox", 100, SUNDAY), xp_at("newcomer", 100, SUNDAY), xp("monday", 1)]).await;
    assert_eq!((&receipt["accepted"], &receipt["late"]), (&json!(3), &json!(2)));
    eventually("the week closes by itself", async || period(&app, "weekly", WEEK).await["final"] == true).await;
    assert_eq!(app.top("weekly", WEEK).await, "1 owl 50, 2 fox 41");
    assert_eq!(app.top("weekly", "current").await, "1 monday 1");
}

#[tokio::test]
async fn a_period_that_never_opened_is_final_too() {
    let (world, app) = owl_and_fox(&[]).await;
    settle_at(&world, &app, "2027-01-12T00:00:00Z").await;
    for (label, instant) in [("2026-W53", "2026-12-30T00:00:00Z"), ("2026-W10", "2026-03-04T00:00:00Z")] {
        assert_eq!(period(&app, "weekly", label).await["final"], true, "{label}");
        assert_eq!(app.send([xp_at("fox", 1, instant)]).await["late"], 1, "{label}");
        assert!(standings(&app, "weekly", &format!("period={label}&final=true")).await.is_empty());
        app.job("weekly", "rebuilds", range(label, label)).await;
        assert_eq!(app.top("weekly", label).await, "");
    }
    world.verify().await;
}

#[tokio::test]
async fn closing_rewrites_no_score() {
    let (world, app) = owl_and_fox(&[]).await;
    let rows = "SELECT user_id, xmin, ctid FROM weekboard.scores ORDER BY 1";
    let before = world.sql(rows).await;
    settle_at(&world, &app, CLOSES_AT).await;
    assert_eq!(world.sql(rows).await, before);
}

#[tokio::test]
async fn a_stream_sends_the_final_state_and_an_etag_does_not_hide_it() {
    let (world, one) = owl_and_fox(&[]).await;
    let two = world.instance(&[]).await;
    settle_at(&world, &two, "2026-12-28T00:05:00Z").await;
    let path = "/v1/boards/weekly/ranking?user_id=fox&period=previous";
    let etag = two.get(path).await.header("etag").to_owned();
    let mut stream = two.stream(&path.replace('?', "/stream?")).await;
    stream.next().await.unwrap();
    settle_at(&world, &one, CLOSES_AT).await;
    assert_eq!(lines(&stream.until(|ranking| ranking["period"]["final"] == true).await), "1 owl 50, 2 fox 40");
    assert_eq!(Reply::to(two.request("GET", path).header("if-none-match", etag)).await.status, 200);
}

#[tokio::test]
async fn min_points_keeps_those_who_only_joined_off_the_prize_list() {
    let (_world, app) = World::start().await;
    app.send((0..5).map(|user| xp(user, 0)).chain([xp("owl", 10)])).await;
    for (query, rows) in
        [("max_rank=3", 6), ("max_rank=3&min_points=1", 1), ("min_points=10", 1), ("min_points=10.5", 0)]
    {
        assert_eq!(standings(&app, "weekly", query).await.len(), rows, "{query}");
    }
    for bad in ["min_points=many", "min_points=NaN"] {
        app.get(&format!("/v1/boards/weekly/standings?{bad}")).await.problem(400, "min_points");
    }
}
