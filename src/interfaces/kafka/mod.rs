//! Events from Kafka: one JSON event a record. Delivery is at least once, and the ledger's key
//! turns that into exactly once.

mod client;
mod lag;

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use chrono::{DateTime, Utc};
use futures_util::FutureExt;
use rdkafka::{Message, error::KafkaResult, message::BorrowedMessage};
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use self::client::Client;
use crate::{
    engine::{CHUNK, DeadLetter, Engine},
    error::{Error, Result},
    rules::{
        Fault,
        event::{Event, Field},
        mapping::{Mapping, Record},
        text::check_id,
    },
};

const RETRY: Duration = Duration::from_millis(500);
const KEPT_PAYLOAD_BYTES: usize = 16 << 10;

pub struct Source<'a> {
    pub brokers: &'a str,
    pub topics: Vec<&'a str>,
    pub group: &'a str,
    pub renames: Vec<&'a str>,
    pub time_format: Option<&'a str>,
    pub overrides: &'a str,
}

pub struct Consumer {
    client: Client,
    mapping: Mapping,
    engine: Arc<Engine>,
}

#[derive(Default)]
struct Records {
    events: Vec<Event>,
    letters: Vec<DeadLetter>,
}

impl Consumer {
    pub fn new(source: Source<'_>, engine: Arc<Engine>) -> anyhow::Result<Self> {
        let renames = source.renames.iter().map(|pair| pair.parse().map_err(anyhow::Error::msg));
        let time_format = source.time_format.map(str::parse).transpose().map_err(anyhow::Error::msg);
        let mapping = Mapping {
            renames: renames.collect::<Result<_, _>>().context("WEEKBOARD_KAFKA_MAP is wrong")?,
            time_format: time_format.context("WEEKBOARD_KAFKA_TIME_FORMAT is wrong")?,
        };
        Ok(Self { client: Client::start(&source, engine.metrics.clone())?, mapping, engine })
    }

    pub async fn run(self, stopping: CancellationToken) {
        let consuming = async {
            loop {
                let records = self.receive().await;
                self.store(records).await;
            }
        };
        // A batch that is cut off here has no stored offset, and will be delivered again.
        stopping.run_until_cancelled(consuming).await;
        self.client.close().await;
    }

    /// Waits for one record, and takes those that have already arrived behind it.
    async fn receive(&self) -> Records {
        let mut records = Records::default();
        let first = self.client.acknowledge_and_wait().await;
        let now = self.trusted_time().await;
        self.take(first, now, &mut records);
        for _ in 1..CHUNK {
            let Some(delivery) = self.client.consumer.recv().now_or_never() else { break };
            self.take(delivery, now, &mut records);
        }
        records
    }

    /// By a wrong clock, sound records would be refused as dated in the future.
    async fn trusted_time(&self) -> DateTime<Utc> {
        if let Err(error) = self.engine.clock.check() {
            tracing::warn!(%error, "Kafka is paused until the clocks agree");
        }
        while self.engine.clock.check().is_err() {
            tokio::time::sleep(RETRY).await;
        }
        self.engine.clock.now()
    }

    fn take(&self, delivery: KafkaResult<BorrowedMessage<'_>>, now: DateTime<Utc>, records: &mut Records) {
        let record = match delivery {
            Ok(record) => record,
            Err(error) => return tracing::warn!(%error, "Kafka reports an error; the client goes on trying"),
        };
        // A tombstone only tells the brokers what to compact.
        let Some(payload) = record.payload() else { return };
        let json = serde_json::from_slice::<&RawValue>(without_schema_id(payload));
        let timestamp = record.timestamp().to_millis().and_then(DateTime::<Utc>::from_timestamp_millis);
        let event = match &json {
            Ok(json) => self.mapping.event(json, timestamp, now),
            Err(error) => Err(vec![Fault::new("", format!("not valid JSON: {error}"))]),
        };
        match event {
            Ok(event) => records.events.push(event),
            Err(faults) => records.letters.push(DeadLetter {
                topic: record.topic().to_owned(),
                partition: record.partition(),
                offset: record.offset(),
                cause: Fault::join(&faults),
                payload: Some(payload[..payload.len().min(KEPT_PAYLOAD_BYTES)].to_vec()),
                user_id: json.ok().and_then(|json| {
                    let (draft, _) = self.mapping.draft(&Record::new(json, None).ok()?);
                    draft.get(Field::UserId).filter(|id| check_id(id).is_ok()).map(str::to_owned)
                }),
            }),
        }
    }

    /// Tries until PostgreSQL has the records, however long that takes: the next wait lets their offsets be committed.
    async fn store(&self, Records { events, letters }: Records) {
        let events = Arc::new(events);
        while let Err(error) = self.try_store(&events, &letters).await {
            tracing::warn!(error = error.with_cause(), "Kafka is paused until its records can be stored");
            tokio::time::sleep(RETRY).await;
        }
    }

    async fn try_store(&self, events: &Arc<Vec<Event>>, letters: &[DeadLetter]) -> Result<(), Error> {
        if !events.is_empty() {
            self.engine.submit_in_parts(events.clone()).await?;
        }
        if !letters.is_empty() {
            self.engine.keep_dead_letters(letters).await?;
        }
        Ok(())
    }
}

/// A schema registry's serializer puts a zero byte and a four-byte id first. No JSON starts so.
fn without_schema_id(payload: &[u8]) -> &[u8] {
    match payload {
        [0, _, _, _, _, json @ ..] => json,
        json => json,
    }
}
