use serde_json::json;

use crate::final_results::*;

#[tokio::test]
async fn a_voided_record_stops_counting_and_cannot_be_sent_again() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"policy": {"type": "linear", "terms": [{"kind": "xp", "of": "max"}]}})).await;
    let bug = named("bug", xp("owl", 999_999));
    app.send([xp("owl", 300), bug.clone(), xp("fox", 500)]).await;
    assert_eq!(app.top("weekly", "current").await, "1 owl 999999, 2 fox 500");
    void(&app, "owl", "bug").await;
    assert_eq!(app.send([bug]).await["duplicates"], 1);
    assert_eq!(app.top("weekly", "current").await, "1 fox 500, 2 owl 300");
    void(&app, "owl", "bug").await;
    let voided = format!("SELECT event_id, voided_at = '{NOW}' FROM weekboard.activity WHERE voided_at IS NOT NULL");
    assert_eq!(world.sql(&voided).await, "bug t");
    world.verify().await;
}

#[tokio::test]
async fn under_every_policy_a_void_is_as_if_the_event_had_never_come() {
    let (world, app) = World::start().await;
    let measures = ["sum", "count", "max", "last", "log"];
    let mut policies = measures.map(|of| json!({"type": "linear", "terms": [{"kind": "xp", "of": of}]})).to_vec();
    policies.push(json!({"type": "saturation", "terms": [{"kind": "xp", "k": 3}]}));
    policies.push(json!({"type": "conversion", "base": "view", "k": 2, "terms": [{"kind": "xp", "of": "count"}]}));
    for (board, policy) in policies.iter().enumerate() {
        app.put_board(&format!("b{board}"), json!({"policy": policy})).await;
    }
    let tops = async || {
        futures_util::future::join_all(
            (0..policies.len()).map(async |board| app.top(&format!("b{board}"), "current").await),
        )
        .await
    };
    app.send([xp_at("owl", 7, "2026-12-22T00:00:00Z"), event("owl", "view", 1), event("owl", "view", 1)]).await;
    let before = tops().await;
    app.send([named("bug", xp("owl", 900)), named("only", xp("fox", 5))]).await;
    assert!(tops().await.iter().zip(&before).all(|(now, before)| now != before));
    void(&app, "owl", "bug").await;
    void(&app, "fox", "only").await;
    assert_eq!(tops().await, before);
    world.verify().await;
}

#[tokio::test]
async fn a_void_takes_one_kind_or_all_and_needs_the_server_key() {
    let (world, app) = World::start().await;
    app.send(
        [("xp", 1), ("bonus", 10), ("streak", 100)].map(|(kind, amount)| named("a/b", event("owl", kind, amount))),
    )
    .await;
    let path = "/v1/users/owl/events/a%2Fb";
    assert_eq!(app.with(&token("owl", "2027-01-01T00:00:00Z")).call("DELETE", path, "").await.status, 403);
    for missing in ["/v1/users/fox/events/a%2Fb", "/v1/users/owl/events/a", &format!("{path}?kind=other")] {
        app.call("DELETE", missing, "").await.problem(404, "event");
    }
    app.call("DELETE", &format!("{path}?knid=xp"), "").await.problem(400, "knid");
    void(&app.with(SERVER_KEY), "owl", "a%2Fb?kind=bonus").await;
    assert_eq!(app.top("weekly", "current").await, "1 owl 101");
    void(&app, "owl", "a%2Fb").await;
    assert_eq!(app.ranking("user_id=owl").await["group"]["players"], 0);
    world.verify().await;
}

#[tokio::test]
async fn a_void_passes_a_final_period_by_and_reaches_the_other_boards() {
    let (world, app) = owl_and_fox(&[]).await;
    app.put_board("open", json!({})).await;
    app.job("open", "rebuilds", range(WEEK, WEEK)).await;
    settle_at(&world, &app, CLOSES_AT).await;
    void(&app, "owl", "first").await;
    assert_eq!(app.top("open", WEEK).await, "1 fox 40");
    assert_final(&world, &app, "1 owl 50, 2 fox 40", 2).await;
}

#[tokio::test]
async fn a_user_who_is_voided_out_leaves_a_large_group() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"group_size": null})).await;
    app.send((0..1_100).map(|user| named("first", xp(user, user)))).await;
    assert_eq!(lines(&app.ranking("user_id=0&limit=1").await), "1 1099 1099");
    void(&app, "1099", "first").await;
    eventually("the user has left", async || lines(&app.ranking("user_id=0&limit=1").await) == "1 1098 1098").await;
    assert_eq!(app.ranking("user_id=0").await["group"]["players"], 1_099);
}
