//! Redis as a projection: it answers when it can, and never wrongly.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

/// One large group in which user n has n / 10 points, so that everyone is tied with nine others.
struct Scene {
    world: World,
    redis: RedisServer,
    app: Instance,
}

impl Scene {
    async fn new() -> Self {
        let (world, redis) = (World::new().await, RedisServer::start().await);
        let app = world.instance(&["--redis-url", &redis.url()]).await;
        app.put_board("weekly", json!({"group_size": null})).await;
        app.send((0..1_500).map(|user| xp(user, user / 10))).await;
        Self { world, redis, app }
    }

    async fn until_redis_shows(&self, points: i64) {
        let shown =
            async || from_redis(&self.app, "user_id=0").await.is_some_and(|body| body["me"]["points"] == points);
        eventually("Redis answers", shown).await;
    }

    /// Gives user 0 a point, and sees it however Redis is doing.
    async fn score(&self, total: i64) {
        self.app.send([xp(0, 1)]).await;
        eventually("the point shows", async || self.app.ranking("user_id=0").await["me"]["points"] == total).await;
    }
}

/// The ranking, if Redis gave it.
async fn from_redis(app: &Api, query: &str) -> Option<Value> {
    let before = app.reads("redis").await;
    let ranking = app.ranking(query).await;
    (app.reads("redis").await > before).then_some(ranking)
}

#[tokio::test]
async fn every_page_of_a_large_group_is_what_postgresql_would_give() {
    let Scene { world, app, redis: _redis } = Scene::new().await;
    eventually("Redis answers", async || from_redis(&app, "user_id=0").await.is_some()).await;
    app.send([xp("é", 70), xp("Z", 70), xp("low", -5), xp("huge", 99_999_999_999_999)]).await;
    app.call("PUT", "/v1/users/705/profile", json!({"name": "line\nbreak"})).await.ok();
    app.call("PUT", "/v1/users/706/hidden", "").await.ok();
    app.call("DELETE", "/v1/users/707", "").await.ok();
    let plain = world.instance(&["--redis-url", ""]).await;
    for query in [
        "user_id=705&limit=1000",
        "user_id=705&around=true&limit=15",
        "user_id=706&around=true&limit=3",
        "user_id=707&offset=795&limit=10",
        "user_id=low&around=true&limit=4",
        "user_id=huge&around=true&limit=4",
        "user_id=0&offset=1500",
        "user_id=0&offset=9999",
    ] {
        let expected = plain.ranking(query).await;
        eventually(query, async || from_redis(&app, query).await.as_ref() == Some(&expected)).await;
    }
}

#[tokio::test]
async fn a_small_group_that_one_instance_read_is_in_redis_for_the_next() {
    let (world, redis) = (World::new().await, RedisServer::start().await);
    let app = world.instance(&["--redis-url", &redis.url(), "--cache-mib", "0"]).await;
    app.send([xp("a", 2), xp("b", 2), xp("c", 0), xp("cheat", 9)]).await;
    app.call("PUT", "/v1/users/cheat/hidden", "").await.ok();
    let expected = json!({"rank": null, "user_id": "cheat", "points": 9});
    let right = |body: Value| lines(&body) == "1 a 2, 1 b 2, 3 c 0" && body["me"] == expected;
    eventually("Redis answers", async || from_redis(&app, "user_id=cheat").await.is_some_and(right)).await;

    app.send([xp("c", 3)]).await;
    assert_eq!(app.top("weekly", "current").await, "1 c 3, 2 a 2, 2 b 2", "its own write shows at once");
    for key in redis.call::<Vec<String>>(&["KEYS", "*"]) {
        assert!(key.starts_with("weekboard:") && redis.call::<i64>(&["PTTL", &key]) != -1, "{key} never expires");
    }
}

#[tokio::test]
async fn it_mends_itself_after_a_flush_an_eviction_a_stall_and_a_crash() {
    let mut scene = Scene::new().await;
    scene.until_redis_shows(0).await;

    scene.redis.call::<()>(&["FLUSHALL"]);
    scene.score(1).await;
    scene.until_redis_shows(1).await;

    for (pattern, total) in [("*:0", 2), ("*:extras", 3)] {
        scene.redis.call::<()>(&["DEL", &scene.redis.call::<Vec<String>>(&["KEYS", pattern])[0]]);
        scene.score(total).await;
        scene.until_redis_shows(total).await;
        assert_eq!(scene.app.ranking("user_id=0").await["group"]["players"], 1_500);
    }

    scene.redis.call::<()>(&["CLIENT", "PAUSE", "2000"]);
    scene.score(4).await;
    scene.until_redis_shows(4).await;
    assert!(scene.app.metric("redis_lag_seconds").await.is_finite());

    scene.redis.kill();
    scene.score(5).await;
    assert_eq!(scene.app.metric("redis_lag_seconds").await, f64::INFINITY);
    scene.redis.restart().await;
    scene.until_redis_shows(5).await;
}

