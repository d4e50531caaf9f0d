//! Kafka records that were not valid events.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::{error::Result, store::connection::sql_file};

#[derive(Debug)]
pub struct DeadLetter {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    pub cause: String,
    pub payload: Option<Vec<u8>>,
    pub user_id: Option<String>,
}

/// Keeps each record once, however often it is delivered. A replay does not bring back the
/// payload of an erased user.
pub async fn keep(conn: &mut PgConnection, letters: &[DeadLetter], now: DateTime<Utc>) -> Result<()> {
    let (topics, partitions, offsets, causes, payloads, user_ids): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        letters
            .iter()
            .map(|letter| {
                let cause = letter.cause.replace('\0', "\\0");
                (
                    letter.topic.as_str(),
                    letter.partition,
                    letter.offset,
                    cause,
                    letter.payload.as_deref(),
                    letter.user_id.as_deref(),
                )
            })
            .collect();
    sql_file!("events/keep_dead_letters")
        .bind("topics", topics)
        .bind("partitions", partitions)
        .bind("offsets", offsets)
        .bind("causes", causes)
        .bind("payloads", payloads)
        .bind("user_ids", user_ids)
        .bind("now", now)
        .execute(conn)
        .await
        .map(drop)
}
