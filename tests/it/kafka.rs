//! Events from Kafka, on librdkafka's mock cluster, which speaks the real protocol.

use std::time::Duration;

use rdkafka::{
    ClientConfig, Offset, TopicPartitionList,
    admin::{AdminClient, AdminOptions, NewTopic, TopicReplication},
    consumer::{BaseConsumer, Consumer},
    mocking::MockCluster,
    producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer},
    types::{RDKafkaApiKey, RDKafkaRespErr},
};
use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const PARTITIONS: i32 = 4;
const TOTAL: &str = "SELECT coalesce(sum(points), 0) FROM weekboard.standings";
/// So that the partitions of a killed consumer move soon.
const IMPATIENT: &str = "session.timeout.ms=6000; heartbeat.interval.ms=500";

struct Topic {
    brokers: String,
    name: String,
    records_per_batch: &'static str,
}

impl Topic {
    fn mocked() -> (MockCluster<'static, DefaultProducerContext>, Self) {
        let cluster = MockCluster::new(1).unwrap();
        cluster.create_topic("events", PARTITIONS, 1).unwrap();
        let topic =
            Self { brokers: cluster.bootstrap_servers(), name: "events".to_owned(), records_per_batch: "10000" };
        (cluster, topic)
    }

    fn client(&self) -> ClientConfig {
        ClientConfig::new().set("bootstrap.servers", &self.brokers).clone()
    }

    fn flags(&self) -> [&str; 8] {
        let (brokers, name) = (&self.brokers, &self.name);
        ["--kafka-brokers", brokers, "--kafka-topic", name, "--kafka-group", name, "--kafka-config", IMPATIENT]
    }

    fn consumer(&self, world: &World) -> Served {
        Served::start(world.command(&["serve"]).args(self.flags()))
    }

    /// Deals the records to the partitions in turn, stamped in 2025-W01.
    fn produce(&self, records: impl IntoIterator<Item = impl ToString>) {
        let mut config = self.client();
        config
            .set("message.timeout.ms", "0")
            .set("queue.buffering.max.messages", "0")
            .set("batch.num.messages", self.records_per_batch);
        let producer: BaseProducer = config.create().unwrap();
        for (index, record) in records.into_iter().enumerate() {
            let payload = record.to_string();
            let record = BaseRecord::<(), _>::to(&self.name).payload(&payload).partition(index as i32 % PARTITIONS);
            producer.send(record.timestamp(time("2025-01-01T00:00:00Z").timestamp_millis())).unwrap();
        }
        producer.flush(Duration::from_secs(600)).unwrap();
    }

    /// How many records the group has committed.
    fn committed(&self) -> i64 {
        let consumer: BaseConsumer = self.client().set("group.id", &self.name).create().unwrap();
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_range(&self.name, 0, PARTITIONS - 1);
        let offsets = consumer.committed_offsets(partitions, Duration::from_secs(30)).unwrap().to_topic_map();
        offsets.into_values().map(|offset| if let Offset::Offset(offset) = offset { offset } else { 0 }).sum()
    }
}

async fn until_total(world: &World, total: i64) {
    eventually("the records are counted", async || world.sql(TOTAL).await == total.to_string()).await;
}

#[tokio::test]
async fn records_count_once_beside_http_and_bad_ones_become_dead_letters() {
    let (world, (_cluster, topic)) = (World::new().await, Topic::mocked());
    let app = world.instance(&topic.flags()).await;
    let twice = xp_at("a", 1, "2025-01-02T00:00:00Z");
    app.send([twice.clone()]).await;
    let bad = ["{oops".to_owned(), with(xp("b", 1), json!({"amuont": 5})).to_string(), String::new()];
    topic.produce(bad.into_iter().chain([twice, xp("a", 2), xp("b", 4)].map(|event| event.to_string())));
    eventually("all are committed", async || topic.committed() == 6).await;

    assert_eq!(app.top("weekly", "2025-W01").await, "1 b 4, 2 a 3", "a record's timestamp dates its event");
    let letters = "SELECT partition, \"offset\", split_part(cause, ':', 1) FROM weekboard.dead_letters ORDER BY 1";
    assert_eq!(world.sql(letters).await, "0 0 not valid JSON, 1 0 amuont, 2 0 not valid JSON");
    app.call("DELETE", "/v1/users/b", "").await.ok();
    assert_eq!(world.sql("SELECT partition FROM weekboard.dead_letters ORDER BY 1").await, "0, 2");
}