#[tokio::test]
async fn old_data_that_comes_back_is_never_served() {
    let mut scene = Scene::new().await;
    scene.until_redis_shows(0).await;
    scene.redis.call::<()>(&["SAVE"]);
    scene.score(1).await;
    scene.until_redis_shows(1).await;
    let saved = async || scene.app.metric("redis_lag_seconds").await < 0.5;
    eventually("the projector has gone on", saved).await;

    scene.redis.kill();
    // Long enough ago that no large group may still lag behind it.
    let patient = scene.world.instance(&["--redis-url", &scene.redis.url()]).await;
    scene.redis.restart().await;
    eventually("Redis answers again", async || {
        let ranking = from_redis(&patient, "user_id=0").await;
        ranking.inspect(|ranking| assert_eq!(ranking["me"]["points"], 1)).is_some()
    })
    .await;
}

#[tokio::test]
async fn another_instance_takes_over_the_projection_and_another_database_has_its_own() {
    let Scene { world, redis, app } = Scene::new().await;
    eventually("Redis answers", async || from_redis(&app, "user_id=0").await.is_some()).await;
    let flags = ["--redis-url", &redis.url()];
    let scene = Scene { app: world.instance(&flags).await, world, redis };
    app.server.stop().await;
    scene.score(1).await;
    scene.until_redis_shows(1).await;

    let elsewhere = World::new().await;
    let neighbour = elsewhere.instance(&[&flags[..], &["--cache-mib", "0"]].concat()).await;
    neighbour.send([xp(0, 7)]).await;
    let own = async || from_redis(&neighbour, "user_id=0").await.is_some_and(|body| lines(&body) == "1 0 7");
    eventually("it has its own sets", own).await;
    scene.until_redis_shows(1).await;
}

#[tokio::test]
async fn a_primary_that_becomes_a_replica_is_left_for_the_new_one() {
    let world = World::new().await;
    let (first, second) = (RedisServer::start_for_failover().await, RedisServer::start_for_failover().await);
    first.take_over_from(&second);
    let proxy = Proxy::start(first.socket()).await;
    let url = RedisServer::url_at(reqwest::Url::parse(&proxy.url("", "")).unwrap().port().unwrap());
    let flags = ["--redis-url", &url, "--cache-mib", "0"];
    let apps = [world.instance(&flags).await, world.instance(&flags).await];
    apps[0].send([xp("a", 1)]).await;
    let subscribers = |redis: &RedisServer| redis.call::<String>(&["CLIENT", "LIST", "TYPE", "pubsub"]).lines().count();
    // A group that nobody has read must be asked for, which is a write.
    let all_use = async |primary: &RedisServer, period: &str, day: &str| {
        apps[0].send([xp_at("a", 2, day)]).await;
        let query = format!("user_id=a&period={period}");
        for app in &apps {
            let shown = async || from_redis(app, &query).await.is_some_and(|body| lines(&body) == "1 a 2");
            eventually("Redis answers", shown).await;
        }
        eventually("both instances listen to the primary", async || subscribers(primary) == 2).await;
    };
    all_use(&first, "2026-W49", "2026-12-01T00:00:00Z").await;

    proxy.lead_to(second.socket());
    second.take_over_from(&first);
    all_use(&second, "2026-W50", "2026-12-08T00:00:00Z").await;

    // This time the address lags behind.
    first.take_over_from(&second);
    eventually("idle instances leave the replica too", async || subscribers(&second) == 0).await;
    assert_eq!(apps[1].metric("redis_lag_seconds").await, f64::INFINITY);
    assert_eq!(lines(&apps[1].ranking("user_id=a").await), "1 a 1");
    proxy.lead_to(first.socket());
    all_use(&first, "2026-W51", "2026-12-15T00:00:00Z").await;
}

#[tokio::test]
async fn tls_is_spoken_and_the_certificate_is_checked() {
    let (world, folder, port) = (World::new().await, tempfile::tempdir().unwrap(), free_port());
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=redis \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    run(std::process::Command::new("openssl").args(request.split_whitespace()).current_dir(&folder), b"").ok();
    let settings = format!(
        "--bind 127.0.0.1 --port 0 --tls-port {port} --tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no"
    );
    let settings: Vec<&str> = settings.split(' ').collect();
    let _redis = Helper::start("redis-server", &settings, folder.path()).listening_on(port).await;

    let mut serve = world.command(&["serve", "--redis-url", &format!("rediss://127.0.0.1:{port}")]);
    let suspicious = Served::start(&mut serve);
    eventually("it refuses the certificate", async || suspicious.log().contains("certificate")).await;
    let trusting = Served::start(serve.env("SSL_CERT_FILE", folder.path().join("cert.pem")));
    eventually("it projects", async || trusting.api.metric("redis_lag_seconds").await.is_finite()).await;
}

