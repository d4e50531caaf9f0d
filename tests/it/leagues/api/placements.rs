//! Setting a league by hand.

use serde_json::json;

use crate::leagues::*;

#[tokio::test]
async fn the_latest_placement_sets_the_next_new_place_and_no_other() {
    for settings in both_kinds() {
        let (world, app) = start(settings).await;
        play(&app, "b", &TEN).await;
        place(&app, "silver", ["owl", "b9"]).await;
        place(&app, "gold", ["owl"]).await;
        place(&app, "bronze", ["b0"]).await;
        app.send([xp("owl", 1), xp("b9", 1)]).await;
        let users = ["owl", "b9", "b0"];
        assert_eq!(leagues_of(&app, &users).await, "gold bronze bronze", "a place that is taken stays");

        settle_at(&world, &app, CLOSES_AT).await;
        app.send(users.map(|user| xp(user, 1))).await;
        assert_eq!(leagues_of(&app, &users).await, "gold silver bronze", "b0's placement beats their promotion");

        settle_at(&world, &app, NEXT_CLOSES_AT).await;
        app.send(users.map(|user| xp(user, 1))).await;
        assert_eq!(leagues_of(&app, &users).await, "gold gold silver", "a placement is used once");
        world.verify().await;
    }
}

#[tokio::test]
async fn a_placement_moves_the_stream_of_a_user_who_has_not_scored() {
    let (_world, app) = start(hashed_leagues()).await;
    play_in(&app, "gold", "g", &[5]).await;
    let mut stream = app.stream("/v1/boards/weekly/ranking/stream?user_id=owl").await;
    assert_eq!(stream.next().await.unwrap()["league"]["name"], "bronze");
    place(&app, "gold", ["owl"]).await;
    assert_eq!(lines(&stream.until(|ranking| ranking["league"]["name"] == "gold").await), "1 g0 5");
}

#[tokio::test]
async fn a_batch_is_taken_whole_or_not_at_all() {
    let (_world, app) = start(leagues_in_waves()).await;
    let to = |user: &str, league: &str| json!({"user_id": user, "league": league});
    post_placements(&app, json!([to("owl", "gold"), to("fox", "tin")])).await.problem(422, "tin");
    post_placements(&app, json!([to("owl", "gold"), to("", "gold")])).await.problem(422, "user_id");
    let crowd = |users: u32| Value::from_iter((0..users).map(|user| to(&user.to_string(), "gold")));
    post_placements(&app, crowd(10_001)).await.problem(413, "placements");
    let own = json!([to("owl", "gold")]);
    assert_eq!(post_placements(&app.with(&token("owl", NEXT_CLOSES_AT)), &own).await.status, 403);
    assert_eq!(post_placements(&app.anonymous(), &own).await.status, 401);
    app.call("POST", "/v1/boards/missing/placements", &own).await.problem(404, "missing");
    assert_eq!(leagues_of(&app, &["owl", "0"]).await, "bronze bronze");

    let server = app.with(SERVER_KEY);
    assert_eq!(post_placements(&server, crowd(10_000)).await.ok(), json!({"placed": 10_000}));
    let twice = format!("{}\n{}\n", to("owl", "gold"), to("owl", "silver"));
    assert_eq!(post_placements(&server, twice).await.ok(), json!({"placed": 1}));
    assert_eq!(leagues_of(&app, &["owl", "9999"]).await, "silver gold");
}

#[tokio::test]
async fn a_board_without_leagues_takes_no_placement() {
    let (_world, app) = start(waves(1)).await;
    post_placements(&app, json!([{"user_id": "owl", "league": "gold"}])).await.problem(422, "leagues");
}
