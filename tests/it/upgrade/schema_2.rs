use serde_json::json;

use super::SCHEMA_2;
use crate::support::*;

#[tokio::test]
async fn schema_2_gives_the_answers_of_its_release() {
    let (world, app) = SCHEMA_2.upgraded().await;
    SCHEMA_2.assert_released_answers(&world, &app).await;
    assert_eq!(app.get("/v1/boards/retired").await.status, 404);
    assert_eq!(app.get("/v1/boards/recent/groups/0?period=2025-03-03").await.status, 410);
    world.verify().await;
}

#[tokio::test]
async fn schema_2_goes_on_counting_each_event_once() {
    let (world, app) = SCHEMA_2.upgraded().await;
    let outcome = async |user_id: &str, event_id: &str| {
        let event = with(xp_at(user_id, 40, "2025-03-03T09:00:00Z"), json!({"event_id": event_id}));
        let receipt = app.send([event]).await;
        app.settle().await;
        ["accepted", "duplicates", "ignored"].map(|count| receipt[count].as_u64().unwrap())
    };
    assert_eq!(outcome("owl", "first").await, [0, 1, 0]);
    assert_eq!(outcome("erased", "first").await, [0, 0, 1]);
    SCHEMA_2.assert_released_answers(&world, &app).await;

    // The last is a day later, and gains by carry alone.
    let periods = [("weekly", "2025-W10"), ("ever", "all"), ("seoul", "2025-03-03"), ("seoul", "2025-03-04")];
    let points = async || {
        let mut points = Vec::new();
        for (board, period) in periods {
            let ranking = app.get(&format!("/v1/boards/{board}/ranking?user_id=owl&period={period}")).await.ok();
            points.push(ranking["me"]["points"].as_f64().unwrap());
        }
        points
    };
    let before = points().await;
    assert_eq!(outcome("owl", "after-the-upgrade").await, [1, 0, 0]);
    let gains = points().await.into_iter().zip(before).map(|(after, before)| format!("{:.3}", after - before));
    assert_eq!(gains.collect::<Vec<_>>(), ["40.000", "40.000", "40.000", "0.400"]);
    world.verify().await;
}

#[tokio::test]
async fn schema_2_rebuilds_to_the_same_standings() {
    let (world, app) = SCHEMA_2.upgraded().await;
    for (board, from, to) in [
        ("weekly", "2025-W10", "2025-W12"),
        ("seoul", "2025-03-03", "2025-03-05"),
        ("quests", "2025-03", "2025-03"),
        ("ever", "all", "all"),
    ] {
        app.job(board, "rebuilds", json!({"from": from, "to": to})).await;
    }
    SCHEMA_2.assert_released_answers(&world, &app).await;
    world.verify().await;
}
