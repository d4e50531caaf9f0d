//! No request within the limits holds up other users' writes, or takes unbounded memory.

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, net::TcpSocket};
use weekboard::Clock;

use crate::support::*;

async fn add_boards(app: &Api, count: usize, settings: Value) {
    for number in 0..count {
        app.put_board(&format!("board-{number}"), settings.clone()).await;
    }
}

#[tokio::test]
async fn an_erasure_holds_up_its_own_user_alone_and_makes_no_writer_reload() {
    let (world, app) = World::start().await;
    let old = xp_at("a", 1, NOW);
    app.send([old.clone()]).await;
    let version = world.sql("SELECT rules_version FROM weekboard.installation").await;
    let held = world.hold_scores("2026-W52").await;
    let meanwhile = async {
        world.until_stalled().await;
        let others = async {
            assert_eq!(app.send([xp("b", 1)]).await["accepted"], 1);
            drop(held);
        };
        assert_eq!(tokio::join!(app.send([old, xp_at("a", 2, NOW)]), others).0["ignored"], 2);
    };
    assert_eq!(tokio::join!(app.call("DELETE", "/v1/users/a", ""), meanwhile).0.status, 204);
    assert_eq!(app.top("weekly", "current").await, "1 b 1");
    assert_eq!(world.sql("SELECT rules_version FROM weekboard.installation").await, version);
}

#[tokio::test]
async fn an_erased_event_that_was_dated_ahead_stays_out_and_lets_new_ones_in() {
    let (world, app) = World::start().await;
    let ahead = xp_at("a", 1, "2026-12-25T12:04:00Z");
    app.send([ahead.clone()]).await;
    app.call("DELETE", "/v1/users/a", "").await.ok();
    world.set_time("2026-12-25T12:00:01Z");
    let receipt = app.send([ahead, xp("a", 5)]).await;
    assert_eq!((&receipt["accepted"], &receipt["ignored"]), (&json!(1), &json!(1)));
    assert_eq!(app.top("weekly", "current").await, "1 a 5");
}

#[tokio::test]
async fn requests_that_are_large_or_wait_for_a_row_leave_the_writers_to_others() {
    let (world, app) = World::start().await;
    add_boards(&app, 99, json!({})).await;
    app.post_events(Value::from_iter((0..10_000).map(|user| xp(user, 1)))).await.problem(422, "at most 500000 times");

    app.send([xp("a", 1)]).await;
    let held = world.hold_scores("2026-W52").await;
    let large = app.send((0..150).map(|user| xp(user, 1)).chain([xp("a", 1)]));
    let small = join_all((0..4).map(|_| app.send([xp("a", 1)])));
    let bystander = async {
        eventually("all wait", async || app.metric("queued_events").await == 155.0).await;
        assert_eq!(app.send([xp("bystander", 1)]).await["accepted"], 1);
        drop(held);
    };
    assert_eq!(tokio::join!(large, small, bystander).0["accepted"], 151);
    assert_eq!(app.ranking("user_id=a").await["me"]["points"], 6);
}

#[tokio::test]
async fn a_user_may_have_any_number_of_kinds() {
    let (world, app) = World::start().await;
    for _ in 0..3 {
        let kinds = (0..10_000).map(|_| event("a", &format!("{:x}", fastrand::u128(..)), 1));
        assert_eq!(app.send(kinds).await["accepted"], 10_000);
    }
    assert_eq!(app.send([xp("a", 1)]).await["accepted"], 1);
    assert_eq!(app.top("weekly", "current").await, "1 a 30001");
    world.verify().await;
}

#[tokio::test]
async fn streams_that_are_not_read_end_with_their_token_or_when_they_stall() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"group_size": null})).await;
    app.send((0..1_000).map(|user| xp(user, 1))).await;
    let profile = json!({"bio": "x".repeat(1_000)});
    world
        .sql(&format!("INSERT INTO weekboard.users SELECT n, false, '{profile}' FROM generate_series(0, 999) n"))
        .await;
    let open = async |credential: &str| {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(4_096).unwrap();
        let mut socket = socket.connect(app.base.trim_start_matches("http://").parse().unwrap()).await.unwrap();
        let path = "/v1/boards/weekly/ranking/stream?limit=1000&user_id=1";
        let head = format!("GET {path} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {credential}\r\n\r\n");
        socket.write_all(head.as_bytes()).await.unwrap();
        socket
    };
    let expiring = token("1", "2026-12-25T12:01:00Z");
    let _players = join_all((0..10).map(|_| open(&expiring))).await;
    let _servers = join_all((0..100).map(|_| open(SERVER_KEY))).await;
    eventually("all are open", async || app.metric("streams").await >= 110.0).await;

    let large = "/v1/boards/weekly/ranking?user_id=1&limit=1000";
    eventually("the budget for large answers is spent", async || app.get(large).await.status == 503).await;
    assert_eq!(
        app.stream("/v1/boards/weekly/ranking/stream?user_id=1&limit=3").await.next().await.unwrap()["me"]["rank"],
        1
    );
    world.set_time("2026-12-25T12:02:00Z");
    eventually("the players' have ended", async || app.metric("streams").await <= 100.0).await;
    eventually("the others have ended", async || app.metric("streams").await == 0.0).await;
    assert_eq!(app.get(large).await.status, 200);
}

#[tokio::test]
async fn the_current_period_answers_on_an_instance_whose_clock_is_behind() {
    let (world, ahead) = World::start().await;
    ahead.put_board("weekly", json!({"keep_periods": 1})).await;
    ahead.send([xp("a", 1)]).await;
    let behind = world.instance_on(Clock::from_fn(|| time("2026-12-27T23:59:58Z")), &[]).await.unwrap();
    world.set_time("2026-12-28T00:00:02Z");
    ahead.settle().await;
    behind.settle().await;
    assert_eq!(behind.top("weekly", "current").await, "1 a 1");

    world.set_time("2026-12-28T00:01:00Z");
    ahead.settle().await;
    ahead.get("/v1/boards/weekly/groups/0?period=previous").await.problem(410, "keep_periods");
}

#[tokio::test]
async fn unchanged_groups_stay_in_memory_on_large_boards_and_when_a_period_is_dropped() {
    let (world, app) = World::start().await;
    add_boards(&app, 10, json!({"expected_players": 8_000_000})).await;
    app.put_board("hourly", json!({"window": "hour", "keep_periods": 2})).await;
    app.send([xp("a", 1)]).await;
    app.settle().await;
    let read_all = async || {
        for number in 0..10 {
            app.get(&format!("/v1/boards/board-{number}/ranking?user_id=a")).await.ok();
        }
    };
    read_all().await;
    world.set_time("2026-12-25T15:30:00Z");
    app.settle().await;
    app.get("/v1/boards/hourly/groups/0?period=2026-12-25T12Z").await.problem(410, "keep_periods");
    read_all().await;
    assert_eq!(app.reads("memory").await, 10.0);
}