#[tokio::test]
async fn a_cluster_works_through_any_node_and_its_slot_is_followed() {
    let (world, mut nodes) = (World::new().await, redis_cluster().await);
    let mut apps = Vec::new();
    for node in &nodes {
        apps.push(world.instance(&["--redis-url", &node.url()]).await);
    }
    apps[0].put_board("weekly", json!({"group_size": null})).await;
    apps[0].send((0..1_500).map(|user| xp(user, user / 10))).await;
    let all_show = async |points: i64| {
        apps[1].send([xp(0, 1)]).await;
        for app in &apps {
            let shown = async || from_redis(app, "user_id=0").await.is_some_and(|body| body["me"]["points"] == points);
            eventually("the cluster answers", shown).await;
            eventually("the lag is small", async || app.metric("redis_lag_seconds").await < 1.0).await;
        }
    };
    all_show(1).await;

    // The node with the keys dies, though one instance was given no other, and its slot goes to the next.
    let owner = nodes.iter().position(|node| node.call::<usize>(&["DBSIZE"]) > 0).unwrap();
    let key = nodes[owner].call::<Vec<String>>(&["KEYS", "*"]).remove(0);
    let slot = nodes[owner].call::<u16>(&["CLUSTER", "KEYSLOT", &key]).to_string();
    drop(nodes.remove(owner));
    let heir: String = nodes[0].call(&["CLUSTER", "MYID"]);
    nodes.iter().for_each(|node| node.call(&["CLUSTER", "SETSLOT", &slot, "NODE", &heir]));
    all_show(2).await;
}

#[tokio::test]
async fn a_redis_that_refuses_commands_is_a_warning_and_an_infinite_lag() {
    let world = World::new().await;
    let plain = world.instance(&["--redis-url", ""]).await;
    plain.put_board("weekly", json!({"group_size": null})).await;
    plain.send((0..1_500).map(|user| xp(user, user))).await;
    // Everything, only the projector's writes, and only the readers' pages.
    for forbidden in ["-@scripting", "-zadd", "-zcount"] {
        let redis = RedisServer::start().await;
        redis.call::<()>(&["ACL", "SETUSER", "default", forbidden]);
        let app = Served::start(&mut world.command(&["serve", "--redis-url", &redis.url()]));
        eventually(forbidden, async || {
            assert_eq!(app.api.ranking("user_id=1499&period=2026-W52").await["me"]["rank"], 1);
            app.log().lines().any(|line| line.contains("WARN") && line.contains("Redis refuses commands"))
        })
        .await;
        assert_eq!(app.api.metric("redis_lag_seconds").await, f64::INFINITY, "{forbidden}");
    }
}

#[tokio::test]
async fn the_acl_in_the_docs_is_enough() {
    let (world, redis) = (World::new().await, RedisServer::start().await);
    let rule = include_str!("../../docs/redis.md").lines().find(|line| line.starts_with("ACL SETUSER")).unwrap();
    redis.call::<()>(&Vec::from_iter(rule.split(' ')));
    let app = world.instance(&["--redis-url", &format!("redis://weekboard:PASSWORD@127.0.0.1:{}", redis.port)]).await;
    app.put_board("weekly", json!({"group_size": null})).await;
    app.send((0..1_500).map(|user| xp(user, user / 10))).await;
    let scene = Scene { world, redis, app };
    scene.until_redis_shows(0).await;
    scene.score(1).await;
    scene.until_redis_shows(1).await;
    assert!(scene.app.metric("redis_lag_seconds").await.is_finite());
}

#[tokio::test]
async fn an_idle_instance_sends_about_one_command_a_second() {
    // A server of its own, since other tests' commits would move the position.
    let (world, postgres, redis) = (World::new().await, Node::start().await, RedisServer::start().await);
    let app = world.instance(&["--database-url", &postgres.url(), "--redis-url", &redis.url()]).await;
    app.send([xp("a", 1)]).await;
    app.settle().await;
    eventually("it projects", async || app.metric("redis_lag_seconds").await < 1.0).await;

    redis.call::<()>(&["CONFIG", "RESETSTAT"]);
    let started = Instant::now();
    tokio::time::sleep(Duration::from_secs(5)).await;
    let stats: String = redis.call(&["INFO", "commandstats"]);
    let counts = stats.lines().filter_map(|line| line.strip_prefix("cmdstat_")?.split_once(":calls="));
    let ours = |name: &str| ["auth", "client", "config"].iter().any(|own| name.starts_with(own));
    let calls = counts.filter(|(name, _)| !ours(name)).map(|(_, rest)| rest.split(',').next().unwrap());
    let rate = calls.map(|calls| calls.parse::<f64>().unwrap()).sum::<f64>() / started.elapsed().as_secs_f64();
    assert!((0.5..2.0).contains(&rate), "{rate} a second: {stats}");
    assert!(app.metric("redis_lag_seconds").await < 1.0);
}
