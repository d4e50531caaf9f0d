//! Deleting old events.

mod api {
    mod sealed;
    mod setting;
    mod unsealed;
}
mod cli;
mod faults;

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::support::*;

/// Two weeks before `NOW`: a Friday in 2026-W50.
const CUT: &str = "2026-12-11T12:00:00Z";
const GONE: &str = "the events from before 2026-12-11T12:00:00Z are gone";

fn days_ago(days: i64) -> String {
    format!("{:?}", time(NOW) - TimeDelta::days(days))
}

fn named(event_id: &str, user: &str, amount: i64, days: i64) -> Value {
    with(xp_at(user, amount, &days_ago(days)), json!({"event_id": event_id}))
}

async fn keep(app: &Api, days: impl Into<Value>) -> Value {
    app.call("PUT", "/v1/ledger", json!({"keep_days": days.into()})).await.ok()
}

async fn prune(app: &Instance) {
    keep(app, 14).await;
    app.settle().await;
}

async fn merge(app: &Api, user: &str, guest: &str) -> Value {
    app.call("POST", &format!("/v1/users/{user}/merges"), json!({"from": guest})).await.ok()
}

async fn events(world: &World) -> String {
    world.sql("SELECT event_id FROM weekboard.activity ORDER BY 1").await
}

async fn results(world: &World) -> [String; 2] {
    let standings = world.sql("SELECT * FROM weekboard.standings ORDER BY board, period, user_id").await;
    [standings, world.sql("SELECT * FROM weekboard.tallies ORDER BY board, period, user_id, kind").await]
}

fn range(from: &str, to: &str) -> Value {
    json!({"from": from, "to": to})
}
