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
    pub feed_lag: FloatGauge,
    pub prune_lag: FloatGauge,
    pub clock_skew: FloatGauge,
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
        fn new<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            add(registry, name, help, M::default())
        }
        let seconds: fn() -> Histogram = || Histogram::new(exponential_buckets(0.000_25, 2.0, 16));
        let sizes = Histogram::new(exponential_buckets(1.0, 4.0, 8));
        let mut registry = Registry::with_prefix("weekboard");
        let r = &mut registry;
        Self {
            request_seconds: add(r, "request_seconds", "Time to answer", Family::new_with_constructor(seconds)),
            events: new(r, "events", "Valid events, by outcome"),
            unscored_events: new(r, "unscored_events", "Accepted events that no board scored, by kind"),
            labelled_kinds: Mutex::default(),
            batch_events: add(r, "batch_events", "Events per transaction", sizes),
            batch_seconds: add(r, "batch_seconds", "Time to commit a batch", seconds()),
            queued_events: new(r, "queued_events", "Events waiting for a commit"),
            group_reads: new(r, "group_reads", "Groups read, by source"),
            cache_bytes: new(r, "cache_bytes", "Size of the cached groups"),
            snapshot_bytes: new(r, "snapshot_bytes", "Size of the copies of large groups"),
            streams: new(r, "streams", "Open streams"),
            change_log_lag: new(r, "change_log_lag_seconds", "Time since the change log was read"),
            redis_lag: new(r, "redis_lag_seconds", "How far Redis is behind; +Inf if unusable"),
            #[cfg(feature = "kafka")]
            kafka_lag: new(r, "kafka_lag_records", "Records that the group has not committed"),
            #[cfg(feature = "kafka")]
            kafka_up: new(r, "kafka_up", "1 while the brokers answer for the topics, else 0"),
            #[cfg(feature = "kafka")]
            dead_letters: new(r, "dead_letters", "Kafka records refused"),
            upkeep_failures: new(r, "upkeep_failures", "Steps of background work that failed"),
            task_panics: new(r, "task_panics", "Panics, by the task that had them"),
            webhook_attempts: new(r, "webhook_attempts", "Attempts to deliver a webhook, by outcome"),
            webhooks_pending: new(r, "webhooks_pending", "Webhook messages yet to be delivered"),
            close_lag: new(r, "close_lag_seconds", "How long a period has been due to close"),
            feed_lag: new(r, "feed_lag_seconds", "How long a change has waited for the feed, beyond notify_every"),
            prune_lag: new(r, "prune_lag_seconds", "How far the deleting of old events is behind keep_days"),
            clock_skew: new(r, "clock_skew_seconds", "How far this clock is ahead of the database's"),
            carry_backlog: new(r, "carry_backlog_periods", "Periods with carry to hand on"),
            carry_queue: new(r, "carry_queue_users", "Users whose carry is on its way"),
            mean_group_size: new(r, "mean_group_size", "Players per group in the current period"),
            period_elapsed: new(r, "period_elapsed_ratio", "How much of the current period has passed"),
            target_group_size: new(r, "target_group_size", "The board's group_size"),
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
