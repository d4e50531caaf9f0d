//! The librdkafka client: its settings, and its life from subscribing to closing.

use std::{
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use rdkafka::{
    ClientConfig,
    consumer::{Consumer, StreamConsumer},
    error::{KafkaError, KafkaResult},
    message::BorrowedMessage,
};
use serde_json::{Map, Value};
use tokio::{sync::oneshot, time::timeout};

use super::{Source, lag};
use crate::metrics::Metrics;

const MEASURE_EVERY: Duration = Duration::from_secs(2);
/// How often a consumer that gets no records stores its position even so.
const STORE_EVERY: Duration = Duration::from_secs(1);
/// About one warning a minute.
const FAILURES_PER_WARNING: u64 = 15;
const CLOSE_TIME_LIMIT: Duration = Duration::from_secs(5);
/// librdkafka commits only the offsets that are stored by hand, after PostgreSQL has committed.
const FIXED: [(&str, &str); 2] = [("enable.auto.offset.store", "false"), ("enable.auto.commit", "true")];
const DEFAULTS: [(&str, &str); 5] = [
    ("client.id", "weekboard"),
    ("auto.offset.reset", "earliest"),
    ("auto.commit.interval.ms", "1000"),
    ("queued.max.messages.kbytes", "16384"),
    // The default of a second would idle the consumer each time its small queue has filled.
    ("fetch.queue.backoff.ms", "50"),
];

pub struct Client {
    // Dropped first, so that the thread's handle is the last.
    pub consumer: Arc<StreamConsumer>,
    in_use: mpsc::Sender<()>,
    closed: oneshot::Receiver<()>,
}

impl Client {
    /// Whatever blocks is done by a thread: measuring the lag, and in the end closing the consumer.
    pub fn start(source: &Source<'_>, metrics: Arc<Metrics>) -> anyhow::Result<Self> {
        let consumer = Arc::new(subscribe(source)?);
        let ((in_use, dropped), (open, closed)) = (mpsc::channel(), oneshot::channel());
        let (handle, topics) = (consumer.clone(), Vec::from_iter(source.topics.iter().map(ToString::to_string)));
        std::thread::spawn(move || {
            let mut failures = 0_u64;
            while dropped.recv_timeout(MEASURE_EVERY) == Err(RecvTimeoutError::Timeout) {
                match lag::measure(&handle, &topics) {
                    Ok(records) => {
                        metrics.kafka_lag.set(records);
                        failures = 0;
                    }
                    Err(error) => {
                        if failures.is_multiple_of(FAILURES_PER_WARNING) {
                            tracing::warn!(%error, "Kafka is unusable; check its brokers, topics and credentials");
                        }
                        failures += 1;
                    }
                }
                metrics.kafka_up.set((failures == 0).into());
            }
            drop((handle, open));
        });
        Ok(Self { consumer, in_use, closed })
    }

    /// Lets all that has been delivered be committed, so PostgreSQL must have it, and waits for the next record.
    pub async fn acknowledge_and_wait(&self) -> KafkaResult<BorrowedMessage<'_>> {
        loop {
            // The position, unlike the last record's offset, also passes the markers that end transactions.
            if let Err(error) = self.consumer.position().and_then(|position| self.consumer.store_offsets(&position)) {
                tracing::debug!(%error, "the partitions have moved, and their new owner will repeat these records");
            }
            if let Ok(delivery) = timeout(STORE_EVERY, self.consumer.recv()).await {
                return delivery;
            }
        }
    }

    /// Commits the stored offsets and leaves the group, unless the brokers take too long.
    pub async fn close(self) {
        drop((self.consumer, self.in_use));
        let _ = timeout(CLOSE_TIME_LIMIT, self.closed).await;
    }
}

fn subscribe(source: &Source<'_>) -> anyhow::Result<StreamConsumer> {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", source.brokers).set("group.id", source.group);
    for (name, value) in DEFAULTS.into_iter().chain(FIXED) {
        config.set(name, value);
    }
    for (name, value) in overrides(source.overrides)? {
        ensure!(
            FIXED.iter().all(|(fixed, _)| *fixed != name),
            "WEEKBOARD_KAFKA_CONFIG: {name} cannot be set, or events could be lost"
        );
        config.set(name, value);
    }
    let consumer: StreamConsumer = config.create().map_err(|error| match error {
        // Its own message would print the value, which may be a password.
        KafkaError::ClientConfig(_, cause, name, _) => anyhow!("WEEKBOARD_KAFKA_CONFIG: {name}: {cause}"),
        other => anyhow!(other).context("cannot create the Kafka consumer"),
    })?;
    consumer.subscribe(&source.topics).context("cannot subscribe to WEEKBOARD_KAFKA_TOPIC")?;
    Ok(consumer)
}

/// Pairs have no way to escape a `;`, and one that was added would change the meaning of some password.
fn overrides(text: &str) -> anyhow::Result<Vec<(String, String)>> {
    const FORMS: &str =
        "WEEKBOARD_KAFKA_CONFIG must be name=value pairs separated by ';', or a JSON object if a value holds a ';'";
    if text.starts_with('{') {
        let settings: Map<String, Value> = serde_json::from_str(text).context(FORMS)?;
        let plain = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        return Ok(settings.into_iter().map(|(name, value)| (name, plain(value))).collect());
    }
    let pairs = text.split([';', '\n']).filter(|pair| !pair.trim().is_empty()).map(|pair| {
        let (name, value) = pair.split_once('=').context(FORMS)?;
        Ok((name.trim().to_owned(), value.trim().to_owned()))
    });
    pairs.collect()
}
