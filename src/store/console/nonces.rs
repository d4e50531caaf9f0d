//! Random ids that may be used only until they are spent.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgConnection;

use crate::{
    error::Result,
    store::{JobId, Sql},
};

/// Longer than any session or form lives.
const KEPT: TimeDelta = TimeDelta::days(2);

/// Returns whether it was unspent. Of two at once, the second waits for the first to commit.
pub async fn spend(tx: &mut PgConnection, id: &str, now: DateTime<Utc>) -> Result<bool> {
    let insert = "WITH pruned AS (DELETE FROM weekboard.used_nonces WHERE expires_at < :now) \
                  INSERT INTO weekboard.used_nonces (id, expires_at) VALUES (:nonce, :expires_at) ON CONFLICT DO NOTHING";
    Ok(Sql::new(insert).bind("nonce", id).bind("now", now).bind("expires_at", now + KEPT).execute(tx).await? > 0)
}

/// `None` while it is unspent, and then the job that it started, if any.
pub async fn spent_on(conn: &mut PgConnection, id: &str) -> Result<Option<Option<JobId>>> {
    let query = Sql::new("SELECT job_id FROM weekboard.used_nonces WHERE id = :nonce");
    Ok(query.bind("nonce", id).column(conn).await?.pop())
}

pub async fn link(tx: &mut PgConnection, id: &str, job_id: JobId) -> Result<()> {
    let update = Sql::new("UPDATE weekboard.used_nonces SET job_id = :job_id WHERE id = :nonce");
    update.bind("nonce", id).bind("job_id", job_id).run(tx).await
}
