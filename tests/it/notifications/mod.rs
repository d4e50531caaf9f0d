//! The feed of overtakings, reminders, and what an app needs to word its messages.

mod api;
mod cli;
mod faults;

use std::cell::RefCell;

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::support::*;

const FEED: &str = "/v1/boards/weekly/notifications";

fn one_group() -> Value {
    json!({"total_groups": 1, "notify_every": 60})
}

/// In silver, one of four goes up and one goes down.
fn leagues() -> Value {
    let leagues =
        json!([{"name": "bronze", "promote": 1}, {"name": "silver", "promote": 1, "demote": 1}, {"name": "gold"}]);
    json!({"group_size": 4, "groups_per_wave": 1, "close_after": 600, "leagues": leagues, "notify_every": 60})
}

async fn score(app: &Api, points: &[(&str, i64)]) {
    app.send(points.iter().map(|(user, points)| xp(user, *points))).await;
}

async fn place_in_silver(app: &Api, users: &[&str]) {
    let placements = users.iter().map(|user| json!({"user_id": user, "league": "silver"}));
    app.call("POST", "/v1/boards/weekly/placements", Value::from_iter(placements)).await.ok();
}

/// Each item as `user rank_before>rank [outcome_before>outcome] by rivals`, joined by commas.
fn told(page: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let line = |item: &Value| {
        let mut line = format!("{} {}>{}", text(&item["user_id"]), item["rank_before"], item["rank"]);
        if item["outcome_before"] != item["outcome"] {
            line += &format!(" {}>{}", text(&item["outcome_before"]), text(&item["outcome"]));
        }
        let rivals = Vec::from_iter(item["passed_by"].as_array().unwrap().iter().map(|rival| text(&rival["user_id"])));
        if rivals.is_empty() { line } else { format!("{line} by {}", rivals.join(" ")) }
    };
    Vec::from_iter(page["notifications"].as_array().unwrap().iter().map(line)).join(", ")
}

/// A weekly board on which Ann has 40, Bob 30, Cat 20 and Dan 10, as its first comparison found them, and a reader.
struct Scene {
    world: World,
    app: Instance,
    seconds: RefCell<i64>,
    cursor: RefCell<String>,
}

impl Scene {
    async fn new(settings: Value) -> Self {
        let (world, app) = World::start().await;
        Self::on(world, app, settings).await
    }

    async fn on(world: World, app: Instance, settings: Value) -> Self {
        app.put_board("weekly", settings.clone()).await;
        app.settle().await;
        if !settings["leagues"].is_null() {
            place_in_silver(&app, &["ann", "bob", "cat", "dan"]).await;
        }
        score(&app, &[("ann", 40), ("bob", 30), ("cat", 20), ("dan", 10)]).await;
        app.settle().await;
        let first = app.get(FEED).await.ok();
        assert_eq!(told(&first), "");
        Self { world, app, seconds: 0.into(), cursor: first["next"].as_str().unwrap().to_owned().into() }
    }

    fn advance(&self, seconds: i64) {
        *self.seconds.borrow_mut() += seconds;
        self.world.set_time(&(time(NOW) + TimeDelta::seconds(*self.seconds.borrow())).to_rfc3339());
    }

    /// The items that are new once so many seconds have passed.
    async fn news_after(&self, seconds: i64) -> String {
        self.advance(seconds);
        self.app.settle().await;
        let path = format!("{FEED}?after={}", self.cursor.borrow());
        let page = self.app.get(&path).await.ok();
        self.cursor.replace(page["next"].as_str().unwrap().to_owned());
        told(&page)
    }

    /// The whole feed, which the view must agree with.
    async fn all(&self) -> String {
        let page = self.app.get(FEED).await.ok();
        let view = "SELECT coalesce(json_agg(jsonb_strip_nulls(to_jsonb(n) - 'board' \
                      || jsonb_build_object('at', to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS\"Z\"'))) ORDER BY id), '[]') \
                    FROM weekboard.notifications n WHERE board = 'weekly'";
        assert_eq!(serde_json::from_str::<Value>(&self.world.sql(view).await).unwrap(), page["notifications"]);
        told(&page)
    }

    async fn call(&self, method: &str, path: &str, body: impl ToString) {
        self.app.call(method, &format!("/v1/{path}"), body).await.ok();
    }
}
