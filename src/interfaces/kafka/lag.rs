//! How far the consumer group is behind, by asking the brokers. librdkafka's own statistics
//! arrive only while records are being taken, and so stand still just when the lag matters.

use std::time::Duration;

use rdkafka::{
    Offset, TopicPartitionList,
    consumer::{Consumer, StreamConsumer},
    error::{KafkaError, KafkaResult},
};

const TIME_LIMIT: Duration = Duration::from_secs(2);

/// The records in all partitions of `topics` that the group has not committed. It blocks.
pub fn measure(consumer: &StreamConsumer, topics: &[String]) -> KafkaResult<i64> {
    let mut partitions = TopicPartitionList::new();
    for name in topics {
        for topic in consumer.fetch_metadata(Some(name), TIME_LIMIT)?.topics() {
            // A topic that is missing or forbidden has no partitions, which would read as no lag.
            if let Some(error) = topic.error() {
                return Err(KafkaError::MetadataFetch(error.into()));
            }
            for partition in topic.partitions() {
                partitions.add_partition(name, partition.id());
            }
        }
    }
    let bound = |which: Offset| {
        let mut asked = partitions.clone();
        asked.set_all_offsets(which)?;
        consumer.offsets_for_times(asked, TIME_LIMIT).and_then(offsets)
    };
    let (firsts, ends) = (bound(Offset::Beginning)?, bound(Offset::End)?);
    let committed = offsets(consumer.committed_offsets(partitions, TIME_LIMIT)?)?;
    let lags = firsts.iter().zip(ends).zip(committed).map(|((first, end), committed)| end - committed.max(*first));
    Ok(lags.map(|lag| lag.max(0)).sum())
}

/// In the order in which they were asked for. Nothing committed counts as 0.
fn offsets(partitions: TopicPartitionList) -> KafkaResult<Vec<i64>> {
    let offset = |offset: Offset| offset.to_raw().unwrap_or_default().max(0);
    partitions.elements().iter().map(|partition| partition.error().map(|()| offset(partition.offset()))).collect()
}
