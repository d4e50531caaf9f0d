//! Redis as a projection: it answers when it can, and never wrongly.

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
