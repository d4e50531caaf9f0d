//! Reading, merging and erasing users, and the audit log.

mod api {
    mod merges;
    mod records;
    mod waiting;
}
mod cli;

use serde_json::{Value, json};

use crate::support::*;

const NEXT_WEEK: &str = "2026-12-29T00:00:00Z";

async fn merge(app: &Api, user: &str, guest: &str) -> Reply {
    app.call("POST", &format!("/v1/users/{user}/merges"), json!({"from": guest})).await
}

async fn user(app: &Api, id: &str) -> Value {
    app.get(&format!("/v1/users/{id}")).await.ok()
}

fn named(event_id: &str, event: Value) -> Value {
    with(event, json!({"event_id": event_id}))
}