#[tokio::test]
async fn records_reach_the_feed() {
    let (world, (_cluster, topic)) = (World::new().await, Topic::mocked());
    let app = world.instance(&topic.flags()).await;
    app.put_board("weekly", json!({"notify_every": 1})).await;
    app.send([xp("a", 2), xp("b", 1)]).await;
    app.settle().await;
    world.set_time("2026-12-25T12:00:01Z");
    topic.produce([xp_at("b", 2, NOW)]);
    let told = "SELECT user_id, passed_by -> 0 ->> 'user_id' FROM weekboard.notifications";
    eventually("a is told of b", async || world.sql(told).await == "a b").await;
}

#[tokio::test]
async fn an_existing_topic_is_read_through_a_mapping_and_through_the_brokers_faults() {
    let (world, (cluster, topic)) = (World::new().await, Topic::mocked());
    let order = |id: i32| json!({"id": id, "buyer": {"id": u64::MAX}, "cents": 10, "note": "not ours"});
    topic.produce((0..10).map(order));
    let errors = |error| [error; 3];
    cluster.request_errors(RDKafkaApiKey::Fetch, &errors(RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION));
    cluster.request_errors(RDKafkaApiKey::OffsetCommit, &errors(RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_COORDINATOR));
    let mapping = ["--kafka-map", "event_id=id, user_id=buyer.id, amount=cents"];
    let app = world.instance(&[&topic.flags()[..], &mapping].concat()).await;
    until_total(&world, 100).await;

    cluster.broker_down(1).unwrap();
    assert_eq!(app.top("weekly", "2025-W01").await, "1 18446744073709551615 100");
    cluster.broker_up(1).unwrap();
    topic.produce((5..20).map(order));
    until_total(&world, 200).await;
    eventually("all are committed", async || topic.committed() == 25).await;
}

#[tokio::test]
async fn records_follow_segments_opt_outs_and_caps() {
    let (world, (_cluster, topic)) = (World::new().await, Topic::mocked());
    let app = world.instance(&topic.flags()).await;
    let policy = json!({"type": "linear", "terms": [{"kind": "xp", "daily_cap": 10}]});
    app.put_board("weekly", json!({"segment_by": "class", "group_size": null, "policy": policy})).await;
    app.call("PUT", "/v1/users/a/attributes", json!({"class": "4b"})).await.ok();
    app.call("PUT", "/v1/boards/weekly/opt-outs/c", "").await.ok();
    topic.produce([("a", 7), ("a", 7), ("b", 1), ("c", 5)].map(|(user, amount)| xp_at(user, amount, NOW)));
    eventually("all are committed", async || topic.committed() == 4).await;
    assert_eq!(
        world.sql("SELECT segment, user_id, points FROM weekboard.standings ORDER BY 2").await,
        "4b a 10, null b 1"
    );
}

#[tokio::test]
async fn a_time_format_reads_a_topics_own_times() {
    let (world, (_cluster, topic)) = (World::new().await, Topic::mocked());
    let at = |amount, time: serde_json::Value| with(xp("a", amount), json!({"occurred_at": time}));
    topic.produce([at(1, json!(1_797_552_000_000_000_i64)), at(2, json!("1797552000000000")), at(4, json!("soon"))]);
    let app = world.instance(&[&topic.flags()[..], &["--kafka-time-format", "epoch_us"]].concat()).await;
    eventually("all are committed", async || topic.committed() == 3).await;
    assert_eq!(app.top("weekly", "2026-W51").await, "1 a 3");
    assert_eq!(world.sql("SELECT split_part(cause, ':', 1) FROM weekboard.dead_letters").await, "occurred_at");
}

#[tokio::test]
async fn a_lost_database_pauses_it_and_no_offset_is_committed_meanwhile() {
    let (world, (_cluster, topic)) = (World::new().await, Topic::mocked());
    let (app, proxy) = world.instance_behind_proxy(&topic.flags()).await;
    topic.produce((0..8).map(|user| xp(user, 1)));
    eventually("the first are committed", async || topic.committed() == 8).await;

    proxy.set(Link::Down);
    topic.produce((0..20).map(|user| xp(user, 1)));
    eventually("the lag shows", async || app.metric("kafka_lag_records").await == 20.0).await;
    assert_eq!(topic.committed(), 8);
    proxy.set(Link::Up);
    until_total(&world, 28).await;
    eventually("the lag is gone", async || app.metric("kafka_lag_records").await == 0.0).await;
}

