use std::{path::Path, process::Command};

use rustix::process::Signal;
use serde_json::Value;

use crate::support::*;

fn private(data_dir: &Path, arguments: &[&str]) -> Command {
    let mut command = weekboard();
    command.env("WEEKBOARD_DATA_DIR", data_dir).args(arguments);
    command
}

async fn until_postgres_has_stopped(data_dir: &Path) {
    eventually("PostgreSQL stops", async || !data_dir.join("postgres/cluster/postmaster.pid").exists()).await;
}

#[tokio::test]
async fn without_a_database_url_it_runs_its_own_and_comes_back_after_kill_9() {
    let folder = open_folder();
    // Too long for a socket's path, and awkward in a shell.
    let data_dir = folder.path().join(format!("it's {}", "long ".repeat(20)).trim());
    let first = Served::start(&mut private(&data_dir, &["serve"]));
    let pasted: Vec<&str> = first.greeting.lines().filter(|line| line.trim().starts_with("curl")).collect();
    let answers = run(Command::new("sh").args(["-ec", &pasted.join("\n")]).env("no_proxy", "*"), b"").ok();
    assert!(answers.contains(r#""accepted":1"#) && answers.contains(r#""user_id":"42","points":15"#), "{answers}");
    let settings = run(&mut private(&data_dir, &["psql", "-XAt"]), b"SHOW fsync; SHOW listen_addresses;").ok();
    assert_eq!(settings, "on\n\n");
    let token = run(&mut private(&data_dir, &["token", "42"]), b"").ok();

    first.signal(Signal::KILL);
    until_postgres_has_stopped(&data_dir).await;
    let mut second = Served::start(&mut private(&data_dir, &["serve"]));
    assert_eq!(lines(&second.api.with(token.trim()).ranking("").await), "1 42 15");
    second.signal(Signal::INT);
    eventually("it exits cleanly", async || second.exit().is_some_and(|status| status.success())).await;
    until_postgres_has_stopped(&data_dir).await;
}

#[tokio::test]
async fn the_demo_keeps_to_its_own_database_and_links_into_the_console() {
    let (world, folder) = (World::new().await, open_folder());
    let demo = Served::start_until(private(folder.path(), &["demo"]).env("DATABASE_URL", &world.url), "console:");
    let link = demo.greeting.split_whitespace().last().unwrap().strip_prefix(&demo.api.base).unwrap();
    let signed_in = demo.api.anonymous().get(link).await;
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();
    let overview = Reply::to(demo.api.anonymous().request("GET", "/console").header("cookie", cookie)).await;
    assert!(overview.text.contains("all-time"), "{overview:?}");

    let everyone = async || demo.api.anonymous().get("/v1/boards/all-time/groups/0?limit=1000").await.ok();
    let before = everyone().await;
    assert_eq!(before["group"]["players"], 600);
    eventually("someone scores", async || everyone().await != before).await;
    assert_eq!(world.sql("SELECT to_regnamespace('weekboard')").await, "null");
    drop(demo);
    until_postgres_has_stopped(&folder.path().join("demo")).await;
}

#[tokio::test]
async fn json_logs_have_request_ids_and_no_secret() {
    let world = World::new().await;
    let mut serve = world.command(&["serve", "--log-format", "json", "--log", "trace", "--jwt-secret", JWT_SECRET]);
    let served = Served::start(serve.env("REDIS_URL", format!("redis://:redis-password@127.0.0.1:{}", free_port())));
    let token = token("42", "2100-01-01T00:00:00Z");
    served.api.anonymous().stream(&format!("/v1/boards/weekly/ranking/stream?access_token={token}")).await;
    served.api.with("mistyped-key").get("/v1/boards").await.problem(401, "neither");
    let reply = Reply::to(served.api.request("GET", "/v1/boards").header("x-request-id", "trace-me")).await;
    assert_eq!(reply.header("x-request-id"), "trace-me");

    let log = served.log();
    let mut entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    assert!(entries.any(|entry| entry["request_id"] == "trace-me" && entry["status"] == 200));
    for secret in [ADMIN_KEY, JWT_SECRET, &token, "mistyped-key", "redis-password"] {
        assert!(!log.contains(secret) && !served.greeting.contains(secret), "{secret} was printed");
    }
}

#[tokio::test]
async fn a_wrong_setting_is_named() {
    let (world, taken) = (World::new().await, std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let nobody_home = format!("postgres://app:db-password@127.0.0.1:{}/app", free_port());
    for (flags, cause) in [
        (["--admin-key", ""], "needs WEEKBOARD_ADMIN_KEY"),
        (["--database-url", "mysql://127.0.0.1"], "DATABASE_URL must look like"),
        (["--database-url", &nobody_home], "cannot connect to PostgreSQL at 127.0.0.1"),
        (["--listen", &taken.local_addr().unwrap().to_string()], "choose another address"),
        (["--redis-url", "127.0.0.1:6379"], "REDIS_URL"),
        (["--jwks-url", "https://127.0.0.1/keys"], "needs WEEKBOARD_JWT_ISSUER"),
        (["--cors-origins", "example.com"], "is not an origin"),
        (["--kafka-topic", "events"], "Kafka needs both"),
    ] {
        let refusal = run(world.command(&["serve"]).env("WEEKBOARD_LISTEN", "127.0.0.1:0").args(flags), b"");
        refusal.fails_with(cause);
        assert!(!refusal.stderr.contains("db-password"));
    }
}

#[cfg(not(feature = "kafka"))]
#[tokio::test]
async fn a_build_without_kafka_says_so() {
    let flags = ["serve", "--listen", "127.0.0.1:0", "--kafka-brokers", "127.0.0.1:9", "--kafka-topic", "events"];
    World::new().await.cli(&flags).await.fails_with("built without it");
}

#[tokio::test]
async fn an_empty_variable_is_unset() {
    let world = World::new().await;
    let empty = ["WEEKBOARD_LOG", "WEEKBOARD_LOG_FORMAT", "WEEKBOARD_CACHE_MIB", "REDIS_URL"].map(|name| (name, ""));
    let served = Served::start_until(world.command(&["serve"]).envs(empty), "http://");
    assert_eq!(served.api.get("/healthz").await.status, 200);
}
