use std::{
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::Path,
    process::{Child, Command, Stdio},
};

use rustix::process::Signal;
use serde_json::Value;

use crate::support::*;

fn private(data_dir: &Path, arguments: &[&str]) -> Command {
    let mut command = weekboard();
    command.env("WEEKBOARD_DATA_DIR", data_dir).args(arguments);
    command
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

/// A PostgreSQL on loopback that takes only TLS. `ca.crt` signed it for `localhost`, and `other.crt` did not.
/// It stops when its standard input closes.
async fn postgres_with_tls(folder: &Path, port: u16) -> Child {
    const SCRIPT: &str = r#"
        new() { name=$1; shift; openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name -keyout $name.key "$@"; }
        new ca -x509 -out ca.crt
        new other -x509 -out other.crt
        echo subjectAltName=DNS:localhost > names
        new localhost | openssl x509 -req -CA ca.crt -CAkey ca.key -extfile names -out localhost.crt
        chmod 600 localhost.key
        "$0" --no-sync -E UTF8 --locale C -U app data
        echo hostssl all all 127.0.0.1/32 trust > data/pg_hba.conf
        "$1" -D data -h 127.0.0.1 -p "$2" -k '' -F -l -c ssl_cert_file=../localhost.crt -c ssl_key_file=../localhost.key &
        read -r _ || kill -INT $!
        wait"#;
    let owner = std::fs::metadata(Postgres::shared().socket()).unwrap();
    std::os::unix::fs::chown(folder, Some(owner.uid()), None).unwrap();
    let programs = ["initdb", "postgres"].map(|name| Postgres::shared().program(name).get_program().to_owned());
    let mut shell = Command::new("sh");
    shell.args(["-ec", SCRIPT]).args(programs).arg(port.to_string()).current_dir(folder).uid(owner.uid());
    let server = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let state = || std::fs::read_to_string(folder.join("data/postmaster.pid")).unwrap_or_default();
    eventually("PostgreSQL is ready", async || state().contains("ready")).await;
    server
}

#[tokio::test]
async fn tls_settings_hold_or_are_refused() {
    let (folder, port) = (open_folder(), free_port());
    let mut server = postgres_with_tls(folder.path(), port).await;
    let migrate = |host: &str, query: &str, variables: &[(&str, &str)]| {
        let url = format!("postgres://app@{host}:{port}/postgres?{query}");
        let mut command = weekboard();
        command.arg("migrate").current_dir(&folder).env("HOME", folder.path()).env_remove("SSL_CERT_DIR");
        run(command.env("DATABASE_URL", url).env("SSL_CERT_FILE", "other.crt").envs(variables.iter().copied()), b"")
    };
    let system_trusts_it = [("SSL_CERT_FILE", "ca.crt")];
    for mode in ["require", "verify-ca", "verify-full"] {
        let signed = migrate("localhost", &format!("sslmode={mode}&sslrootcert=ca.crt"), &[]);
        assert!(signed.stderr.contains("are trusted for PostgreSQL too"), "{signed:?}");
        signed.ok();
        migrate("localhost", &format!("sslmode={mode}&sslrootcert=other.crt"), &[]).fails_with("UnknownIssuer");
        migrate("localhost", "", &[("PGSSLMODE", mode), ("PGSSLROOTCERT", "other.crt")]).fails_with("UnknownIssuer");
    }
    migrate("127.0.0.1", "sslmode=verify-ca&sslrootcert=ca.crt", &system_trusts_it).ok();
    migrate("127.0.0.1", "sslmode=verify-ca&sslrootcert=other.crt", &system_trusts_it).fails_with("not valid for name");

    migrate("localhost", "sslrootcert=system", &system_trusts_it).ok();
    migrate("localhost", "", &[system_trusts_it[0], ("PGSSLROOTCERT", "system")]).ok();
    migrate("localhost", "sslrootcert=system", &[]).fails_with("UnknownIssuer");
    migrate("localhost", "sslrootcert=system&sslmode=require", &[]).fails_with("needs sslmode=verify-full");

    for query in ["channel_binding=require", "sslcrl=ca.crl", "require_auth=scram-sha-256", "gssencmode=require"] {
        migrate("localhost", query, &[]).fails_with(query.split('=').next().unwrap());
    }
    migrate("localhost", "", &[("PGCHANNELBINDING", "require")]).fails_with("cannot enforce");
    migrate("localhost", "", &[("PGSSLMODE", "verify_full")]).fails_with("PGSSLMODE");
    let query = "sslmode=require&channel_binding=prefer&sslpassword=hush-hush";
    let logged = migrate("localhost", query, &[("WEEKBOARD_LOG", "trace")]);
    assert!(logged.stderr.contains("sslpassword") && !logged.stderr.contains("hush-hush"));
    logged.ok();

    std::fs::create_dir(folder.path().join(".postgresql")).unwrap();
    std::fs::copy(folder.path().join("other.crt"), folder.path().join(".postgresql/root.crt")).unwrap();
    migrate("localhost", "sslmode=require", &[]).fails_with("UnknownIssuer");
    server.wait().unwrap();
}