#[tokio::test]
async fn the_lag_falls_to_nothing_behind_a_transactional_producer() {
    let (world, (_cluster, topic)) = (World::new().await, Topic::mocked());
    let apps = [world.instance(&topic.flags()).await, world.instance(&topic.flags()).await];
    let patience = Duration::from_secs(60);
    let producer: BaseProducer = topic.client().set("transactional.id", "lessons").create().unwrap();
    producer.init_transactions(patience).unwrap();
    for transactions in 1..=2 {
        producer.begin_transaction().unwrap();
        for partition in 0..PARTITIONS {
            let payload = xp("a", 1).to_string();
            let record = BaseRecord::<(), _>::to(&topic.name).payload(&payload).partition(partition);
            producer.send(record.timestamp(time(NOW).timestamp_millis())).unwrap();
        }
        producer.flush(patience).unwrap();
        producer.commit_transaction(patience).unwrap();

        // In each partition, a transaction is its record and a marker.
        let offsets = i64::from(transactions * PARTITIONS * 2);
        eventually("the markers are committed too", async || topic.committed() == offsets).await;
        for app in &apps {
            let is_level = async || app.metric("kafka_up").await == 1.0 && app.metric("kafka_lag_records").await == 0.0;
            eventually("the lag is gone", is_level).await;
        }
        assert_eq!(world.sql(TOTAL).await, (transactions * PARTITIONS).to_string());
    }
}

#[tokio::test]
async fn settings_pass_through_unless_they_could_lose_events() {
    let (world, (_cluster, topic)) = (World::new().await, Topic::mocked());
    let start = async |config| world.try_instance(&[&topic.flags()[..], &["--kafka-config", config]].concat()).await;
    let secure = "security.protocol=SASL_SSL; sasl.mechanism=SCRAM-SHA-512; sasl.username=app; sasl.password=a=b";
    assert!(start(secure).await.is_ok());
    for (config, cause) in [("enable.auto.offset.store=true", "could be lost"), ("sasl.pasword=hush", "sasl.pasword")] {
        let refusal = format!("{:#}", start(config).await.err().unwrap());
        assert!(refusal.contains(cause) && !refusal.contains("hush"), "{refusal}");
    }
}

#[tokio::test]
async fn a_schema_id_is_skipped_and_a_tombstone_is_passed_over() {
    let (world, (_cluster, topic)) = (World::new().await, Topic::mocked());
    let app = world.instance(&topic.flags()).await;
    topic.produce([xp("a", 2), with(xp("b", 1), json!({"amuont": 5}))].map(|event| format!("\0\0\0\0\x07{event}")));
    let producer: BaseProducer = topic.client().create().unwrap();
    producer.send(BaseRecord::<_, [u8]>::to(&topic.name).key("a")).unwrap();
    producer.flush(Duration::from_secs(60)).unwrap();
    eventually("all are committed", async || topic.committed() == 3).await;

    assert_eq!(world.sql(TOTAL).await, "2");
    let letters = "SELECT count(*) FROM weekboard.dead_letters";
    assert_eq!(world.sql(letters).await, "1");
    app.call("DELETE", "/v1/users/b", "").await.ok();
    assert_eq!(world.sql(letters).await, "0");
}

#[tokio::test]
async fn a_failing_login_or_a_lost_broker_shows_in_the_log_and_in_a_metric() {
    let (world, (cluster, topic)) = (World::new().await, Topic::mocked());
    let until_it_shows = async |served: &Served| {
        eventually("it warns", async || served.log().contains("Kafka is unusable")).await;
        eventually("it is down", async || served.api.get("/metrics").await.text.contains("kafka_up 0")).await;
    };
    // The mock cluster takes no SASL login.
    let login = json!({"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN", "retry.backoff.ms": 100,
        "sasl.username": "$ConnectionString", "sasl.password": "Endpoint=sb://hub/;SharedAccessKey=hush-hush"});
    let mut serve = world.command(&["serve", "--kafka-config", &login.to_string()]);
    let refused = Served::start(serve.args(&topic.flags()[..6]));
    let working = topic.consumer(&world);
    until_it_shows(&refused).await;
    assert!(!refused.log().contains("hush-hush"));

    eventually("it is up", async || working.api.metric("kafka_up").await == 1.0).await;
    cluster.broker_down(1).unwrap();
    until_it_shows(&working).await;
    cluster.broker_up(1).unwrap();
    eventually("it is up again", async || working.api.metric("kafka_up").await == 1.0).await;
}

