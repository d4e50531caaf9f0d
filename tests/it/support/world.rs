//! One test's database, clock and instances.

use std::{
    ops::Deref,
    process::Command,
    sync::{Arc, Mutex},
};

use chrono::{DateTime, Utc};
use serde_json::Value;
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};
use weekboard::{Clock, Server};

use super::{ADMIN_KEY, Api, JWT_SECRET, NOW, Output, Postgres, Proxy, RedisServer, SERVER_KEY, run, time, weekboard};

pub struct World {
    /// Both the database and the role that owns it.
    pub name: String,
    pub url: String,
    now: Arc<Mutex<DateTime<Utc>>>,
    redis: Option<RedisServer>,
    /// This test's turn on a database that all share.
    given: Option<Turn>,
}

type Turn = tokio::sync::MutexGuard<'static, ()>;

fn create_database(name: &str) -> String {
    Postgres::shared().administer(&format!(
        "CREATE ROLE {name} LOGIN;
         CREATE DATABASE {name} OWNER {name} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'sv-SE';
         ALTER DATABASE {name} SET timezone = 'America/Chicago';
         ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read';"
    ));
    Postgres::shared().url(name, name)
}

/// Empties it, and distributes the ledger if it has Citus.
async fn take_given_database(url: &str) -> Turn {
    static TURNS: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let (turn, mut conn) = (TURNS.lock().await, PgConnection::connect(url).await.unwrap());
    let empty = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() \
                   AND usename = current_user AND backend_type = 'client backend' AND pid <> pg_backend_pid()";
    sqlx::raw_sql(empty).execute(&mut conn).await.unwrap();
    sqlx::raw_sql("DROP SCHEMA IF EXISTS weekboard CASCADE").execute(&mut conn).await.unwrap();
    let citus = sqlx::raw_sql("SELECT FROM pg_extension WHERE extname = 'citus'").fetch_all(&mut conn).await.unwrap();
    if !citus.is_empty() {
        run(weekboard().args(["migrate", "--distribute", "--database-url", url]), b"").ok();
    }
    turn
}

impl World {
    /// Every test runs on an unkind database: its owner is no superuser, and its collation, time
    /// zone and isolation level are not the usual ones. `WEEKBOARD_TEST_REDIS` adds a Redis.
    pub async fn new() -> Self {
        let name = format!("test_{:x}", fastrand::u64(..));
        let (url, given) = match std::env::var("WEEKBOARD_TEST_DATABASE_URL") {
            Ok(url) => (url.clone(), Some(take_given_database(&url).await)),
            Err(_) => (create_database(&name), None),
        };
        let redis = match std::env::var_os("WEEKBOARD_TEST_REDIS") {
            Some(_) => Some(RedisServer::start().await),
            None => None,
        };
        Self { url, name, given, now: Arc::new(Mutex::new(time(NOW))), redis }
    }

    /// A world with one instance.
    pub async fn start() -> (Self, Instance) {
        let world = Self::new().await;
        let instance = world.instance(&[]).await;
        (world, instance)
    }

    pub fn set_time(&self, now: &str) {
        *self.now.lock().unwrap() = time(now);
    }

    pub async fn instance(&self, flags: &[&str]) -> Instance {
        self.try_instance(flags).await.unwrap()
    }

    pub async fn try_instance(&self, flags: &[&str]) -> anyhow::Result<Instance> {
        let now = self.now.clone();
        self.instance_on(Clock::from_fn(move || *now.lock().unwrap()), flags).await
    }

    /// An instance with a clock of its own.
    pub async fn instance_on(&self, clock: Clock, flags: &[&str]) -> anyhow::Result<Instance> {
        let redis_url = self.redis.as_ref().map(RedisServer::url).unwrap_or_default();
        let places = ["--database-url", &self.url, "--redis-url", &redis_url, "--listen", "127.0.0.1:0"];
        let secrets = ["--admin-key", ADMIN_KEY, "--server-key", SERVER_KEY, "--jwt-secret", JWT_SECRET];
        let server = Server::start([&places, &secrets, flags].concat(), clock).await?;
        Ok(Instance { api: Api::new(&format!("http://{}", server.address())), server })
    }

    /// An instance whose link to PostgreSQL the test controls.
    pub async fn instance_behind_proxy(&self, flags: &[&str]) -> (Instance, Proxy) {
        let proxy = Proxy::start(Postgres::shared().socket()).await;
        let instance = self.instance(&[&["--database-url", &proxy.url(&self.name, &self.name)], flags].concat()).await;
        (instance, proxy)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = weekboard();
        command.env("DATABASE_URL", &self.url).env("WEEKBOARD_ADMIN_KEY", ADMIN_KEY).args(arguments);
        command
    }

    /// Runs the binary, on the system's clock.
    pub async fn cli(&self, arguments: &[&str]) -> Output {
        self.cli_reading(arguments, "").await
    }

    pub async fn cli_reading(&self, arguments: &[&str], stdin: impl Into<Vec<u8>>) -> Output {
        let (mut command, stdin) = (self.command(arguments), stdin.into());
        tokio::task::spawn_blocking(move || run(&mut command, &stdin)).await.unwrap()
    }

