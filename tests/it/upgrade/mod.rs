//! A database that an earlier release made gives the same answers, and goes on counting.

mod schema_11;
mod schema_2;

use serde::Deserialize;
use serde_json::Value;

use crate::support::*;

/// What the release answered. The fixture's README has the format.
#[derive(Deserialize)]
struct Answers {
    json: Vec<(String, Value)>,
    ndjson: Vec<(String, Value)>,
    csv: Vec<(String, String)>,
    sql: Vec<(String, Vec<String>)>,
}

/// A database that a release made.
pub struct Fixture {
    version: u32,
    dump: &'static str,
    answers: &'static str,
    /// A time at which the answers hold.
    now: &'static str,
}

pub const SCHEMA_2: Fixture = Fixture {
    version: 2,
    dump: include_str!("../../fixtures/schema_2/dump.sql"),
    answers: include_str!("../../fixtures/schema_2/answers.json"),
    now: NOW,
};

pub const SCHEMA_11: Fixture = Fixture {
    version: 11,
    dump: include_str!("../../fixtures/schema_11/dump.sql"),
    answers: include_str!("../../fixtures/schema_11/answers.json"),
    now: "2025-03-31T00:06:00Z",
};

/// A later release may add fields to an object, and change nothing else.
fn assert_keeps(released: &Value, now: &Value, place: &str) {
    match (released, now) {
        (Value::Object(released), Value::Object(now)) => {
            for (name, value) in released {
                let place = format!("{place} .{name}");
                assert_keeps(value, now.get(name).unwrap_or_else(|| panic!("{place} is gone")), &place);
            }
        }
        (Value::Array(released), Value::Array(now)) => {
            assert_eq!(now.len(), released.len(), "the length of {place}: {now:?}");
            for (index, (released, now)) in released.iter().zip(now).enumerate() {
                assert_keeps(released, now, &format!("{place} [{index}]"));
            }
        }
        _ => assert_eq!(now, released, "{place}"),
    }
}

impl Fixture {
    pub async fn restored(&self) -> World {
        let world = World::new().await;
        world.set_time(self.now);
        world.psql(self.dump);
        assert_eq!(world.sql("SELECT max(version) FROM weekboard.migrations").await, self.version.to_string());
        world
    }

    async fn upgraded(&self) -> (World, Instance) {
        let world = self.restored().await;
        let app = world.instance(&[]).await;
        app.settle().await;
        (world, app)
    }

    async fn assert_released_answers(&self, world: &World, app: &Instance) {
        let answers: Answers = serde_json::from_str(self.answers).unwrap();
        for (path, released) in answers.json {
            assert_keeps(&released, &app.get(&path).await.ok(), &path);
        }
        for (path, released) in answers.ndjson {
            let reply = app.get(&path).await;
            let rows = reply.text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
            assert_eq!(reply.status, 200, "{reply:?}");
            assert_keeps(&released, &Value::from_iter(rows), &path);
        }
        for (path, released) in answers.csv {
            assert_eq!(app.get(&path).await.text, released, "{path}");
        }
        for (query, released) in answers.sql {
            assert_eq!(world.psql(&query).lines().collect::<Vec<_>>(), released, "{query}");
        }
    }
}
