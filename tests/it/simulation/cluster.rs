//! Two instances, one of them with Redis, and what can befall them and their database.

use serde_json::Value;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use super::reference::calendar::{DAY, timestamp};
use crate::support::*;

/// Keeps the groups that are due in their queue. Being in the database, it outlasts restarts and failovers.
const HOLD_COMPARISONS: &str = "
    CREATE FUNCTION weekboard.skip_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER held BEFORE DELETE ON weekboard.changed_groups FOR EACH ROW
    WHEN (current_query() LIKE '-- feed/take_due_groups%') EXECUTE FUNCTION weekboard.skip_row()";

pub struct Cluster {
    pub apps: Vec<Instance>,
    pub redis: RedisServer,
    analyst: PgConnection,
    /// Without it, the database is one that is never replaced.
    servers: Option<Servers>,
    /// With none, the second instance reads from Redis whenever that is fresh enough.
    cache_mib: &'static str,
    world: World,
}

struct Servers {
    proxy: Proxy,
    primary: Node,
    standby: Option<Node>,
}

impl Cluster {
    pub async fn start(now: i64, fails_over: bool, cache_mib: &'static str) -> Self {
        let (mut world, mut servers) = (World::new().await, None);
        if fails_over {
            let primary = Node::start().await;
            let proxy = Proxy::start(primary.socket()).await;
            world.url = primary.url();
            servers = Some(Servers { proxy, primary, standby: None });
        }
        world.set_time(&timestamp(now));
        let (redis, analyst) = (RedisServer::start().await, world.connect().await);
        let mut cluster = Self { apps: Vec::new(), redis, analyst, servers, cache_mib, world };
        for index in 0..2 {
            cluster.apps.push(cluster.instance(index).await);
        }
        cluster.run(HOLD_COMPARISONS).await;
        // It never moves. Without one, pruned_before would not follow a clock that leaps.
        cluster.apps[0].call("POST", "/v1/clock", "").await.ok();
        cluster
    }

    async fn instance(&self, index: usize) -> Instance {
        let url =
            self.servers.as_ref().map_or(self.world.url.clone(), |servers| servers.proxy.url("postgres", "weekboard"));
        let (redis_url, cache_mib) =
            if index == 0 { (String::new(), "16") } else { (self.redis.url(), self.cache_mib) };
        self.world.instance(&["--database-url", &url, "--redis-url", &redis_url, "--cache-mib", cache_mib]).await
    }

    pub fn set_time(&self, now: i64) {
        self.world.set_time(&timestamp(now));
    }

    /// Stops an instance abruptly, whatever it is at.
    pub async fn restart(&mut self, index: usize) {
        self.apps.remove(index);
        self.apps.insert(index, self.instance(index).await);
    }

    pub async fn outage_until(&mut self, now: i64) {
        self.apps.clear();
        self.set_time(now);
        for index in 0..2 {
            self.apps.push(self.instance(index).await);
        }
    }

    /// Whatever they are asked, they must change nothing.
    pub async fn visit_with_a_wrong_clock(&self, years_ahead: i64, board: &str) {
        let clock = WrongClock::ahead_by(years_ahead * 365 * DAY);
        let mut serve = clock.on(self.world.command(&["serve"]));
        let mut rebuild = clock.on(self.world.command(&["rebuild", "--reopen", "--board", board]));
        let start = move || (Served::start(&mut serve), run(&mut rebuild, b""));
        let (served, rebuilt) = tokio::task::spawn_blocking(start).await.unwrap();
        rebuilt.fails_with("clock");
        served.api.get(&format!("/v1/boards/{board}/ranking?user_id=0")).await;
        served.api.post_events(xp(0, 1)).await.problem(503, "clock");
    }

    /// Starts a standby, which misses all that is committed from now on if it `lags`.
    pub async fn add_standby(&mut self, lags: bool) {
        let servers = self.servers.as_mut().unwrap();
        let standby = servers.standby.insert(servers.primary.standby().await);
        if lags {
            standby.fall_behind(&servers.primary).await;
        }
    }

    pub async fn fail_over(&mut self, lags: bool) {
        let servers = self.servers.as_mut().unwrap();
        let standby = servers.standby.take().unwrap();
        if !lags {
            standby.catch_up_with(&servers.primary).await;
        }
        servers.primary.hand_over(&standby, &servers.proxy).await;
        (self.world.url, servers.primary) = (standby.url(), standby);
        self.analyst = PgConnection::connect(&self.world.url).await.unwrap();
        for app in &self.apps {
            eventually("the instance finds the new primary", async || app.server.settle().await.is_ok()).await;
        }
    }

    pub async fn settle(&self) {
        for app in &self.apps {
            app.settle().await;
        }
    }

    pub async fn compare_groups(&mut self) {
        self.run("ALTER TABLE weekboard.changed_groups DISABLE TRIGGER held").await;
        self.apps[0].settle().await;
        self.run("ALTER TABLE weekboard.changed_groups ENABLE TRIGGER held").await;
    }

    async fn run(&mut self, statements: &'static str) {
        sqlx::raw_sql(statements).execute(&mut self.analyst).await.unwrap();
    }

    pub async fn verify(&self) {
        self.world.verify().await;
    }

    /// The rows of a query, as an array of objects.
    pub async fn rows(&mut self, query: &str, order: &str) -> Value {
        let query = format!("SELECT coalesce(json_agg(r ORDER BY {order}), '[]') FROM ({query}) r");
        sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(&mut self.analyst).await.unwrap()
    }
}