    /// Runs `weekboard boards apply` on a file with this text.
    pub async fn apply(&self, toml: &str, flags: &[&str]) -> Output {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, toml).unwrap();
        self.cli(&[&["boards", "apply", file.path().to_str().unwrap()], flags].concat()).await
    }

    /// Every row of every table but the change log, which is pruned by the database's own clock.
    pub async fn contents(&self) -> String {
        let rows = "WITH own AS MATERIALIZED (SELECT tablename FROM pg_tables WHERE schemaname = 'weekboard') \
                    SELECT tablename, query_to_xml(format('SELECT t::text FROM weekboard.%I t ORDER BY 1', tablename), false, false, '') \
                    FROM own WHERE tablename <> 'changes' ORDER BY 1";
        self.sql(rows).await
    }

    pub async fn verify(&self) {
        assert!(self.cli(&["verify"]).await.ok().contains("no differences"));
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url).await.unwrap()
    }

    /// The rows of a query, with cells joined by spaces and rows by commas.
    pub async fn sql(&self, query: &str) -> String {
        let rows = sqlx::raw_sql(AssertSqlSafe(query)).fetch_all(&mut self.connect().await).await.unwrap();
        let cells = |row: &sqlx::postgres::PgRow| {
            let cell = |column| row.get_unchecked::<Option<&str>, _>(column).unwrap_or("null");
            (0..row.len()).map(cell).collect::<Vec<_>>().join(" ")
        };
        rows.iter().map(cells).collect::<Vec<_>>().join(", ")
    }

    /// Runs a script with `psql`, and returns what it prints.
    pub fn psql(&self, script: &str) -> String {
        let mut psql = Postgres::shared().program("psql");
        psql.args(["-XqAt", "-v", "ON_ERROR_STOP=1", "--dbname", &self.url]);
        run(psql.env("PGCLIENTENCODING", "UTF8").env("PGTZ", "UTC").env("PGDATESTYLE", "ISO"), script.as_bytes()).ok()
    }

    /// The names of the tables that have this text anywhere in a row.
    pub async fn tables_with(&self, text: &str) -> String {
        let search = format!(
            "WITH own AS MATERIALIZED (SELECT tablename FROM pg_tables WHERE schemaname = 'weekboard') \
             SELECT tablename FROM own WHERE tablename <> 'migrations' AND query_to_xml( \
                 format('SELECT 1 AS hit FROM weekboard.%I t WHERE strpos(t::text, %L) > 0', tablename, '{text}'), false, false, '' \
             )::text LIKE '%<hit>%' ORDER BY 1"
        );
        self.sql(&search).await
    }

    /// Holds a period's score rows until the connection is dropped, so that a job on it stalls midway.
    pub async fn hold_scores(&self, label: &str) -> PgConnection {
        let mut conn = self.connect().await;
        let hold = format!("BEGIN; SELECT FROM weekboard.scores WHERE label = '{label}' FOR UPDATE");
        sqlx::raw_sql(AssertSqlSafe(hold)).execute(&mut conn).await.unwrap();
        conn
    }

    /// Holds the intake of events until the connection is dropped: `pg_advisory_lock` alone, or `…_shared` as a batch does.
    pub async fn hold_intake(&self, lock: &str) -> PgConnection {
        let mut conn = self.connect().await;
        sqlx::raw_sql(AssertSqlSafe(format!("SELECT {lock}(1466262370, 0)"))).execute(&mut conn).await.unwrap();
        conn
    }

    pub async fn until_waiting_for_locks(&self, sessions: usize) {
        let waiting =
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
        super::eventually("sessions wait for locks", async || self.sql(waiting).await == sessions.to_string()).await;
    }

    /// A figure from PostgreSQL's statistics. A session reports its counts as it ends, so all others must be ending.
    pub async fn statistic(&self, query: &str) -> u64 {
        let others = "SELECT count(*) FROM pg_stat_activity \
                      WHERE datname = current_database() AND pid <> pg_backend_pid() AND usename = user";
        super::eventually("the sessions have ended", async || self.sql(others).await == "0").await;
        self.sql(query).await.parse().unwrap()
    }

    pub async fn until_stalled(&self) {
        let waiting = "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'";
        super::eventually("a statement waits for the held rows", async || self.sql(waiting).await == "t").await;
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if !std::thread::panicking() && self.given.is_none() {
            Postgres::shared().administer(&format!("DROP DATABASE {0} WITH (FORCE); DROP ROLE {0};", self.name));
        }
    }
}

pub struct Instance {
    pub server: Server,
    api: Api,
}

impl Instance {
    pub async fn settle(&self) {
        self.server.settle().await.unwrap();
    }

    /// Orders a rebuild, and returns the path of its job.
    pub async fn order_rebuild(&self, board: &str, order: Value) -> String {
        format!("/v1/jobs/{}", self.call("POST", &format!("/v1/boards/{board}/rebuilds"), order).await.ok()["id"])
    }

    /// Orders `rebuilds` or `regroups`, and sees the job done.
    pub async fn job(&self, board: &str, kind: &str, order: Value) -> Value {
        let ordered = self.call("POST", &format!("/v1/boards/{board}/{kind}"), order).await;
        assert_eq!(ordered.status, 202, "{ordered:?}");
        self.settle().await;
        let job = self.get(&format!("/v1/jobs/{}", ordered.ok()["id"])).await.ok();
        assert_eq!(job["state"], "done", "{job}");
        job
    }
}

impl Deref for Instance {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
