//! Attributes, and the segments that they give.

mod api;
mod cli;

use serde_json::{Value, json};

use crate::support::*;

const WEEK: &str = "2026-W52";
const IN_GRACE: &str = "2026-12-28T00:01:00Z";
const CLOSES_AT: &str = "2026-12-28T00:10:00Z";

fn by_region() -> Value {
    let leagues = json!([{"name": "bronze", "promote": 1}, {"name": "silver", "promote": 1}, {"name": "gold"}]);
    json!({"segment_by": "region", "group_size": 3, "groups_per_wave": 1, "close_after": 600, "leagues": leagues})
}

fn one_ranking_each() -> Value {
    json!({"segment_by": "region", "group_size": null, "close_after": 600})
}

async fn start(settings: Value) -> (World, Instance) {
    let (world, app) = World::start().await;
    app.put_board("weekly", settings).await;
    app.settle().await;
    (world, app)
}

async fn set_region(app: &Api, region: &str, users: &[&str]) {
    let items = users.iter().map(|user| json!({"user_id": user, "attributes": {"region": region}}));
    app.call("POST", "/v1/profiles", Value::from_iter(items)).await.ok();
}

/// Each group as its segment and its users, in the order of their ids.
async fn groups(world: &World, period: &str) -> String {
    let query = format!(
        "SELECT segment, string_agg(user_id, ' ' ORDER BY user_id) FROM weekboard.standings \
         WHERE board = 'weekly' AND period = '{period}' GROUP BY group_id, segment ORDER BY group_id"
    );
    world.sql(&query).await
}
