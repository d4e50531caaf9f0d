use futures_util::future::join_all;
use serde_json::json;

use crate::support::*;

const STREAM: &str = "/v1/boards/weekly/ranking/stream";

fn as_user(user_id: impl std::fmt::Display) -> String {
    format!("{STREAM}?user_id={user_id}")
}

#[tokio::test]
async fn a_stream_gives_the_ranking_at_once_and_again_when_another_instance_changes_it() {
    let (world, one) = World::start().await;
    let two = world.instance(&[]).await;
    let mut stream = two.stream(&as_user("a")).await;
    assert_eq!(stream.next().await.unwrap(), two.ranking("user_id=a").await);
    one.send([xp("a", 1)]).await;
    assert_eq!(lines(&stream.next().await.unwrap()), "1 a 1");
    one.call("PUT", "/v1/users/a/profile", "{\n\"name\": \"A\\nB\"\n}").await.ok();
    assert_eq!(stream.next().await.unwrap()["entries"][0]["profile"]["name"], "A\nB");
    one.call("DELETE", "/v1/boards/weekly", "").await.ok();
    assert_eq!(stream.next().await, None);
}

#[tokio::test]
async fn changes_are_coalesced_and_loaded_once_for_all_who_watch() {
    let (_world, app) = World::start().await;
    let mut streams = join_all((0..100).map(async |user| app.stream(&as_user(user)).await)).await;
    for _ in 0..40 {
        app.send([xp("a", 1)]).await;
    }
    let mut updates = 0;
    while lines(&streams[0].next().await.unwrap()) != "1 a 40" {
        updates += 1;
    }
    join_all(streams[1..].iter_mut().map(|stream| stream.until(|ranking| lines(ranking) == "1 a 40"))).await;
    assert!(updates < 40, "{updates} updates");
    assert!(app.reads("postgres").await < 100.0);
}

#[tokio::test]
async fn a_stream_follows_a_regroup_and_the_turn_and_ends_with_its_token() {
    let (world, app) = World::start().await;
    let mut stream =
        app.anonymous().stream(&format!("{STREAM}?limit=5&access_token={}", token("42", "2026-12-29T00:00:00Z"))).await;
    app.send([xp(42, 1)]).await;
    app.job("weekly", "regroups", json!({"period": "2026-W52", "total_groups": 100})).await;
    assert_eq!(lines(&stream.until(|ranking| ranking["group"]["id"] == 78).await), "1 42 1");
    world.set_time("2026-12-28T00:00:00Z");
    assert_eq!(lines(&stream.until(|ranking| ranking["period"]["label"] == "2026-W53").await), "");
    world.set_time("2026-12-29T00:00:00Z");
    assert_eq!(stream.next().await, None);
}

#[tokio::test]
async fn a_stream_on_a_large_group_catches_up_with_the_last_change() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"group_size": null})).await;
    app.send((0..1_100).map(|user| xp(user, 1))).await;
    let mut stream = app.stream(&format!("{}&limit=1", as_user(7))).await;
    app.send([xp(7, 1)]).await;
    assert_eq!(stream.until(|ranking| lines(ranking) == "1 7 2").await["me"]["rank"], 1);
}

#[tokio::test]
async fn streams_are_capped_and_take_no_key_in_the_url() {
    let world = World::new().await;
    let app = world.instance(&["--max-streams", "11"]).await;
    app.anonymous().get(&format!("{}&access_token={SERVER_KEY}", as_user("a"))).await.problem(401, "not a JWT");
    let player = app.with(&token("a", "2027-01-01T00:00:00Z"));
    let own = join_all((0..10).map(|_| player.stream(STREAM))).await;
    player.get(STREAM).await.problem(429, "10 streams");
    let mut last = app.stream(&as_user("b")).await;
    app.get(&as_user("c")).await.problem(503, "streams");

    drop(own);
    eventually("closed streams are freed", async || app.metric("streams").await == 1.0).await;
    player.stream(STREAM).await;
    app.server.stop().await;
    assert!(last.next().await.is_some() && last.next().await.is_none(), "a stop ends the streams");
}

#[tokio::test]
async fn updates_pass_through_nginx_at_once() {
    let (_world, app) = World::start().await;
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let temp_paths =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {kind};")).concat();
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{ access_log off; {temp_paths} server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {}; }} }} }}",
        app.base
    );
    std::fs::write(folder.path().join("nginx.conf"), config).unwrap();
    let _nginx = Helper::start("nginx", &["-p", ".", "-c", "nginx.conf", "-e", "stderr"], folder.path())
        .listening_on(port)
        .await;

    assert_eq!(app.stream(&as_user("a")).await.response.headers()["x-accel-buffering"], "no");
    let mut stream = Api::new(&format!("http://127.0.0.1:{port}")).stream(&as_user("a")).await;
    assert_eq!(lines(&stream.next().await.unwrap()), "");
    app.send([xp("a", 1)]).await;
    assert_eq!(lines(&stream.next().await.unwrap()), "1 a 1");
}

#[tokio::test]
async fn a_client_that_does_not_read_holds_up_nobody_and_catches_up_later() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"group_size": null})).await;
    // Two updates of 150 kB fill a socket's buffers, and ten are over long before a stalled stream is ended.
    app.send((0..900).map(|user| xp(format!("{user:0128}"), 0))).await;
    let path = format!("{}&limit=1000", as_user("a"));
    let (mut stalled, mut reading) = (app.stream(&path).await, app.stream(&path).await);
    for points in 1..=10 {
        app.send([xp("a", 1)]).await;
        reading.until(|ranking| ranking["me"]["points"] == points).await;
    }
    assert_eq!(stalled.until(|ranking| ranking["me"]["points"] == 10).await["me"]["rank"], 1);
}
