use serde_json::{Value, json};

use crate::support::*;

async fn with_example(file: &str) -> (World, Instance) {
    let world = World::new().await;
    world.cli(&["boards", "apply", &format!("examples/boards/{file}.toml")]).await.ok();
    // The command ran on the system's clock, and this test's may be behind it.
    world.sql("UPDATE weekboard.boards SET kept_from = ''").await;
    let app = world.instance(&[]).await;
    (world, app)
}

fn times(count: usize, user_id: &'static str, kind: &'static str) -> impl Iterator<Item = Value> {
    (0..count).map(move |_| event(user_id, kind, 1))
}

#[tokio::test]
async fn weekly_xp() {
    let (_world, app) = with_example("weekly-xp").await;
    app.send([xp(42, 15), event(42, "view", 1)]).await;
    let ranking = app.ranking("user_id=42").await;
    assert_eq!((&ranking["group"]["id"], &ranking["me"]["points"]), (&json!(78), &json!(15)));
}

#[tokio::test]
async fn linear_is_exact() {
    let (_world, app) = with_example("trending").await;
    app.send(times(10, "seen", "view").chain([
        event("cheap", "order", 100_000),
        event("dear", "order", 1_000_000),
        event("free", "order", 0),
    ]))
    .await;
    assert_eq!(
        app.anonymous().top("trending-hourly", "current").await,
        "1 dear 10.370857, 2 cheap 8.759048, 3 seen 1, 4 free 0"
    );
}

#[tokio::test]
async fn saturation_rebuilt_as_conversion() {
    let (world, app) = with_example("trending").await;
    app.send(
        times(1_000, "A", "view")
            .chain(times(5, "A", "order"))
            .chain(times(50, "B", "view"))
            .chain(times(4, "B", "order")),
    )
    .await;
    assert_eq!(app.top("trending-daily", "current").await, "1 A 0.448864, 2 B 0.335714");

    app.send([event("C", "view", 1), event("C", "order", 1), event("D", "order", 1)]).await;
    let terms =
        json!([{"kind": "like", "of": "count", "weight": 0.3}, {"kind": "order", "of": "count", "weight": 0.7}]);
    let policy = json!({"type": "conversion", "base": "view", "k": 100, "terms": terms});
    app.job("trending-daily", "rebuilds", json!({"from": "2026-12-25", "to": "2026-12-25", "policy": policy})).await;
    assert_eq!(app.top("trending-daily", "current").await, "1 B 0.018667, 2 C 0.006931, 3 A 0.003182, 4 D 0");
    assert_eq!(app.get("/v1/boards/trending-daily").await.ok()["policy"]["type"], "saturation");
    world.verify().await;
}

#[tokio::test]
async fn the_last_value_wins_in_either_order_of_arrival() {
    let (_world, app) = with_example("trading-contest").await;
    let value = |user, id, amount, minute| json!({"event_id": id, "user_id": user, "kind": "value", "amount": amount, "occurred_at": format!("2026-12-25T11:0{minute}:00Z")});
    for event in [
        value("3", "a", 10_500_000, 0),
        value("10", "z", 350_000, 0),
        value("10", "a", 15_000_000, 1),
        value("11", "a", 15_000_000, 1),
        value("11", "z", 350_000, 0),
        // At the same time, the greater id in byte order is the later event.
        value("tied", "a ", 7, 0),
        value("tied", "a", 8, 0),
        value("tied", "B", 9, 0),
    ] {
        app.send([event]).await;
    }
    assert_eq!(app.top("trading", "current").await, "1 10 15000000, 1 11 15000000, 3 3 10500000, 4 tied 7");
}

#[tokio::test]
async fn no_kind_or_extreme_number_can_make_a_batch_fail() {
    let (world, app) = World::start().await;
    let kinds = ["'); DROP TABLE x; --", "back\\slash\\", "{{points}}", "$1 ? \"q\"", "0", "🦉"];
    let terms = kinds.map(|kind| json!({"kind": kind, "weight": -1}));
    app.put_board("weekly", json!({"policy": {"type": "linear", "terms": terms}})).await;
    let extremes = json!([{"kind": "0", "of": "max", "weight": 1e6, "k": 5e-324}, {"kind": "🦉", "of": "log", "weight": 5e-324, "k": 1.7e308}]);
    app.put_board("extreme", json!({"carry_over": 5e-324, "policy": {"type": "saturation", "terms": extremes}})).await;
    app.send(kinds.map(|kind| event("a", kind, 100_000_000_000_000)).into_iter().chain([event("b", "0", 0)])).await;
    assert_eq!(app.top("weekly", "current").await, "1 b 0, 2 a -600000000000000");
    assert_eq!(app.top("extreme", "current").await, "1 a 1000000, 2 b 0");
    world.verify().await;
}

#[tokio::test]
async fn an_exact_half_is_rounded_up_though_its_parts_recur() {
    let (_world, app) = World::start().await;
    let third = |kind| json!({"kind": kind, "weight": 0.000_000_5, "k": 2});
    app.put_board("weekly", json!({"policy": {"type": "saturation", "terms": [third("a"), third("b"), third("c")]}}))
        .await;
    app.send(["a", "b", "c"].map(|kind| event("u", kind, 1))).await;
    assert_eq!(app.ranking("user_id=u").await["me"]["points"], 0.000_001);
}
