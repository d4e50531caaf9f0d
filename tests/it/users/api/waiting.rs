//! What a void, a merge and an erasure wait for.

use serde_json::json;

use crate::users::*;

#[tokio::test]
async fn corrections_wait_only_for_a_rebuild_of_a_period_that_they_touch() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"kinds": ["xp"]})).await;
    app.put_board("daily", json!({"window": "day", "kinds": ["lap"]})).await;
    let yesterday = with(xp_at("erased", 4, "2026-12-24T00:00:00Z"), json!({"kind": "lap"}));
    app.send([named("void", event("racer", "lap", 1)), event("racer", "lap", 2), yesterday]).await;
    app.send([named("void", xp("racer", 50)), xp("guest", 7), xp("erased", 9)]).await;
    let held = world.hold_scores("2026-12-25").await;
    let policy = json!({"type": "linear", "terms": [{"kind": "lap", "weight": 10}]});
    app.order_rebuild("daily", json!({"from": "current", "to": "current", "policy": policy})).await;
    world.until_stalled().await;

    let others = async {
        world.until_waiting_for_locks(1).await;
        app.call("DELETE", "/v1/users/racer/events/void?kind=xp", "").await.ok();
        merge(&app, "racer", "guest").await.ok();
        app.call("DELETE", "/v1/users/erased", "").await.ok();
        assert_eq!([app.top("weekly", "current").await, app.top("daily", "current").await], ["1 racer 7", "1 racer 3"]);
        drop(held);
    };
    tokio::join!(app.call("DELETE", "/v1/users/racer/events/void?kind=lap", ""), others).0.ok();
    assert_eq!(app.top("daily", "current").await, "1 racer 20");
    world.verify().await;
}
