//! The database's history changes under running instances: a promotion, a restore, a standby at its address.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

/// Instances that reach a PostgreSQL of their own through one address.
struct Scene {
    /// One without Redis, one with it, and one that has no memory but Redis.
    apps: Vec<Instance>,
    proxy: Proxy,
    primary: Node,
    world: World,
    _redis: RedisServer,
}

impl Scene {
    async fn new() -> Self {
        let (world, primary, redis) = (World::new().await, Node::start().await, RedisServer::start().await);
        let proxy = Proxy::start(primary.socket()).await;
        let (url, redis_url, mut apps) = (proxy.url("postgres", "weekboard"), redis.url(), Vec::new());
        for (redis_url, cache_mib) in [("", "16"), (&*redis_url, "16"), (&*redis_url, "0")] {
            apps.push(
                world.instance(&["--database-url", &url, "--redis-url", redis_url, "--cache-mib", cache_mib]).await,
            );
        }
        Self { apps, proxy, primary, world, _redis: redis }
    }

    async fn lagging_standby(&self) -> Node {
        let standby = self.primary.standby().await;
        standby.fall_behind(&self.primary).await;
        standby
    }

    async fn until_all_show(&self, board: &str, expected: &str) {
        for (index, app) in self.apps.iter().enumerate() {
            let shown = async || top(app, board).await.is_some_and(|top| top == expected);
            eventually(&format!("instance {index} shows {expected}"), shown).await;
        }
    }

    /// Leaves the ranking in every instance's memory, and in Redis.
    async fn until_cached(&self, expected: &str) {
        self.until_all_show("weekly", expected).await;
        let app = &self.apps[2];
        eventually("Redis answers", async || {
            let before = app.reads("redis").await;
            let top = top(app, "weekly").await;
            assert!(top.as_ref().is_none_or(|top| top == expected), "{top:?}");
            top.is_some() && app.reads("redis").await > before
        })
        .await;
    }

    /// A has 10 points when `copy` is taken, and 1,010 in every cache afterwards.
    async fn outgrow<T>(&self, copy: impl Future<Output = T>) -> T {
        self.apps[0].send([xp("a", 10)]).await;
        let copy = copy.await;
        self.apps[1].send([xp("a", 1_000)]).await;
        self.until_cached("1 a 1010").await;
        copy
    }

    async fn shows_the_older_state_and_goes_on(&self) {
        self.until_cached("1 a 10").await;
        for app in &self.apps {
            deliver(app, xp("a", 1)).await;
        }
        self.until_cached("1 a 13").await;
        self.verify().await;
    }

    async fn verify(&self) {
        let mut verify = self.world.command(&["verify"]);
        verify.env("DATABASE_URL", self.primary.url());
        tokio::task::spawn_blocking(move || run(&mut verify, b"").ok()).await.unwrap();
    }
}

/// Group 0, unless the instance says that it cannot tell.
async fn top(app: &Api, board: &str) -> Option<String> {
    let reply = app.get(&format!("/v1/boards/{board}/groups/0")).await;
    (reply.status != 503).then(|| lines(&reply.ok()))
}

/// Sends an event until it is acknowledged, as a backend should.
async fn deliver(app: &Api, event: Value) {
    eventually("the event is acknowledged", async || {
        let reply = app.post_events(&event).await;
        reply.status != 503 && reply.ok().is_object()
    })
    .await;
}

#[tokio::test]
async fn events_count_after_the_opening_of_their_period_is_lost() {
    let mut scene = Scene::new().await;
    scene.apps[0].put_board("hourly", json!({"window": "hour", "group_size": null})).await;
    scene.apps[0].send([xp("a", 1)]).await;
    let standby = scene.lagging_standby().await;
    scene.world.set_time("2026-12-25T13:00:00Z");
    for app in &scene.apps {
        app.send([xp("lost", 1)]).await;
    }
    scene.until_all_show("hourly", "1 lost 3").await;

    scene.primary.hand_over(&standby, &scene.proxy).await;
    scene.primary = standby;
    // The quiet second. A write that failed on a dead connection would give the writer a reason to look again.
    tokio::time::sleep(Duration::from_millis(1_500)).await;
    for app in scene.apps.iter().cycle().take(40) {
        deliver(app, xp("a", 5)).await;
    }
    scene.until_all_show("hourly", "1 a 200").await;
    let stored = scene.primary.sql("SELECT max(points)::int FROM weekboard.standings WHERE board = 'hourly'").await;
    assert_eq!(stored, "200");
    scene.verify().await;
}

