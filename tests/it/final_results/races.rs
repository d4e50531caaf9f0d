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
