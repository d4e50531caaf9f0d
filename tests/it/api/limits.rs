use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use crate::support::*;

/// Sends the head of a request for events, and returns the first line of the answer.
async fn announce(app: &Api, bytes: usize) -> (TcpStream, String) {
    let mut socket = TcpStream::connect(app.base.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "POST /v1/events HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {SERVER_KEY}\r\nExpect: 100-continue\r\nContent-Length: {bytes}\r\n\r\n"
    );
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut status = String::new();
    BufReader::new(&mut socket).read_line(&mut status).await.unwrap();
    (socket, status.trim().to_owned())
}

#[tokio::test]
async fn a_request_may_hold_only_so_much() {
    let (world, app) = World::start().await;
    assert_eq!(announce(&app, (16 << 20) + 1).await.1, "HTTP/1.1 413 Payload Too Large");
    app.post_events(json!(vec![xp("a", 1); 10_001])).await.problem(413, "10000 events");
    app.post_events("0\n".repeat(1_000_000)).await.problem(413, "10000 events");
    app.post_events("[".repeat(1_000_000)).await.problem(400, "not valid JSON");
    app.call("PUT", "/v1/boards/b", "[".repeat(10_000)).await.problem(400, "recursion limit");
    app.call("PUT", "/v1/boards/b", " ".repeat(70_000)).await.problem(413, "65536 bytes");

    let weeks = (0..1_001).map(|week| xp_at("a", 1, &(time(NOW) - chrono::TimeDelta::weeks(week)).to_rfc3339()));
    app.post_events(Value::from_iter(weeks)).await.problem(422, "at most 1000 periods");
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.periods").await, "0");
}

#[tokio::test]
async fn large_bodies_share_a_budget_and_leave_room_for_small_ones() {
    let (_world, app) = World::start().await;
    let mut open = Vec::new();
    for expected in ["100 Continue", "100 Continue", "100 Continue", "503 Service Unavailable"] {
        let (socket, status) = announce(&app, 16 << 20).await;
        assert_eq!(status, format!("HTTP/1.1 {expected}"));
        open.push(socket);
    }
    assert_eq!(app.send([xp("a", 1)]).await["accepted"], 1);
    drop(open);
    eventually("the budget is free again", async || announce(&app, 16 << 20).await.1.contains("100")).await;
}

#[tokio::test]
async fn a_full_queue_is_refused_at_once() {
    let (world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    let held = world.hold_scores("2026-W52").await;
    let batch = vec![xp("a", 1); 10_000];
    let waiting = futures_util::future::join_all((0..10).map(|_| app.send(batch.clone())));
    let overflowing = async {
        eventually("the queue is full", async || app.metric("queued_events").await == 100_000.0).await;
        let refusal = app.post_events(xp("b", 1)).await;
        assert_eq!(
            (refusal.problem(503, "waiting")["code"].as_str(), refusal.header("retry-after")),
            (Some("overloaded"), "1")
        );
        app.post_events("no time is spent on parsing this body").await.problem(503, "waiting");
        drop(held);
    };
    tokio::join!(waiting, overflowing);
    assert_eq!(app.top("weekly", "current").await, "1 a 2");
}

#[tokio::test]
async fn one_player_cannot_starve_the_rest() {
    let world = World::new().await;
    let app = world.instance(&["--player-rate", "5"]).await;
    let [greedy, modest] = ["greedy", "modest"].map(|user| app.with(&token(user, "2027-01-01T00:00:00Z")));
    for _ in 0..10 {
        greedy.ranking("").await;
    }
    let refusal = greedy.get("/v1/boards/weekly/history").await;
    assert_eq!(
        (refusal.problem(429, "5 requests a second")["code"].as_str(), refusal.header("retry-after")),
        (Some("rate_limited"), "1")
    );
    modest.ranking("").await;
    app.ranking("user_id=greedy").await;
    world.set_time("2026-12-25T12:00:01Z");
    greedy.ranking("").await;
}

#[tokio::test]
async fn callers_who_hang_up_still_count_against_the_queue() {
    let (world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    let held = world.hold_scores("2026-W52").await;
    let batch = vec![xp("a", 1); 1_000];
    tokio::select! {
        _ = futures_util::future::join_all((0..5).map(|_| app.send(batch.clone()))) => panic!("the rows are held"),
        () = eventually("all are queued", async || app.metric("queued_events").await == 5_000.0) => {}
    }
    world.until_stalled().await;
    assert_eq!(app.metric("queued_events").await, 5_000.0);
    drop(held);
    eventually("the queue has drained", async || app.metric("queued_events").await == 0.0).await;
}

#[tokio::test]
async fn a_body_that_never_comes_is_given_up() {
    let (_world, app) = World::start().await;
    let answers = ["/v1/events", "/console/sign-in"].map(async |path| {
        let mut socket = TcpStream::connect(app.base.trim_start_matches("http://")).await.unwrap();
        let head = format!(
            "POST {path} HTTP/1.1\r\nHost: test\r\nOrigin: http://test\r\nAuthorization: Bearer {SERVER_KEY}\r\n\
             Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 9\r\n\r\n"
        );
        socket.write_all(head.as_bytes()).await.unwrap();
        BufReader::new(socket).lines().next_line().await.unwrap().unwrap()
    });
    assert_eq!(futures_util::future::join_all(answers).await, ["HTTP/1.1 408 Request Timeout"; 2]);
}

#[tokio::test]
async fn copies_of_large_groups_keep_to_their_budget() {
    let world = World::new().await;
    let app = world.instance(&["--cache-mib", "1", "--redis-url", ""]).await;
    let long_id = |user| format!("{user:0128}");
    for (label, day) in [("2026-W49", "01"), ("2026-W50", "08"), ("2026-W51", "15")] {
        app.call("PATCH", "/v1/boards/weekly", json!({"group_size": null})).await.ok();
        app.send((0..5_000).map(|user| xp_at(long_id(user), 1, &format!("2026-12-{day}T00:00:00Z")))).await;
        assert_eq!(app.ranking(&format!("user_id=a&period={label}")).await["group"]["players"], 5_000);
    }
    assert!((800_000.0..=2_097_152.0).contains(&app.metric("snapshot_bytes").await));
}

#[tokio::test]
async fn a_body_that_a_route_cannot_take_is_refused_in_plain_words() {
    let (_world, app) = World::start().await;
    app.call("PUT", "/v1/users/a/hidden", json!({"hidden": false})).await.problem(400, "takes no body");
    app.call("PUT", "/v1/boards/b", json!({"policy": "linear"})).await.problem(422, "an object with a `type`");
    let compressed = app.request("POST", "/v1/events").header("content-encoding", "br").body("…");
    Reply::to(compressed).await.problem(400, "compressed");
}

#[tokio::test]
async fn a_refusal_quotes_only_a_little_of_a_huge_key() {
    let (_world, app) = World::start().await;
    let leagues = json!([{"name": "low", "promote": 1}, {"name": "high"}]);
    app.put_board("weekly", json!({"close_after": 0, "leagues": leagues})).await;
    for path in ["/v1/profiles", "/v1/boards/weekly/placements"] {
        let refusal = app.call("POST", path, format!(r#"[{{"{}": 1}}]"#, "é".repeat(7_500_000))).await;
        refusal.problem(422, "unknown field");
        assert!(refusal.text.len() < 2_500, "{path} answered with {} bytes", refusal.text.len());
    }
}