#[tokio::test]
async fn lost_points_are_gone_from_every_instance_within_a_second() {
    let mut scene = Scene::new().await;
    scene.apps[0].put_board("other", json!({"kinds": ["other"]})).await;
    scene.apps[0].put_board("weekly", json!({"kinds": ["xp"]})).await;
    let standby = scene.outgrow(scene.lagging_standby()).await;

    scene.primary.hand_over(&standby, &scene.proxy).await;
    scene.primary = standby;
    let promoted = Instant::now();
    // The other writes go to another board, so that they give no reason to load A's group again.
    while promoted.elapsed() < Duration::from_secs(2) {
        for (index, app) in scene.apps.iter().enumerate() {
            deliver(app, event("b", "other", 1)).await;
            let (asked_after, top) = (promoted.elapsed(), top(app, "weekly").await);
            let right = top.as_ref().is_none_or(|top| top == "1 a 10");
            assert!(right || asked_after < Duration::from_secs(1), "instance {index}: {top:?} after {asked_after:?}");
        }
    }
    scene.shows_the_older_state_and_goes_on().await;
}

#[tokio::test]
async fn a_standby_at_the_address_means_unready_until_the_primary_is_back() {
    let scene = Scene::new().await;
    let (app, standby) = (&scene.apps[0], scene.primary.standby().await);
    app.send([xp("a", 1)]).await;
    scene.proxy.lead_to(standby.socket());
    scene.proxy.set(Link::Down);
    eventually("it is unready", async || app.get("/readyz").await.status == 503).await;
    scene.proxy.set(Link::Up);

    let (event, misled) = (xp("a", 1), Instant::now());
    while misled.elapsed() < Duration::from_secs(3) {
        assert_eq!(app.post_events(&event).await.status, 503);
        assert_eq!(app.get("/readyz").await.status, 503);
    }

    // The standby stays up, so a connection to it ends only if the instance ends it.
    scene.proxy.lead_to(scene.primary.socket());
    let back = Instant::now();
    for app in &scene.apps {
        deliver(app, event.clone()).await;
        eventually("it is ready", async || app.get("/readyz").await.status == 200).await;
    }
    assert!(back.elapsed() < Duration::from_secs(10), "{:?}", back.elapsed());
    scene.until_all_show("weekly", "1 a 2").await;
}

#[tokio::test]
async fn a_dump_restored_under_running_instances_is_noticed() {
    let (scene, folder) = (Scene::new().await, tempfile::tempdir().unwrap());
    let call = async |name: &str, flags: &[&str]| {
        let mut program = Postgres::shared().program(name);
        program.args(["--dbname", &scene.primary.url()]).args(flags).arg(folder.path().join("dump"));
        tokio::task::spawn_blocking(move || run(&mut program, b"").ok()).await.unwrap();
    };
    scene.outgrow(call("pg_dump", &["--format=custom", "--schema=weekboard", "--file"])).await;

    // A deadlock with background work may pick the drop as its victim.
    let mut conn = scene.primary.connect().await.unwrap();
    let dropped = async || sqlx::raw_sql("DROP SCHEMA weekboard CASCADE").execute(&mut conn).await.is_ok();
    eventually("the schema is dropped", dropped).await;
    call("pg_restore", &["--no-owner", "--single-transaction"]).await;
    scene.until_all_show("weekly", "1 a 10").await;
    scene.shows_the_older_state_and_goes_on().await;
}

#[tokio::test]
async fn an_older_physical_copy_at_the_same_address_is_noticed() {
    let mut scene = Scene::new().await;
    let mut older = scene.outgrow(scene.primary.backup()).await;
    older.resume().await;
    older.use_transaction_ids().await;
    scene.proxy.lead_to(older.socket());
    scene.primary = older;
    scene.until_all_show("weekly", "1 a 10").await;
    scene.shows_the_older_state_and_goes_on().await;
}

#[tokio::test]
async fn everything_works_under_a_publication_for_all_tables() {
    let scene = Scene::new().await;
    let (app, primary) = (&scene.apps[0], &scene.primary);
    primary.sql("CREATE PUBLICATION capture FOR ALL TABLES").await;
    let without_identity = "SELECT string_agg(relname, ', ') FROM pg_class \
        WHERE relnamespace = 'weekboard'::regnamespace AND relkind = 'r' AND relpersistence = 'p' \
          AND relreplident <> 'f' AND pg_get_replica_identity_index(oid) IS NULL";
    assert_eq!(primary.sql(without_identity).await, "");

    app.put_board("daily", json!({"window": "day", "group_size": null, "carry_over": 0.5, "keep_periods": 2})).await;
    app.send([xp("a", 100), xp("erased", 7)]).await;
    app.call("PUT", "/v1/users/erased/profile", json!({"name": "E"})).await.ok();
    app.call("DELETE", "/v1/users/erased", "").await.ok();
    for (now, carried) in [("2026-12-26T12:00:00Z", "1 a 50"), ("2026-12-27T12:00:00Z", "1 a 25")] {
        scene.world.set_time(now);
        app.settle().await;
        scene.until_all_show("daily", carried).await;
    }
    app.job("weekly", "rebuilds", json!({"from": "2026-W52", "to": "2026-W52"})).await;

    primary.sql("UPDATE weekboard.changes SET logged_at = '2000-01-01'").await;
    let old = "SELECT count(*) FROM weekboard.changes WHERE logged_at < '2001-01-01'";
    eventually("the change log is pruned", async || primary.sql(old).await == "0").await;
    scene.verify().await;
}
