//! The forms of a database's URL, certificates that cannot be used, and a role's time limits.

use std::process::Command;

use futures_util::future::{join, join_all};
use sqlx::AssertSqlSafe;

use crate::support::*;

fn migrate(url: &str) -> Output {
    run(weekboard().args(["migrate", "--database-url", url]), b"")
}

#[tokio::test]
async fn urls_are_read_as_libpq_reads_them() {
    let node = Node::start().await;
    node.sql("CREATE ROLE app LOGIN PASSWORD 'a+b#c'; GRANT CREATE ON DATABASE postgres TO app").await;
    // Unoptimized, SCRAM can outlast the time limit for connecting on a busy machine.
    std::fs::write(node.data().join("pg_hba.conf"), "local all app password\nlocal all all trust").unwrap();
    node.sql("SELECT pg_reload_conf()").await;
    let folder = node.socket().replace("/.s.PGSQL.5432", "");
    let wrong = format!("postgres://app:wrong@/postgres?host={folder}");
    eventually("passwords are asked for", async || migrate(&wrong).stderr.contains("authentication failed")).await;
    migrate(&wrong).fails_with(&format!("cannot connect to PostgreSQL at {folder}:5432"));

    for url in [
        format!("postgres://app:a+b#c@/postgres?host={folder}"),
        format!("postgresql://app:a%2Bb%23c@:5432/postgres?host={folder}"),
        format!("postgres://app@{}/postgres?password=a+b#c", folder.replace('/', "%2F")),
        format!("postgres://nobody:wrong@/none?host={folder}&user=app&dbname=postgres&password=a+b%23c"),
    ] {
        migrate(&url).ok();
        assert_eq!(run(Postgres::shared().program("psql").args([&url, "-XAtc", "SELECT user"]), b"").ok(), "app\n");
        let asked = ["--database-url", &url, "psql", "-XAt", "-c", "SELECT user", "-c", r"\! ps -ww -o args= -p $PPID"];
        let shown = run(weekboard().args(asked), b"").ok();
        assert!(shown.starts_with("app\n") && shown.contains("--dbname") && !shown.contains("b%23c"), "{shown}");
        assert!(!shown.contains("b#c"), "{shown}");
    }
    // libpq refuses this one, as web libraries write it.
    migrate(&format!("postgres://app:a+b%23c@/postgres?host={folder}&options=-c+work_mem%3D8MB")).ok();
}

#[test]
fn a_url_that_cannot_be_followed_is_refused_with_what_to_write() {
    for address in [
        "127.0.0.1:1,127.0.0.1:2/app",
        "127.0.0.1,localhost/app",
        "[::1]:1,[::1]:2/app",
        "/app?host=127.0.0.1,localhost",
        "127.0.0.1/app?port=1,2",
    ] {
        migrate(&format!("postgres://u:p@{address}")).fails_with("names several hosts, and Weekboard connects to one");
    }
    let listed =
        run(weekboard().args(["migrate", "--database-url", "postgres:///app"]).env("PGHOST", "127.0.0.1,::1"), b"");
    listed.fails_with("PGHOST names several hosts");

    let slash = migrate("postgres://u:hush/hush@127.0.0.1/app");
    slash.fails_with("in a password, write / as %2F");
    assert!(!slash.stderr.contains("hush"), "{slash:?}");
}

#[tokio::test]
async fn a_certificate_that_cannot_be_used_says_what_to_change() {
    // From OpenSSL 3.2 on, version 1 must be asked for.
    const SCRIPT: &str = "
        openssl ecparam -genkey -name prime256v1 -out key && chmod 644 key
        new='openssl req -new -key key -subj /CN=db'
        $new -x509v1 -config /dev/null -out version-1 || $new | openssl x509 -req -signkey key -out version-1
        $new -x509 -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:TRUE -out authority
        $new -x509 -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -out as-advised";
    let (world, folder) = (World::new().await, open_folder());
    run(Command::new("sh").args(["-ec", SCRIPT]).current_dir(&folder), b"").ok();
    let migrate = async |certificate: &str, mode: &str| {
        let [key, certificate] = ["key", certificate].map(|name| folder.path().join(name).display().to_string());
        let tls =
            format!("client_tls_sslmode = allow\nclient_tls_key_file = {key}\nclient_tls_cert_file = {certificate}");
        let server = PgBouncer::start(&world, &tls).await;
        let url = format!("{}?sslmode={mode}&sslrootcert={certificate}", server.url);
        world.cli(&["migrate", "--database-url", &url]).await
    };
    for mode in ["prefer", "verify-full"] {
        migrate("version-1", mode).await.fails_with("is of X.509 version 1; give the server one of version 3");
    }
    migrate("version-1", "disable").await.ok();
    migrate("authority", "verify-full").await.fails_with("give the server one with basicConstraints=CA:FALSE");
    migrate("as-advised", "verify-full").await.ok();
}

/// Makes a command wait for what `hold` locks until it is past every time limit that the server lets a role have.
async fn outlasts_the_limits(hold: &str, command: &[&str], is_pooled: bool) {
    let world = World::new().await;
    world.cli_reading(&["import", "-", "--period", "2025-W10"], "user_id,amount\nowl,50\n").await.ok();
    if command == ["migrate"] {
        world.sql("DROP INDEX weekboard.hidden_users").await;
    }
    // These two start before the role has limits.
    let (mut holder, mut watcher) = (world.connect().await, world.connect().await);
    let limits = "SELECT format('ALTER ROLE CURRENT_USER SET %s = 3000', name) FROM pg_settings \
                  WHERE name IN ('statement_timeout', 'transaction_timeout')";
    world.sql(&world.sql(limits).await.replace(',', ";")).await;
    let pooler = PgBouncer::start(&world, TRANSACTION_MODE).await;
    sqlx::raw_sql(AssertSqlSafe(format!("BEGIN; {hold}"))).execute(&mut holder).await.unwrap();

    let release = async {
        let waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() \
                       AND wait_event_type = 'Lock' AND now() - query_start > '4s'";
        let has_outlasted = async || !sqlx::raw_sql(waiting).fetch_all(&mut watcher).await.unwrap().is_empty();
        eventually(&format!("{command:?} has outlasted the limits"), has_outlasted).await;
        drop(holder);
    };
    let url = if is_pooled { &pooler.url } else { &world.url };
    join(world.cli(&[command, &["--database-url", url]].concat()), release).await.0.ok();
}

#[tokio::test]
async fn the_time_limits_of_a_role_cut_no_long_work_short() {
    let rebuild =
        ["rebuild", "--to", "2025-W10", "--policy", r#"{"type": "linear", "terms": [{"kind": "xp", "weight": 2}]}"#];
    let (ledger, rows) = ("LOCK weekboard.events", "SELECT FROM weekboard.scores FOR UPDATE");
    join_all([
        outlasts_the_limits(ledger, &["verify"], false),
        outlasts_the_limits(ledger, &["verify"], true),
        outlasts_the_limits(rows, &rebuild, false),
        outlasts_the_limits(rows, &rebuild, true),
        // A concurrent build is in no transaction, and waits for older snapshots.
        outlasts_the_limits("SELECT 1", &["migrate"], false),
    ])
    .await;
}
