//! Groups that fill as users score.

use futures_util::future::join_all;
use serde_json::json;

use crate::leagues::*;

#[tokio::test]
async fn newcomers_sent_twice_through_two_instances_fill_exact_groups() {
    let (world, one) = start(waves(1)).await;
    let two = world.instance(&[]).await;
    let events: Vec<Value> = (0..95).map(|user| xp(user, 1)).collect();
    let receipts = join_all(events.iter().flat_map(|event| [&one, &two].map(|app| app.send([event.clone()])))).await;
    assert_eq!(receipts.iter().map(|receipt| receipt["accepted"].as_u64().unwrap()).sum::<u64>(), 95);
    assert_eq!(sizes(&world, WEEK).await, "10, 10, 10, 10, 10, 10, 10, 10, 10, 5");
    assert_eq!(world.sql("SELECT total_groups FROM weekboard.periods WHERE period = '2026-W52'").await, "10");
    world.verify().await;
}

#[tokio::test]
async fn a_wave_of_several_groups_is_hashed_and_the_next_opens_when_it_is_full() {
    let (world, app) = start(waves(3)).await;
    app.send((0..29).map(|user| xp(user, 1))).await;
    app.send([xp(29, 1)]).await;
    app.send((30..40).map(|user| xp(user, 1))).await;
    let first_wave = ranking_of(&app, "0").await["group"]["first_group"].clone();
    for user in 0..40 {
        let ranking = ranking_of(&app, &user.to_string()).await;
        let id = group_by_formula(&ranking);
        assert_eq!(ranking["group"]["total_groups"], 3);
        assert_eq!(ranking["group"]["first_group"] == first_wave, user < 30, "{ranking}");
        assert_eq!(lines(&app.get(&format!("/v1/boards/weekly/groups/{id}")).await.ok()), lines(&ranking));
        let function = format!("SELECT rank, user_id, points FROM weekboard.ranking_of('weekly', '{WEEK}', '{user}')");
        assert_eq!(world.sql(&function).await, lines(&ranking));
    }
    assert_eq!(world.sql("SELECT total_groups FROM weekboard.periods WHERE period = '2026-W52'").await, "6");
    app.get("/v1/boards/weekly/groups/999").await.problem(404, "999");
}

#[tokio::test]
async fn a_user_has_no_group_until_their_first_event_which_moves_their_stream() {
    let (world, one) = start(waves(1)).await;
    let two = world.instance(&[]).await;
    one.send([xp("fox", 9)]).await;
    let mut stream = two.stream("/v1/boards/weekly/ranking/stream?user_id=owl").await;
    let waiting = stream.next().await.unwrap();
    assert_eq!((waiting.get("group"), lines(&waiting).as_str()), (Some(&Value::Null), ""));
    assert_eq!(waiting, ranking_of(&two, "owl").await);
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.ranking_of('weekly', '2026-W52', 'owl')").await, "0");

    one.send([xp("owl", 5)]).await;
    assert_eq!(lines(&ranking_of(&one, "owl").await), "1 fox 9, 2 owl 5");
    assert_eq!(lines(&stream.until(|ranking| !ranking["group"].is_null()).await), "1 fox 9, 2 owl 5");
    one.send([xp("fox", 1)]).await;
    stream.until(|ranking| lines(ranking) == "1 fox 10, 2 owl 5").await;

    world.set_time(IN_GRACE);
    assert_eq!(stream.until(|ranking| ranking["period"]["label"] == "2026-W53").await["group"], Value::Null);
}

#[tokio::test]
async fn an_etag_outlasts_the_opening_of_another_wave() {
    let (_world, app) = start(leagues_in_waves()).await;
    play(&app, "b", &TEN).await;
    let path = "/v1/boards/weekly/ranking?user_id=b0";
    let etag = app.get(path).await.header("etag").to_owned();
    let poll = async || Reply::to(app.request("GET", path).header("if-none-match", &etag)).await.status;
    app.send((0..25).map(|user| xp(user, 1))).await;
    app.settle().await;
    assert_eq!(poll().await, 304);
    app.send([xp("b9", 1)]).await;
    assert_eq!(poll().await, 200);
}

#[tokio::test]
async fn a_rebuild_keeps_places_and_a_regroup_is_refused() {
    let (world, app) = start(waves(1)).await;
    // The first to arrive are dated last, so placing everybody afresh would give other groups.
    app.send((0..5).map(|user| xp_at(user, 1, "2026-12-24T00:00:00Z"))).await;
    app.send((5..15).map(|user| xp_at(user, 1, "2026-12-22T00:00:00Z"))).await;
    let places = "SELECT user_id, group_id FROM weekboard.standings ORDER BY 1";
    let before = world.sql(places).await;
    let doubled = json!({"type": "linear", "terms": [{"kind": "xp", "weight": 2}]});
    app.job("weekly", "rebuilds", json!({"from": WEEK, "to": WEEK, "policy": doubled})).await;
    assert_eq!((world.sql(places).await, &ranking_of(&app, "0").await["me"]["points"]), (before, &json!(2)));
    let regroup = json!({"period": WEEK, "total_groups": 7});
    app.call("POST", "/v1/boards/weekly/regroups", regroup).await.problem(409, "waves");
    world.verify().await;
}

#[tokio::test]
async fn a_rebuild_places_newcomers_by_their_first_event_and_then_by_id() {
    let (world, app) = World::start().await;
    let days = [("a", 24), ("b", 23), ("e", 22), ("d", 22), ("z", 21), ("z", 25)];
    app.send(days.map(|(user, day)| xp_at(user, 1, &format!("2026-12-{day}T00:00:00Z")))).await;
    app.put_board("pairs", json!({"group_size": 2, "groups_per_wave": 1})).await;
    app.job("pairs", "rebuilds", json!({"from": WEEK, "to": WEEK})).await;
    let groups = "SELECT string_agg(user_id, '' ORDER BY user_id) FROM weekboard.standings WHERE board = 'pairs' \
                  GROUP BY group_id ORDER BY group_id";
    assert_eq!(world.sql(groups).await, "dz, be, a");
    world.verify().await;
}

#[tokio::test]
async fn a_group_is_found_before_the_change_log_has_told_of_a_drafts_swap() {
    let (world, app) = start(waves(1)).await;
    play(&app, "b", &[1; 11]).await;
    app.settle().await;
    app.top("weekly", "current").await;
    let swap = "UPDATE weekboard.board_periods SET id = id + 100, revision = revision + 1;
                UPDATE weekboard.scores SET period_id = period_id + 100";
    world.sql(swap).await;
    assert_eq!(lines(&app.get("/v1/boards/weekly/groups/1").await.ok()), "1 b9 1");
}
