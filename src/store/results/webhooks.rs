//! The outbox of webhook messages.

use chrono::{DateTime, SubsecRound, Utc};
use serde_json::json;
use sqlx::{FromRow, PgConnection};

use crate::{
    error::Result,
    rules::{
        closing::PeriodStatus,
        period::Period,
        webhook::{Payload, PeriodClosed, PeriodEnding, PeriodInReview},
    },
    store::{Board, Sql, sql_file},
};

/// A message that this instance is to send.
#[derive(FromRow)]
pub struct Message {
    pub id: String,
    pub payload: String,
    /// This one included.
    pub attempts: i32,
    pub retry_until: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
}

#[derive(FromRow)]
pub struct Delivery {
    pub webhook_id: String,
    pub board: String,
    pub period: String,
    /// Only a close has one.
    pub results_version: Option<i32>,
    pub state: String,
    pub attempts: i32,
    pub last_error: Option<String>,
    pub created_at: DateTime<Utc>,
    pub last_attempt_at: Option<DateTime<Utc>>,
    pub next_attempt_at: Option<DateTime<Utc>>,
    #[sqlx(rename = "type")]
    pub kind: String,
}

pub async fn announce_close(
    tx: &mut PgConnection,
    board: &Board,
    period: &Period,
    results_version: i32,
    now: DateTime<Utc>,
) -> Result<()> {
    let (period, closed_at) = (PeriodStatus::new(period.clone(), &board.schedule, true), now.trunc_subsecs(6));
    announce(tx, PeriodClosed { board: board.name.clone(), period, results_version, closed_at }, now, None).await
}

pub async fn announce_review(tx: &mut PgConnection, board: &Board, period: &Period, now: DateTime<Utc>) -> Result<()> {
    announce(tx, PeriodInReview { board: board.name.clone(), period: board.status(period.clone()) }, now, None).await
}

pub async fn announce_ending(
    tx: &mut PgConnection,
    board: &Board,
    period: &Period,
    seconds_before: i32,
    now: DateTime<Utc>,
) -> Result<()> {
    let data = PeriodEnding { board: board.name.clone(), period: board.status(period.clone()), seconds_before };
    announce(tx, data, now, period.ends_at).await
}

/// Its id is random, so a close that a failover took back gets another when it happens again.
async fn announce<P: Payload>(
    tx: &mut PgConnection,
    data: P,
    now: DateTime<Utc>,
    expires_at: Option<DateTime<Utc>>,
) -> Result<()> {
    let payload = json!({"type": P::TYPE, "timestamp": now.trunc_subsecs(0), "data": data});
    let insert = "INSERT INTO weekboard.webhook_messages (id, payload, created_at, next_attempt_at, expires_at) \
                  VALUES ('msg_' || replace(gen_random_uuid()::text, '-', ''), :payload::json, :now, :now, :expires_at)";
    Sql::new(insert).bind("payload", payload.to_string()).bind("now", now).bind("expires_at", expires_at).run(tx).await
}

/// The first of the board's kept periods that has a message which was attempted and is not done with.
pub async fn first_retried(conn: &mut PgConnection, board: &Board) -> Result<Option<String>> {
    sql_file!("results/first_retried").board(board).bind("board", &board.name).value(conn).await
}

/// Takes messages that are due, oldest first. No other instance takes them before `claimed_until`.
pub async fn claim(
    tx: &mut PgConnection,
    limit: usize,
    now: DateTime<Utc>,
    claimed_until: DateTime<Utc>,
    retry_until: DateTime<Utc>,
) -> Result<Vec<Message>> {
    let claim = sql_file!("results/claim_messages").bind("limit", limit as i64).bind("now", now);
    claim.bind("claimed_until", claimed_until).bind("retry_until", retry_until).rows(tx).await
}

/// Does nothing if the message has been claimed again meanwhile.
pub async fn record_attempt(
    tx: &mut PgConnection,
    message: &Message,
    status: Option<u16>,
    error: Option<&str>,
    next_attempt_at: Option<DateTime<Utc>>,
) -> Result<()> {
    let update = sql_file!("results/record_attempt").bind("webhook_id", &message.id).bind("attempts", message.attempts);
    let update = update.bind("status", status.map(i32::from)).bind("error", error);
    update.bind("next_attempt_at", next_attempt_at).run(tx).await
}

/// Makes a message due at once, with three new days of retries. Returns its board, its period and whether it has
/// expired, if there is one with this id.
pub async fn resend(tx: &mut PgConnection, id: &str, now: DateTime<Utc>) -> Result<Option<(String, String, bool)>> {
    let update = "UPDATE weekboard.webhook_messages SET next_attempt_at = :now, retry_until = NULL WHERE id = :webhook_id \
                  RETURNING payload #>> '{data,board}', payload #>> '{data,period,label}', (expires_at <= :now) IS TRUE";
    Sql::new(update).bind("webhook_id", id).bind("now", now).optional(tx).await
}

pub async fn recent(conn: &mut PgConnection, limit: u32) -> Result<Vec<Delivery>> {
    let query = "SELECT webhook_id, board, period, results_version, state, attempts, last_error, type, \
                        created_at, last_attempt_at, next_attempt_at \
                 FROM weekboard.webhook_deliveries ORDER BY created_at DESC, period DESC LIMIT :limit";
    Sql::new(query).bind("limit", i64::from(limit)).rows(conn).await
}

pub async fn pending(conn: &mut PgConnection, now: DateTime<Utc>) -> Result<i64> {
    let query = "SELECT count(*) FROM weekboard.webhook_messages \
                 WHERE next_attempt_at IS NOT NULL AND (expires_at <= :now) IS NOT TRUE";
    Sql::new(query).bind("now", now).value(conn).await
}
