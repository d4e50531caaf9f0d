//! A database that an earlier release made gives the same answers, and goes on counting.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::*;

/// What the release answered. The fixture's README has the format.
#[derive(Deserialize)]
struct Answers {
    json: Vec<(String, Value)>,
    ndjson: Vec<(String, Value)>,
    csv: Vec<(String, String)>,
    sql: Vec<(String, Vec<String>)>,
}

fn answers() -> Answers {
    serde_json::from_str(include_str!("../fixtures/schema_2/answers.json")).unwrap()
}

fn psql(world: &World, script: &str) -> String {
    let mut psql = Postgres::shared().program("psql");
    psql.args(["-XqAt", "-v", "ON_ERROR_STOP=1", "--dbname", &world.url]);
    run(psql.env("PGCLIENTENCODING", "UTF8").env("PGTZ", "UTC").env("PGDATESTYLE", "ISO"), script.as_bytes()).ok()
}

/// A database at schema version 2.
pub async fn restored() -> World {
    let world = World::new().await;
    psql(&world, include_str!("../fixtures/schema_2/dump.sql"));
    assert_eq!(world.sql("SELECT max(version) FROM weekboard.migrations").await, "2");
    world
}

async fn upgraded() -> (World, Instance) {
    let world = restored().await;
    let app = world.instance(&[]).await;
    app.settle().await;
    (world, app)
}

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

async fn assert_released_answers(world: &World, app: &Instance) {
    let answers = answers();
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
        assert_eq!(psql(world, &query).lines().collect::<Vec<_>>(), released, "{query}");
    }
}

#[tokio::test]
async fn schema_2_gives_the_answers_of_its_release() {
    let (world, app) = upgraded().await;
    assert_released_answers(&world, &app).await;
    assert_eq!(app.get("/v1/boards/retired").await.status, 404);
    assert_eq!(app.get("/v1/boards/recent/groups/0?period=2025-03-03").await.status, 410);
    world.verify().await;
}

#[tokio::test]
async fn schema_2_goes_on_counting_each_event_once() {
    let (world, app) = upgraded().await;
    let outcome = async |user_id: &str, event_id: &str| {
        let event = with(xp_at(user_id, 40, "2025-03-03T09:00:00Z"), json!({"event_id": event_id}));
        let receipt = app.send([event]).await;
        app.settle().await;
        ["accepted", "duplicates", "ignored"].map(|count| receipt[count].as_u64().unwrap())
    };
    assert_eq!(outcome("owl", "first").await, [0, 1, 0]);
    assert_eq!(outcome("erased", "first").await, [0, 0, 1]);
    assert_released_answers(&world, &app).await;

    // The last is a day later, and gains by carry alone.
    let periods = [("weekly", "2025-W10"), ("ever", "all"), ("seoul", "2025-03-03"), ("seoul", "2025-03-04")];
    let points = async || {
        let mut points = Vec::new();
        for (board, period) in periods {
            let ranking = app.get(&format!("/v1/boards/{board}/ranking?user_id=owl&period={period}")).await.ok();
            points.push(ranking["me"]["points"].as_f64().unwrap());
        }
        points
    };
    let before = points().await;
    assert_eq!(outcome("owl", "after-the-upgrade").await, [1, 0, 0]);
    let gains = points().await.into_iter().zip(before).map(|(after, before)| format!("{:.3}", after - before));
    assert_eq!(gains.collect::<Vec<_>>(), ["40.000", "40.000", "40.000", "0.400"]);
    world.verify().await;
}

#[tokio::test]
async fn schema_2_rebuilds_to_the_same_standings() {
    let (world, app) = upgraded().await;
    for (board, from, to) in [
        ("weekly", "2025-W10", "2025-W12"),
        ("seoul", "2025-03-03", "2025-03-05"),
        ("quests", "2025-03", "2025-03"),
        ("ever", "all", "all"),
    ] {
        app.job(board, "rebuilds", json!({"from": from, "to": to})).await;
    }
    assert_released_answers(&world, &app).await;
    world.verify().await;
}
