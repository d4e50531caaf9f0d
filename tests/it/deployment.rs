//! The files that are shipped for running the service agree with the binary.

use std::{
    backtrace::Backtrace,
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use serde_json::json;
use weekboard::Clock;

use crate::support::*;

/// These tie the containers together, so the shell's own must not replace them.
const FIXED_BY_COMPOSE: [&str; 3] = ["DATABASE_URL", "REDIS_URL", "WEEKBOARD_LISTEN"];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

#[tokio::test]
async fn compose_passes_on_every_setting() {
    let world = World::new().await;
    let help = world.cli(&["serve", "--help"]).await.ok();
    let variables = Vec::from_iter(help.split("[env:").skip(1).map(|rest| words(rest).next().unwrap()));
    assert!(variables.contains(&"WEEKBOARD_KAFKA_CONFIG") && variables.contains(&"WEEKBOARD_LOG"), "{help}");

    let (_, environment) = include_str!("../../compose.yaml").split_once("    environment:\n").unwrap();
    let entries = environment.lines().map_while(|line| line.strip_prefix("      "));
    let passed = BTreeMap::from_iter(entries.filter_map(|entry| entry.split_once(": ")));
    let mut serve = world.command(&["serve"]);
    for name in variables {
        let value = passed.get(name).unwrap_or_else(|| panic!("compose.yaml does not pass on {name}"));
        assert_eq!(value.starts_with(&format!("${{{name}:")), !FIXED_BY_COMPOSE.contains(&name), "{name}: {value}");
        if let Some((_, default)) = value.trim_end_matches('}').split_once(":-") {
            serve.env(name, default);
        }
    }
    assert_eq!(Served::start(&mut serve).api.get("/readyz").await.status, 200, "its defaults start a server");
}

#[tokio::test]
async fn the_alerts_name_only_metrics_that_exist() {
    // A metric with labels is listed once it has a value, so each is given one, a panic included.
    let (world, broken) = (World::new().await, Arc::new(AtomicBool::new(true)));
    let clock = Clock::from_fn(move || {
        let is_hit = broken.load(Relaxed) && Backtrace::force_capture().to_string().contains("try_commit");
        assert!(!(is_hit && broken.swap(false, Relaxed)), "the clock is broken");
        time(NOW)
    });
    let app = world.instance_on(clock, &[]).await.unwrap();
    let policy = json!({"type": "linear", "terms": [{"kind": "xp", "weight": 1}]});
    app.put_board("weekly", json!({"policy": policy})).await;
    app.post_events(xp("a", 1)).await.problem(503, "writer");
    eventually("the panic is counted", async || app.metric("task_panics_total{task=\"writer\"}").await == 1.0).await;
    app.send([xp("a", 1), event("a", "misspelt", 1)]).await;
    app.ranking("user_id=a").await;

    let metrics = app.get("/metrics").await.text;
    let served = BTreeSet::from_iter(metrics.lines().filter_map(|line| line.split(['{', ' ']).next()));
    let rules = [
        include_str!("../../examples/prometheus/alerts.yml"),
        #[cfg(feature = "kafka")]
        include_str!("../../examples/prometheus/kafka-alerts.yml"),
    ];
    let named = BTreeSet::from_iter(rules.into_iter().flat_map(words).filter(|word| word.starts_with("weekboard_")));
    assert!(named.contains("weekboard_streams"));
    assert!(named.is_subset(&served), "/metrics lacks {:?}", named.difference(&served).collect::<Vec<_>>());
}

#[test]
fn every_alert_is_explained_and_has_a_test() {
    let alerts = |text| BTreeSet::from_iter(words(text).filter(|word| word.starts_with("Weekboard") && word.len() > 9));
    let shipped = alerts(concat!(
        include_str!("../../examples/prometheus/alerts.yml"),
        include_str!("../../examples/prometheus/kafka-alerts.yml")
    ));
    assert!(shipped.contains("WeekboardErrors"));
    assert_eq!(alerts(include_str!("../../docs/operations.md")), shipped);
    assert_eq!(alerts(include_str!("../../examples/prometheus/alerts.test.yml")), shipped);
}
