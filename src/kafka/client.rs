//! The librdkafka client: its settings, and what it reports.

use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use rdkafka::{
    ClientConfig, ClientContext, Statistics,
    consumer::{Consumer, ConsumerContext, StreamConsumer},
    error::KafkaError,
};

use super::Source;
use crate::metrics::Metrics;

/// librdkafka commits only the offsets that are stored by hand, after PostgreSQL has committed.
const FIXED: [(&str, &str); 2] = [("enable.auto.offset.store", "false"), ("enable.auto.commit", "true")];
const DEFAULTS: [(&str, &str); 6] = [
    ("client.id", "weekboard"),
    ("auto.offset.reset", "earliest"),
    ("auto.commit.interval.ms", "1000"),
    ("statistics.interval.ms", "1000"),
    ("queued.max.messages.kbytes", "16384"),
    // The default of a second would idle the consumer each time its small queue has filled.
    ("fetch.queue.backoff.ms", "50"),
];

pub struct Reporter(Arc<Metrics>);

impl ClientContext for Reporter {
    fn stats(&self, statistics: Statistics) {
        let partitions = statistics.topics.values().flat_map(|topic| topic.partitions.values());
        // Until a partition's first commit its lag is unknown, and all that it holds is waiting.
        let lags = partitions.filter(|partition| partition.desired).map(|partition| match partition.consumer_lag {
            ..0 => partition.hi_offset.max(0) - partition.lo_offset.max(0),
            lag => lag,
        });
        self.0.kafka_lag.set(lags.sum());
    }
}

impl ConsumerContext for Reporter {}

pub fn subscribe(source: &Source<'_>, metrics: Arc<Metrics>) -> anyhow::Result<StreamConsumer<Reporter>> {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", source.brokers).set("group.id", source.group);
    for (name, value) in DEFAULTS.into_iter().chain(FIXED) {
        config.set(name, value);
    }
    for setting in source.overrides.split([';', '\n']).filter(|setting| !setting.trim().is_empty()) {
        let (name, value) =
            setting.split_once('=').context("WEEKBOARD_KAFKA_CONFIG must be name=value pairs separated by ';'")?;
        let name = name.trim();
        ensure!(
            FIXED.iter().all(|(fixed, _)| *fixed != name),
            "WEEKBOARD_KAFKA_CONFIG: {name} cannot be set, or events could be lost"
        );
        config.set(name, value.trim());
    }
    let consumer: StreamConsumer<Reporter> =
        config.create_with_context(Reporter(metrics)).map_err(|error| match error {
            // Its own message would print the value, which may be a password.
            KafkaError::ClientConfig(_, cause, name, _) => anyhow!("WEEKBOARD_KAFKA_CONFIG: {name}: {cause}"),
            other => anyhow!(other).context("cannot create the Kafka consumer"),
        })?;
    consumer.subscribe(&source.topics).context("cannot subscribe to WEEKBOARD_KAFKA_TOPIC")?;
    Ok(consumer)
}
