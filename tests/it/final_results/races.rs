use std::{
    cell::Cell,
    sync::{Arc, Mutex},
};

use chrono::TimeDelta;
use futures_util::future::join_all;
use serde_json::json;
use weekboard::Clock;

use super::*;

#[tokio::test]
async fn receipts_explain_the_final_totals_when_skewed_instances_race_a_close() {
    // With the larger skew, the slow instance never reaches `closes_at` by its own clock.
    for skew in [TimeDelta::milliseconds(100), TimeDelta::minutes(4)] {
        let (world, now) = (World::new().await, Arc::new(Mutex::new(time(SUNDAY))));
        let clock = |behind: TimeDelta| {
            let now = now.clone();
            Clock::from_fn(move || *now.lock().unwrap() - behind)
        };
        let fast = world.instance_on(clock(TimeDelta::zero()), &[]).await.unwrap();
        fast.put_board("weekly", json!({"close_after": 600})).await;
        let slow = world.instance_on(clock(skew), &[]).await.unwrap();
        *now.lock().unwrap() = time(CLOSES_AT) - TimeDelta::milliseconds(300);

        let seen_final = Cell::new(false);
        let writers = join_all((0..6).map(async |writer| {
            let mut in_time = 0;
            eventually("a writer is told that it is late", async || {
                let was_final = seen_final.get();
                let receipt = [&fast, &slow][writer % 2].send((0..3).map(|_| xp_at(writer, 1, SUNDAY))).await;
                let counted = 3 - receipt["late"].as_u64().unwrap();
                assert!(!was_final || counted == 0, "an event counted in a final week");
                in_time += counted;
                *now.lock().unwrap() += TimeDelta::milliseconds(5);
                was_final
            })
            .await;
            format!("{writer} {in_time}")
        }));
        let reader = async {
            eventually("the week is final", async || period(&fast, "weekly", WEEK).await["final"] == true).await;
            seen_final.set(true);
            fast.top("weekly", WEEK).await
        };
        let (receipts, first_read) = tokio::join!(writers, reader);
        assert_eq!(world.sql("SELECT user_id, points FROM weekboard.standings ORDER BY 1").await, receipts.join(", "));
        slow.job("weekly", "rebuilds", range(WEEK, WEEK)).await;
        assert_eq!(slow.top("weekly", WEEK).await, first_read);
        world.verify().await;
    }
}

#[tokio::test]
async fn two_boards_close_at_once_though_their_periods_share_locks_in_opposite_order() {
    let (world, one) = World::start().await;
    let two = world.instance(&[]).await;
    one.call("DELETE", "/v1/boards/weekly", "").await.ok();
    // A period's lock is that of its id modulo 1,024.
    for (board, hour, id) in [("a", 11, 1), ("a", 12, 2), ("b", 11, 1_026), ("b", 12, 1_025)] {
        one.put_board(board, json!({"window": "hour", "kinds": [board], "close_after": 4_000})).await;
        world.sql(&format!("SELECT setval('weekboard.board_periods_id_seq', {id}, false)")).await;
        one.send([with(xp_at("owl", 1, &format!("2026-12-25T{hour}:00:00Z")), json!({"kind": board}))]).await;
    }
    one.settle().await;
    let mut batch = world.connect().await;
    let share = "SELECT pg_advisory_lock_shared(1466262371, 1), pg_advisory_lock_shared(1466262371, 2)";
    sqlx::raw_sql(share).execute(&mut batch).await.unwrap();
    world.set_time("2026-12-25T15:00:00Z");
    world.until_waiting_for_locks(2).await;
    drop(batch);
    let closed = "SELECT count(*) FROM weekboard.periods WHERE results_version = 1";
    eventually("all four are final", async || world.sql(closed).await == "4").await;
    two.settle().await;
    world.verify().await;
}

#[tokio::test]
async fn a_hiding_that_meets_a_close_comes_wholly_after_it() {
    let (world, app) = owl_and_fox(&[]).await;
    app.settle().await;
    let batch = world.hold_intake("pg_advisory_lock_shared").await;
    world.set_time(CLOSES_AT);
    world.until_waiting_for_locks(1).await;
    let hiding = async {
        hide(&app, "owl").await;
        world.sql("SELECT results_version FROM weekboard.periods").await
    };
    let release = async {
        world.until_waiting_for_locks(2).await;
        drop(batch);
    };
    assert_eq!(tokio::join!(hiding, release).0, "1", "the week was final when the hiding was acknowledged");
    app.settle().await;
    assert_final(&world, &app, "2 fox 40", 2).await;
}
