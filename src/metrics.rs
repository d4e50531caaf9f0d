//! What the service reports to Prometheus.

use std::{collections::HashSet, sync::atomic::AtomicU64};

use parking_lot::Mutex;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

/// Senders choose kinds, so only the first so many get a label of their own.
const MAX_KIND_LABELS: usize = 100;

type FloatGauge = Gauge<f64, AtomicU64>;
type Label<V> = [(&'static str, V); 1];
type Histograms<L> = Family<L, Histogram, fn() -> Histogram>;

#[derive(Debug, Clone, PartialEq, Eq, Hash, prometheus_client::encoding::EncodeLabelSet)]
pub struct RequestLabels {
    pub route: String,
    pub status: u16,
}

pub struct Metrics {
    registry: Registry,
    pub request_seconds: Histograms<RequestLabels>,
    pub events: Family<Label<&'static str>, Counter>,
    unscored_events: Family<Label<String>, Counter>,
    labelled_kinds: Mutex<HashSet<String>>,
    pub batch_events: Histogram,
    pub batch_seconds: Histogram,
    pub queued_events: Gauge,
    pub group_reads: Family<Label<&'static str>, Counter>,
    pub cache_bytes: Gauge,
    pub snapshot_bytes: Gauge,
    pub streams: Gauge,
    pub change_log_lag: FloatGauge,
    pub redis_lag: FloatGauge,
    #[cfg(feature = "kafka")]
    pub kafka_lag: Gauge,
    #[cfg(feature = "kafka")]
    pub kafka_up: Gauge,
    #[cfg(feature = "kafka")]
    pub dead_letters: Counter,
    pub upkeep_failures: Counter,
    pub task_panics: Family<Label<&'static str>, Counter>,
    pub webhook_attempts: Family<Label<&'static str>, Counter>,
    pub webhooks_pending: Gauge,
    pub close_lag: FloatGauge,
    pub carry_queue: Gauge,
    pub carry_backlog: Gauge,
    pub mean_group_size: Family<Label<String>, FloatGauge>,
    pub period_elapsed: Family<Label<String>, FloatGauge>,
    pub target_group_size: Family<Label<String>, Gauge>,
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let seconds: fn() -> Histogram = || Histogram::new(exponential_buckets(0.000_25, 2.0, 16));
        let sizes = Histogram::new(exponential_buckets(1.0, 4.0, 8));
        let mut registry = Registry::with_prefix("weekboard");
        let r = &mut registry;
        Self {
            request_seconds: add(r, "request_seconds", "Time to answer", Family::new_with_constructor(seconds)),
            events: add(r, "events", "Valid events, by outcome", Family::default()),
            unscored_events: add(
                r,
                "unscored_events",
                "Accepted events that no board scored, by kind",
                Family::default(),
            ),
            labelled_kinds: Mutex::default(),
            batch_events: add(r, "batch_events", "Events per transaction", sizes),
            batch_seconds: add(r, "batch_seconds", "Time to commit a batch", seconds()),
            queued_events: add(r, "queued_events", "Events waiting for a commit", Gauge::default()),
            group_reads: add(r, "group_reads", "Groups read, by source", Family::default()),
            cache_bytes: add(r, "cache_bytes", "Size of the cached groups", Gauge::default()),
            snapshot_bytes: add(r, "snapshot_bytes", "Size of the copies of large groups", Gauge::default()),
            streams: add(r, "streams", "Open streams", Gauge::default()),
            change_log_lag: add(r, "change_log_lag_seconds", "Time since the change log was read", Gauge::default()),
            redis_lag: add(r, "redis_lag_seconds", "How far Redis is behind; +Inf if unusable", Gauge::default()),
            #[cfg(feature = "kafka")]
            kafka_lag: add(r, "kafka_lag_records", "Records that the group has not committed", Gauge::default()),
            #[cfg(feature = "kafka")]
            kafka_up: add(r, "kafka_up", "1 while the brokers answer for the topics, else 0", Gauge::default()),
            #[cfg(feature = "kafka")]
            dead_letters: add(r, "dead_letters", "Kafka records refused", Counter::default()),
            upkeep_failures: add(r, "upkeep_failures", "Steps of background work that failed", Counter::default()),
            task_panics: add(r, "task_panics", "Panics, by the task that had them", Family::default()),
            webhook_attempts: add(
                r,
                "webhook_attempts",
                "Attempts to deliver a webhook, by outcome",
                Family::default(),
            ),
            webhooks_pending: add(r, "webhooks_pending", "Webhook messages yet to be delivered", Gauge::default()),
            close_lag: add(r, "close_lag_seconds", "How long a period has been due to close", Gauge::default()),
            carry_backlog: add(r, "carry_backlog_periods", "Periods with carry to hand on", Gauge::default()),
            carry_queue: add(r, "carry_queue_users", "Users whose carry is on its way", Gauge::default()),
            mean_group_size: add(r, "mean_group_size", "Players per group in the current period", Family::default()),
            period_elapsed: add(
                r,
                "period_elapsed_ratio",
                "How much of the current period has passed",
                Family::default(),
            ),
            target_group_size: add(r, "target_group_size", "The board's group_size", Family::default()),
            registry,
        }
    }
}

impl Metrics {
    pub fn count_events(&self, outcome: &'static str, events: usize) {
        self.events.get_or_create(&[("outcome", outcome)]).inc_by(events as u64);
    }

    pub fn count_unscored(&self, kind: &str) {
        let mut labelled = self.labelled_kinds.lock();
        if labelled.len() < MAX_KIND_LABELS {
            labelled.insert(kind.to_owned());
        }
        let label = if labelled.contains(kind) { kind } else { "(other)" };
        self.unscored_events.get_or_create(&[("kind", label.to_owned())]).inc();
    }

    pub fn count_read(&self, source: &'static str) {
        self.group_reads.get_or_create(&[("source", source)]).inc();
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("writing to a String cannot fail");
        text
    }
}