/// Of every hundred records one is bad and nine are repeats. One of two consumers is killed midway.
async fn survive_a_killed_consumer(world: &World, topic: &Topic, after_the_kill: impl AsyncFnOnce() -> Option<Served>) {
    const RECORDS: i64 = 100_000;
    let record = |index: i64| match index % 100 {
        0 => json!({"event_id": index}),
        1..=9 => json!({"event_id": index + 9, "user_id": (index + 9) % 1_000}),
        _ => json!({"event_id": index, "user_id": index % 1_000}),
    };
    let [doomed, _survivor] = [(); 2].map(|()| topic.consumer(world));
    topic.produce((0..RECORDS / 2).map(record));
    until_total(world, RECORDS / 2 * 9 / 10).await;

    let held = world.hold_scores("2025-W01").await;
    topic.produce((RECORDS / 2..RECORDS).map(record));
    eventually("it has records in hand", async || doomed.api.metric("queued_events").await > 0.0).await;
    doomed.signal(Signal::KILL);
    drop(held);
    let _replacement = after_the_kill().await;
    eventually("all are committed", async || topic.committed() == RECORDS).await;
    assert_eq!(world.sql(TOTAL).await, "90000");
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.dead_letters").await, "1000");
    world.verify().await;
}

#[tokio::test]
async fn a_consumer_that_is_killed_loses_nothing() {
    let (world, (_cluster, topic)) = (World::new().await, Topic::mocked());
    survive_a_killed_consumer(&world, &topic, async || None).await;
}

#[tokio::test]
#[ignore = "needs a broker of your own at WEEKBOARD_TEST_KAFKA; see docs/kafka.md"]
async fn on_a_real_broker() {
    let brokers = std::env::var("WEEKBOARD_TEST_KAFKA").expect("WEEKBOARD_TEST_KAFKA is not set");
    // Asked for an offset inside a batch, Tansu 0.6.0 skips the rest of that batch.
    let topic = Topic { brokers, name: format!("weekboard-test-{:x}", fastrand::u64(..)), records_per_batch: "1" };
    let admin: AdminClient<_> = topic.client().create().unwrap();
    let wanted = NewTopic::new(&topic.name, PARTITIONS, TopicReplication::Fixed(1));
    admin.create_topics([&wanted], &AdminOptions::new()).await.unwrap().remove(0).unwrap();

    // It also hands on a dead member's partitions only when a new member joins.
    let world = World::new().await;
    let replace = async || {
        let group = || admin.inner().fetch_group_list(Some(&topic.name), Duration::from_secs(30)).unwrap();
        eventually("the broker drops the dead member", async || group().groups()[0].members().len() == 1).await;
        Some(topic.consumer(&world))
    };
    survive_a_killed_consumer(&world, &topic, replace).await;
}

#[tokio::test]
async fn a_wrong_clock_pauses_the_consumer_and_refuses_no_record() {
    let ((_cluster, topic), world) = (Topic::mocked(), World::new().await);
    let lesson = |user| xp_at(user, 1, &chrono::Utc::now().to_rfc3339());
    let clock = WrongClock::ahead_by(0);
    let consumer = Served::start(clock.on(world.command(&["serve"])).args(topic.flags()));
    topic.produce([lesson(0)]);
    eventually("the first record counts", async || world.sql(TOTAL).await == "1").await;
    // By this clock the next ones are dated in the future.
    clock.set(-3_600);
    topic.produce((1..9).map(lesson));
    eventually("it pauses", async || consumer.log().contains("Kafka is paused")).await;
    assert_eq!(world.sql(TOTAL).await, "1");
    clock.set(0);
    eventually("they count", async || world.sql(TOTAL).await == "9").await;
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.dead_letters").await, "0");
}
