//! What clients, proxies and the outside world expect of the service.

use std::io::{Read, Write};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::*;

const STANDINGS: &str = "/v1/boards/weekly/standings?period=2026-W52";

fn gzip(text: impl ToString) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.to_string().as_bytes()).unwrap();
    encoder.finish().unwrap()
}

async fn gunzip(response: reqwest::Response) -> String {
    assert_eq!(response.headers()["content-encoding"], "gzip");
    let mut text = String::new();
    GzDecoder::new(&response.bytes().await.unwrap()[..]).read_to_string(&mut text).unwrap();
    text
}

#[tokio::test]
async fn zone_rules_are_current_and_their_release_is_documented() {
    let (world, app) = World::start().await;
    app.put_board("west", json!({"timezone": "America/Vancouver"})).await;
    let ranking = app.get("/v1/boards/west/ranking?user_id=a&period=2026-W52").await.ok();
    assert_eq!(ranking["period"]["starts_at"], "2026-12-21T07:00:00Z");

    let version = world.cli(&["--version"]).await.ok();
    let release = version.split_once("time zone rules ").unwrap().1.trim().trim_end_matches(')');
    assert!(include_str!("../../../docs/boards.md").contains(&format!("release {release} ")), "{version}");
}

#[tokio::test]
async fn the_audience_can_be_checked_by_another_claim() {
    let world = World::new().await;
    for claim in ["azp", "client_id"] {
        let flags = ["--jwt-audience", "game", "--jwt-audience-claim", claim];
        let app = world.instance(&flags).await;
        let read = async |token: &str| app.with(token).get("/v1/boards/weekly/ranking").await;
        let token = |claims| sign(with(json!({"sub": "a", "exp": 4e9}), claims), JWT_SECRET);
        read(&token(json!({claim: "game"}))).await.ok();
        read(&token(json!({claim: "game", "aud": "account"}))).await.ok();
        read(&token(json!({claim: "other", "aud": "game"}))).await.problem(401, claim);
        read(&token(json!({"aud": "game"}))).await.problem(401, claim);
        let make = ["token", "a", "--jwt-secret", JWT_SECRET, "--expires-in", "4000000000"];
        read(world.cli(&[&make[..], &flags].concat()).await.ok().trim()).await.ok();
    }
    assert!(world.try_instance(&["--jwt-audience-claim", "azp"]).await.is_err());
}

#[tokio::test]
async fn a_gzip_body_is_read_within_the_limit() {
    let (_world, app) = World::start().await;
    let post =
        async |body| Reply::to(app.request("POST", "/v1/events").header("content-encoding", "gzip").body(body)).await;
    assert_eq!(post(gzip(xp("a", 1))).await.ok()["accepted"], 1);
    assert_eq!(post([gzip("["), gzip(xp("a", 2)), gzip("]")].concat()).await.ok()["accepted"], 1);
    let whole = gzip(xp("a", 4));
    post(whole[..whole.len() - 4].to_vec()).await.problem(400, "not valid gzip");
    post(b"this is no gzip".to_vec()).await.problem(400, "not valid gzip");
    let mebibyte = gzip(" ".repeat(1 << 20));
    for start in [Vec::new(), mebibyte.repeat(8)] {
        post([start, gzip("").repeat(800_000)].concat()).await.problem(400, "too many parts for what it holds");
    }
    post([mebibyte.repeat(16), whole.clone()].concat()).await.problem(413, "at most");
    assert_eq!(post([mebibyte.repeat(15), whole].concat()).await.ok()["accepted"], 1);
}

#[tokio::test]
async fn accept_is_read_with_its_weights() {
    let (_world, app) = World::start().await;
    for (accept, format) in [
        ("text/csv;q=0", "ndjson"),
        ("text/csv; q=0.5, application/x-ndjson", "ndjson"),
        ("*/*", "ndjson"),
        ("text/csv, */*", "csv"),
        ("*/*, application/x-ndjson;q=0.1, Text/CSV; charset=utf-8; Q=0.2", "csv"),
    ] {
        let reply = Reply::to(app.request("GET", STANDINGS).header("accept", accept)).await;
        assert!(reply.header("content-type").contains(format), "{accept}: {reply:?}");
    }
}

