//! The database's clock, and the test clock that it may keep.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgConnection;

use super::Sql;
use crate::error::Result;

/// The server's time, and how far the test clock is ahead if there is one.
pub async fn read(conn: &mut PgConnection) -> Result<(DateTime<Utc>, Option<TimeDelta>)> {
    let (now, offset): (_, Option<i64>) =
        Sql::new("SELECT clock_timestamp(), clock_offset FROM weekboard._test_clock").one(conn).await?;
    Ok((now, offset.map(TimeDelta::microseconds)))
}

pub async fn read_time(conn: &mut PgConnection) -> Result<DateTime<Utc>> {
    Sql::new("SELECT clock_timestamp()").value(conn).await
}

/// The test clock's offset, which nobody else changes before the commit.
pub async fn lock_offset(tx: &mut PgConnection) -> Result<Option<TimeDelta>> {
    let offset: Option<i64> =
        Sql::new("SELECT clock_offset FROM weekboard.installation FOR NO KEY UPDATE").value(tx).await?;
    Ok(offset.map(TimeDelta::microseconds))
}

pub async fn set_offset(tx: &mut PgConnection, offset: TimeDelta) -> Result<()> {
    Sql::new("UPDATE weekboard.installation SET clock_offset = :offset")
        .bind("offset", offset.num_microseconds())
        .run(tx)
        .await
}
