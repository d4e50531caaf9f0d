//! Kafka records that were not valid events.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::{error::Result, store::sql_file};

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
    sql_file!("events/keep_dead_letters")
        .bind("topics", Vec::from_iter(letters.iter().map(|letter| &letter.topic)))
        .bind("partitions", Vec::from_iter(letters.iter().map(|letter| letter.partition)))
        .bind("offsets", Vec::from_iter(letters.iter().map(|letter| letter.offset)))
        .bind("causes", Vec::from_iter(letters.iter().map(|letter| letter.cause.replace('\0', "\\0"))))
        .bind("payloads", Vec::from_iter(letters.iter().map(|letter| letter.payload.as_deref())))
        .bind("user_ids", Vec::from_iter(letters.iter().map(|letter| letter.user_id.as_deref())))
        .bind("now", now)
        .run(conn)
        .await
}