#[tokio::test]
async fn exports_and_large_pages_are_compressed_for_those_who_ask() {
    let (_world, app) = World::start().await;
    app.put_board("all", json!({"group_size": null})).await;
    app.send((0..1_000).map(|user| xp(user, 1))).await;
    app.settle().await;
    let ask = |path, encodings| app.request("GET", path).header("accept-encoding", encodings);
    let page = "/v1/boards/all/groups/0?limit=1000";
    for path in [page, STANDINGS] {
        let plain = Reply::to(ask(path, "gzip;q=0, *")).await;
        assert!(plain.header("vary").contains("accept-encoding"));
        assert_eq!(gunzip(ask(path, "br, gzip").send().await.unwrap()).await, plain.text);
    }
    let tag = ask(page, "gzip").send().await.unwrap().headers()["etag"].clone();
    assert_eq!(Reply::to(ask(page, "gzip").header("if-none-match", tag)).await.status, 304);
    for path in ["/v1/boards/all/groups/0?limit=30", "/v1/boards/all/ranking/stream?user_id=1&limit=1000"] {
        let response = ask(path, "gzip").send().await.unwrap();
        assert!(response.status() == 200 && !response.headers().contains_key("content-encoding"), "{response:?}");
    }
}

#[tokio::test]
async fn an_export_that_fails_midway_is_logged_and_shows_even_behind_default_nginx() {
    let (world, folder, port) = (World::new().await, open_folder(), free_port());
    let served = Served::start(&mut world.command(&["serve"]));
    let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|name| format!("{name}_temp_path {name};"));
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{ access_log off; {} server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {}; }} }} }}",
        folders.concat(),
        served.api.base
    );
    std::fs::write(folder.path().join("nginx.conf"), config).unwrap();
    let flags = ["-p", folder.path().to_str().unwrap(), "-c", "nginx.conf", "-e", "stderr"];
    let _nginx = Helper::start("nginx", &flags, folder.path()).listening_on(port).await;
    let proxied = Api::new(&format!("http://127.0.0.1:{port}"));
    // The last of these rows divides by zero, after the others have been sent.
    world
        .sql(
            "DROP VIEW weekboard.standings CASCADE;
             CREATE VIEW weekboard.standings AS
             SELECT 'weekly' AS board, '2026-W52' AS period, *, 1 / (20000 - rank)::float8 AS points
             FROM (SELECT n / 30 AS group_id, n::bigint AS rank, n::text AS user_id
                   FROM generate_series(1, 20000) n ORDER BY 1, 2, 3 OFFSET 0) sorted",
        )
        .await;

    let sound = format!("{STANDINGS}&max_rank=5000");
    let whole = proxied.get(&sound).await.text;
    assert_eq!(whole.lines().count(), 5_000);
    assert_eq!(
        gunzip(proxied.request("GET", &sound).header("accept-encoding", "gzip").send().await.unwrap()).await,
        whole
    );

    assert!(proxied.get(STANDINGS).await.status >= 500);
    assert!(served.log().contains("division by zero"), "{}", served.log());
    let direct = async { served.api.request("GET", STANDINGS).send().await?.bytes().await };
    assert!(direct.await.is_err());
    assert!(served.log().contains("an export failed midway"), "{}", served.log());
}

#[tokio::test]
async fn an_idle_connection_is_closed_after_the_time_that_is_set() {
    let world = World::new().await;
    let (patient, hasty) =
        (world.instance(&["--idle-timeout", "650"]).await, world.instance(&["--idle-timeout", "1"]).await);
    let ask = async |connection: &mut TcpStream| {
        connection.write_all(b"HEAD /healthz HTTP/1.1\r\nhost: test\r\n\r\n").await.unwrap();
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            head.push(connection.read_u8().await.unwrap());
        }
    };
    let mut kept = TcpStream::connect(patient.server.address()).await.unwrap();
    ask(&mut kept).await;
    let mut closed = TcpStream::connect(hasty.server.address()).await.unwrap();
    ask(&mut closed).await;
    eventually("the idle connection is closed", async || matches!(closed.try_read(&mut [0]), Ok(0))).await;
    ask(&mut kept).await;
}
