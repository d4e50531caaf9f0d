//! A whole Monday, as an app that pays prizes lives it.

use std::cell::Cell;

use futures_util::future::join_all;
use serde_json::json;

use super::{receiver::*, *};

#[tokio::test]
async fn every_remaining_winner_keeps_the_rank_that_was_paid() {
    let (receiver, world) = (Receiver::answering(200).await, World::new().await);
    let one = world.instance(&receiver.flags()).await;
    one.put_board("weekly", json!({"close_after": 600, "total_groups": 5})).await;
    let two = world.instance(&receiver.flags()).await;
    one.send((0..150).map(|user| named("first", xp(user, 1 + user % 40)))).await;
    world.set_time("2026-12-28T00:09:00Z");

    let (batches, done) = (Cell::new(0), Cell::new(false));
    let load = join_all((0..4).map(async |writer| {
        let mut rng = fastrand::Rng::with_seed(writer as u64);
        eventually("the Monday is over", async || {
            [&one, &two][writer % 2].send((0..10).map(|_| xp_at(rng.u8(..150), rng.i64(1..50), SUNDAY))).await;
            batches.set(batches.get() + 1);
            done.get()
        })
        .await;
    }));
    let monday = async {
        eventually("the load is under way", async || batches.get() >= 20).await;
        world.set_time(CLOSES_AT);
        let message = receiver.message(0).await.verified();
        let label = message["data"]["period"]["label"].as_str().unwrap();
        let paid = standings(&two, "weekly", &format!("period={label}&final=true&max_rank=3&min_points=1")).await;
        assert!(paid.len() >= 15, "{paid:?}");
        let winner = |index: usize| paid[index]["user_id"].as_str().unwrap();
        assert_eq!(one.send((0..150).map(|user| xp_at(user, 1_000 * user, SUNDAY))).await["late"], 150);
        hide(&one, winner(0)).await;
        erase(&two, winner(1)).await;
        void(&one, winner(2), "first").await;
        two.job("weekly", "rebuilds", range(WEEK, WEEK)).await;
        done.set(true);
        paid
    };
    let (_, paid) = tokio::join!(load, monday);

    for app in [&one, &two] {
        app.settle().await;
        assert_eq!(standings(app, "weekly", "period=previous&final=true&max_rank=3&min_points=1").await, paid[2..]);
        for row in &paid[2..] {
            let history =
                app.get(&format!("/v1/boards/weekly/history?user_id={}", row["user_id"].as_str().unwrap())).await.ok();
            let place = |entry: &Value| ["rank", "user_id", "points"].map(|field| entry[field].clone());
            assert_eq!(place(&history["periods"][0]["me"]), place(row));
        }
    }
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.webhook_deliveries").await, "1");
    world.verify().await;
}
