//! What the tests stand on. Every process started here ends when the test binary does.

mod api;
mod browser;
mod node;
mod pgbouncer;
mod postgres;
mod process;
mod proxy;
pub mod receiver;
mod redis;
mod snapshot;
mod world;
mod wrong_clock;

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

pub use self::{
    api::{Api, Reply},
    browser::Browser,
    node::Node,
    pgbouncer::{PgBouncer, TRANSACTION_MODE},
    postgres::{Postgres, open_folder, until_postgres_has_stopped},
    process::{Helper, Output, Served, free_port, run, weekboard},
    proxy::{Link, Proxy},
    redis::{RedisServer, redis_cluster},
    snapshot::{assert_same_lines, snapshot},
    world::{Instance, World},
    wrong_clock::WrongClock,
};

pub const ADMIN_KEY: &str = "test-admin-key";
pub const SERVER_KEY: &str = "test-server-key";
pub const JWT_SECRET: &str = "test-jwt-secret";
/// A Friday in 2026-W52.
pub const NOW: &str = "2026-12-25T12:00:00Z";

pub fn time(text: &str) -> DateTime<Utc> {
    text.parse().unwrap()
}

/// An event with an id of its own, dated by the server.
pub fn xp(user_id: impl ToString, amount: i64) -> Value {
    json!({"event_id": fastrand::u128(..).to_string(), "user_id": user_id.to_string(), "amount": amount})
}

pub fn xp_at(user_id: impl ToString, amount: i64, occurred_at: &str) -> Value {
    with(xp(user_id, amount), json!({"occurred_at": occurred_at}))
}

pub fn event(user_id: impl ToString, kind: &str, amount: i64) -> Value {
    with(xp(user_id, amount), json!({"kind": kind}))
}

pub fn with(mut base: Value, fields: Value) -> Value {
    base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    base
}

/// A ranking's entries as `rank user points`, joined by commas.
pub fn lines(ranking: &Value) -> String {
    let entries = ranking["entries"].as_array().unwrap_or_else(|| panic!("not a ranking: {ranking}"));
    let line = |entry: &Value| format!("{} {} {}", entry["rank"], entry["user_id"].as_str().unwrap(), entry["points"]);
    entries.iter().map(line).collect::<Vec<_>>().join(", ")
}

pub fn token(user_id: &str, expires_at: &str) -> String {
    sign(json!({"sub": user_id, "exp": time(expires_at).timestamp()}), JWT_SECRET)
}

pub fn sign(claims: Value, secret: &str) -> String {
    let key = jsonwebtoken::EncodingKey::from_secret(secret.as_bytes()).unwrap();
    jsonwebtoken::encode(&jsonwebtoken::Header::default(), &claims, &key).unwrap()
}

/// Waits for something that the product does by itself. The deadline only catches a hang.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Migrations are numbered from 1, without gaps.
pub fn schema_version() -> usize {
    std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations")).unwrap().count()
}
