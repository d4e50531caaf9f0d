//! Calendars, orders and filters, and the standings in a receipt.

mod api {
    mod calendars;
    mod filters;
    mod orders;
    mod standings;
}
mod examples;

use serde_json::{Value, json};

use crate::support::*;

const MONDAY: &str = "2026-12-21T10:00:00Z";

fn at(occurred_at: &str, event: Value) -> Value {
    with(event, json!({"occurred_at": occurred_at}))
}

fn term(kind: &str, of: &str) -> Value {
    json!({"type": "linear", "terms": [{"kind": kind, "of": of, "weight": 1}]})
}

fn time_trial() -> Value {
    json!({"kinds": ["lap"], "order": "asc", "policy": term("lap", "min")})
}

async fn patch(app: &Api, settings: Value) -> Reply {
    app.call("PATCH", "/v1/boards/weekly", settings).await
}

/// Checks a period of the weekly board, of one group, by HTTP, export and SQL.
async fn assert_everywhere(world: &World, app: &Api, label: &str, expected: &str) {
    assert_eq!(app.top("weekly", label).await, expected, "the group");
    let export = app.get(&format!("/v1/boards/weekly/standings?period={label}")).await.text;
    let rows: Vec<Value> = export.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines(&json!({"entries": rows})), expected, "the export");
    let view = format!(
        "SELECT rank, user_id, points FROM weekboard.standings WHERE board = 'weekly' AND period = '{label}' ORDER BY 1, 2"
    );
    assert_eq!(world.sql(&view).await, expected, "the view");
    world.verify().await;
}
