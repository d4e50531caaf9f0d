//! Tokens from a login provider, whose keys are served on loopback.

use std::{
    process::Command,
    sync::{Arc, Mutex},
};

use axum::{Json, Router, http::StatusCode, routing::get};
use futures_util::future::join_all;
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

const RANKING: &str = "/v1/boards/weekly/ranking";

struct Key {
    header: Header,
    secret: EncodingKey,
}

impl Key {
    fn new(id: &str, algorithm: Algorithm) -> Self {
        let openssl = |script: &str| {
            let made = Command::new("sh").args(["-c", script]).output().unwrap();
            assert!(made.status.success(), "{made:?}");
            made.stdout
        };
        let secret = match algorithm {
            Algorithm::RS256 => {
                EncodingKey::from_rsa_der(&openssl("openssl genrsa 2048 | openssl rsa -traditional -outform DER"))
            }
            _ => EncodingKey::from_ec_der(&openssl(
                "openssl ecparam -genkey -noout -name prime256v1 | openssl pkcs8 -topk8 -nocrypt -outform DER",
            )),
        };
        let mut header = Header::new(algorithm);
        header.kid = Some(id.to_owned());
        Self { header, secret }
    }

    fn public(&self) -> Value {
        with(
            json!(Jwk::from_encoding_key(&self.secret, self.header.alg).unwrap()),
            json!({"kid": self.header.kid, "use": "sig"}),
        )
    }

    fn token(&self, claims: Value) -> String {
        let mut all =
            json!({"sub": "auth0|5f7c", "iss": "https://login.example/", "aud": ["game", "other"], "exp": 4e9});
        json_patch::merge(&mut all, &claims);
        jsonwebtoken::encode(&self.header, &all, &self.secret).unwrap()
    }
}

#[derive(Default)]
struct Provider {
    /// `None` while it is down.
    keys: Option<Vec<Value>>,
    fetches: usize,
    stalls: bool,
}

async fn start(keys: Option<Vec<Value>>) -> (World, Instance, Arc<Mutex<Provider>>) {
    let provider = Arc::new(Mutex::new(Provider { keys, fetches: 0, stalls: false }));
    let shared = provider.clone();
    let serve_keys = async move || {
        shared.lock().unwrap().fetches += 1;
        while shared.lock().unwrap().stalls {
            tokio::task::yield_now().await;
        }
        let provider = shared.lock().unwrap();
        provider.keys.as_ref().map(|keys| Json(json!({"keys": keys}))).ok_or(StatusCode::BAD_GATEWAY)
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/jwks.json", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/jwks.json", get(serve_keys))).into_future());

    let world = World::new().await;
    assert!(
        world.try_instance(&["--jwks-url", &url]).await.err().unwrap().to_string().contains("WEEKBOARD_JWT_AUDIENCE")
    );
    let app =
        world.instance(&["--jwks-url", &url, "--jwt-issuer", "https://login.example/", "--jwt-audience", "game"]).await;
    (world, app, provider)
}

#[tokio::test]
async fn rs256_and_es256_tokens_need_the_right_issuer_and_audience() {
    let (rsa, ec) = (Key::new("rsa", Algorithm::RS256), Key::new("ec", Algorithm::ES256));
    let (_world, app, provider) = start(Some(vec![json!({"kty": "future"}), rsa.public(), ec.public()])).await;
    for key in [&rsa, &ec] {
        assert_eq!(app.with(&key.token(json!({}))).ranking("").await["me"]["user_id"], "auth0|5f7c");
        for (claims, cause) in [
            (json!({"iss": "https://other.example/"}), "wrong issuer"),
            (json!({"aud": "other"}), "wrong audience"),
            (json!({"aud": null}), "no aud"),
            (json!({"exp": 1e9}), "expired"),
        ] {
            app.with(&key.token(claims)).get(RANKING).await.problem(401, cause);
        }
    }
    app.send([xp("friend", 2), xp("stranger", 3)]).await;
    let sociable = app.with(&rsa.token(json!({"friends": ["friend"]})));
    for reading in ["verified", "remembered"] {
        assert_eq!(lines(&sociable.ranking("friends=true").await), "1 friend 2", "{reading}");
    }
    for forged in [Key::new("ec", Algorithm::ES256), Key::new("rsa", Algorithm::ES256)] {
        app.with(&forged.token(json!({}))).get(RANKING).await.problem(401, "wrong signature");
    }
    assert_eq!(provider.lock().unwrap().fetches, 1);
}

