//! The minutes between the turn of the week and the close of the last one.

use serde_json::json;

use crate::leagues::*;

fn status(ranking: &Value) -> String {
    let league = &ranking["league"];
    format!("{} {}: {}", league["name"].as_str().unwrap(), league["provisional"], lines(ranking))
}

#[tokio::test]
async fn an_overtaking_in_the_grace_moves_early_players_with_their_points() {
    for settings in both_kinds() {
        let (world, app) = start(settings).await;
        let other = world.instance(&[]).await;
        play(&app, "b", &TEN).await;
        settle_at(&world, &app, IN_GRACE).await;
        app.send([xp("b0", 9), xp("b2", 7), xp("b3", 5), xp("b9", 3)]).await;
        let mut stream = other.stream("/v1/boards/weekly/ranking/stream?user_id=b2").await;
        assert_eq!(status(&ranking_of(&app, "b2").await), "silver true: 1 b0 9, 2 b2 7");
        assert_eq!(status(&ranking_of(&app, "b3").await), "bronze true: 1 b3 5, 2 b9 3");

        assert_eq!(app.send([xp_at("b3", 15, SUNDAY)]).await["late"], 0);
        settle_at(&world, &app, CLOSES_AT).await;
        other.settle().await;
        for instance in [&app, &other] {
            assert_eq!(status(&ranking_of(instance, "b2").await), "bronze false: 1 b2 7, 2 b9 3");
            assert_eq!(status(&ranking_of(instance, "b3").await), "silver false: 1 b0 9, 2 b3 5");
        }
        let settled = stream.until(|ranking| ranking["league"]["provisional"] == false).await;
        assert_eq!(status(&settled), "bronze false: 1 b2 7, 2 b9 3", "the move comes before the flag");
        app.send([xp("b2", 1)]).await;
        assert_eq!(lines(&ranking_of(&app, "b2").await), "1 b2 8, 2 b9 3");
        world.verify().await;
    }
}

#[tokio::test]
async fn the_close_confirms_a_league_that_was_right_and_an_etag_does_not_hide_it() {
    let (world, app) = start(leagues_in_waves()).await;
    play(&app, "b", &TEN).await;
    settle_at(&world, &app, IN_GRACE).await;
    app.send([xp("b0", 9)]).await;
    let path = "/v1/boards/weekly/ranking?user_id=b0";
    let before = app.get(path).await;
    assert_eq!(status(&before.ok()), "silver true: 1 b0 9");
    settle_at(&world, &app, CLOSES_AT).await;
    let after = Reply::to(app.request("GET", path).header("if-none-match", before.header("etag"))).await.ok();
    assert_eq!((status(&after).as_str(), &after["group"]), ("silver false: 1 b0 9", &before.ok()["group"]));
}

#[tokio::test]
async fn the_close_leaves_a_placed_user_where_they_were_put() {
    let (world, app) = start(leagues_in_waves()).await;
    play(&app, "b", &TEN).await;
    settle_at(&world, &app, IN_GRACE).await;
    place(&app, "gold", ["b9"]).await;
    app.send([xp("b9", 1)]).await;
    settle_at(&world, &app, CLOSES_AT).await;
    assert_eq!(status(&ranking_of(&app, "b9").await), "gold false: 1 b9 1");
    world.verify().await;
}

#[tokio::test]
async fn a_first_event_of_last_week_that_arrives_in_the_grace_still_promotes() {
    let (world, app) = start(leagues_in_waves()).await;
    settle_at(&world, &app, IN_GRACE).await;
    app.send([xp("owl", 2)]).await;
    app.send([xp_at("owl", 50, SUNDAY)]).await;
    assert_eq!(app.ranking("period=previous&user_id=owl").await["me"]["outcome"], json!("promoted"));
    settle_at(&world, &app, CLOSES_AT).await;
    assert_eq!(status(&ranking_of(&app, "owl").await), "silver false: 1 owl 2");
    world.verify().await;
}

#[tokio::test]
async fn the_stream_of_a_user_without_a_seat_follows_the_league_that_is_due() {
    for settings in both_kinds() {
        let (world, app) = start(settings).await;
        play(&app, "b", &TEN).await;
        settle_at(&world, &app, IN_GRACE).await;
        let mut stream = app.stream("/v1/boards/weekly/ranking/stream?user_id=b3").await;
        assert_eq!(status(&stream.next().await.unwrap()), "bronze true: ");
        app.send([xp_at("b3", 15, SUNDAY)]).await;
        assert_eq!(status(&stream.next().await.unwrap()), "silver true: ");
        app.call("POST", "/v1/boards/weekly/placements", json!([{"user_id": "b3", "league": "bronze"}])).await.ok();
        assert_eq!(stream.next().await.unwrap()["league"]["reason"], "placed");
    }
}