#[tokio::test]
async fn keys_rotate_and_unknown_ones_cause_no_flood() {
    let (old, new) = (Key::new("old", Algorithm::ES256), Key::new("new", Algorithm::ES256));
    let (as_old, as_new) = (old.token(json!({})), new.token(json!({})));
    let (world, app, provider) = start(None).await;
    app.with(&as_old).get(RANKING).await.problem(503, "could not be fetched");

    provider.lock().unwrap().keys = Some(vec![old.public()]);
    world.set_time("2026-12-25T12:01:00Z");
    let stranger = app.with(&as_new);
    for reply in join_all((0..50).map(|_| stranger.get(RANKING))).await {
        reply.problem(401, "does not list");
    }
    assert_eq!((app.with(&as_old).get(RANKING).await.status, provider.lock().unwrap().fetches), (200, 2));

    provider.lock().unwrap().keys = None;
    world.set_time("2026-12-25T13:00:00Z");
    assert_eq!(app.with(&as_old).get(RANKING).await.status, 200, "known keys outlast the provider's outage");

    provider.lock().unwrap().keys = Some(vec![new.public()]);
    world.set_time("2026-12-25T13:01:00Z");
    assert_eq!((app.with(&as_new).get(RANKING).await.status, app.with(&as_old).get(RANKING).await.status), (200, 401));
}

#[tokio::test]
async fn a_player_who_hangs_up_does_not_cancel_the_fetch() {
    let key = Key::new("ec", Algorithm::ES256);
    let (_world, app, provider) = start(Some(vec![key.public()])).await;
    let player = app.with(&key.token(json!({})));
    provider.lock().unwrap().stalls = true;
    tokio::select! {
        _ = player.get(RANKING) => panic!("the provider has not answered"),
        () = eventually("the fetch has begun", async || provider.lock().unwrap().fetches == 1) => {}
    }
    app.get("/healthz").await.ok();
    provider.lock().unwrap().stalls = false;
    assert_eq!((player.get(RANKING).await.status, provider.lock().unwrap().fetches), (200, 1));
}

#[tokio::test]
async fn any_audience_of_a_list_is_accepted() {
    let world = World::new().await;
    for claim in ["aud", "azp", "client_id"] {
        let flags = ["--jwt-audience", "a, b", "--jwt-audience-claim", claim];
        let app = world.instance(&flags).await;
        let read = async |audience: Value| {
            app.with(&sign(json!({"sub": 1, "exp": 4e9, claim: audience}), JWT_SECRET)).get(RANKING).await
        };
        read(json!("a")).await.ok();
        read(json!("b")).await.ok();
        read(json!("c")).await.problem(401, "wrong audience");
        read(json!("a, b")).await.problem(401, "wrong audience");
        read(Value::Null).await.problem(401, claim);
        if claim == "aud" {
            read(json!(["c", "b"])).await.ok();
        }
        let make = ["token", "1", "--jwt-secret", JWT_SECRET, "--expires-in", "2000000000"];
        app.with(world.cli(&[&make[..], &flags].concat()).await.ok().trim()).get(RANKING).await.ok();
    }
}

#[tokio::test]
async fn a_fetch_has_a_user_agent_and_obeys_the_proxy_variables() {
    let (world, token) = (World::new().await, Key::new("ec", Algorithm::ES256).token(json!({})));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (own, far) = (listener.local_addr().unwrap(), format!("127.0.0.1:{}", free_port()));
    let (proxy, dead_proxy) = (format!("http://{own}"), format!("http://{far}"));
    for (variables, url, request) in [
        (vec![("HTTP_PROXY", &*proxy)], format!("http://{far}/keys"), format!("GET http://{far}/keys")),
        (vec![("HTTPS_PROXY", &proxy)], format!("https://{far}/keys"), format!("CONNECT {far}")),
        (vec![("HTTP_PROXY", &dead_proxy), ("NO_PROXY", "127.0.0.1")], format!("{proxy}/keys"), "GET /keys".to_owned()),
    ] {
        let mut serve = world.command(&["serve", "--jwks-url", &url, "--jwt-issuer", "i", "--jwt-audience", "a"]);
        let served = Served::start(serve.env("NO_PROXY", "").envs(variables));
        let hearing = async {
            let (mut lines, mut head) = (BufReader::new(listener.accept().await.unwrap().0).lines(), Vec::new());
            while let Some(line) = lines.next_line().await.unwrap().filter(|line| !line.is_empty()) {
                head.push(line);
            }
            head
        };
        let player = served.api.with(&token);
        let head = tokio::select! {
            biased;
            head = hearing => head,
            reply = player.get(RANKING) => panic!("{request} did not come: {reply:?}"),
        };
        assert_eq!(head[0], format!("{request} HTTP/1.1"));
        let agent = concat!("user-agent: weekboard/", env!("CARGO_PKG_VERSION"));
        assert!(head.iter().any(|line| line.eq_ignore_ascii_case(agent)), "{head:?}");
    }
}
