//! Handing a period's points on to the next one, through a queue of users.
//!
//! Seeding, topping up, repair and catching up are all the same work: a user is queued, and
//! their carry is computed again from their points as they are then.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::{
    boards::Board,
    changes::{self, Change},
    locks,
    periods::{self, Period},
};
use crate::error::Result;

/// Rows of the next period stay locked for one chunk, so this bounds what events can wait.
const CHUNK: i64 = 2_000;

/// The oldest period that ends by `due` and has something to hand on.
pub async fn next_source(conn: &mut PgConnection, board: &Board, due: DateTime<Utc>) -> Result<Option<Period>> {
    let query = sqlx::query_scalar(include_str!("../../sql/service/next_carry.sql"));
    let label: Option<String> =
        query.bind(board.id).bind(board.settings.carry_over.0 > 0.0).bind(due).fetch_optional(&mut *conn).await?;
    match label {
        Some(label) => periods::find(conn, board.id, &label).await,
        None => Ok(None),
    }
}

/// From this commit on, every batch queues the users that it changes in `source`.
pub async fn start_feeding(tx: &mut PgConnection, source: &Period) -> Result<()> {
    locks::period(tx, source.id).await?;
    let update = sqlx::query("UPDATE weekboard.board_periods SET feeds_next = true WHERE id = $1");
    update.bind(source.id).execute(&mut *tx).await?;
    changes::bump_rules_version(tx).await.map(drop)
}

/// Queues the users who scored before feeding began. It holds up no event.
pub async fn queue_backlog(tx: &mut PgConnection, source: &Period) -> Result<()> {
    sqlx::query(
        "WITH marked AS (UPDATE weekboard.board_periods SET backlog_queued = true WHERE id = $1) \
         INSERT INTO weekboard.carry_queue (period_id, user_id) \
         SELECT period_id, user_id FROM weekboard.scores WHERE period_id = $1 AND group_id IS NOT NULL",
    )
    .bind(source.id)
    .execute(tx)
    .await?;
    Ok(())
}

/// Carries one chunk of queued users into `target`. The caller holds the board's lock, so no
/// rebuild or regroup can change `target` meanwhile.
pub async fn carry_chunk(tx: &mut PgConnection, source: &Period, target: &Period) -> Result<()> {
    let user_ids: Vec<String> = sqlx::query_scalar(
        "DELETE FROM weekboard.carry_queue \
         WHERE ctid = ANY (ARRAY(SELECT ctid FROM weekboard.carry_queue WHERE period_id = $1 LIMIT $2)) RETURNING user_id",
    )
    .bind(source.id)
    .bind(CHUNK)
    .fetch_all(&mut *tx)
    .await?;
    let changed: Vec<String> = sqlx::query_scalar(include_str!("../../sql/service/carry_users.sql"))
        .bind(source.id)
        .bind(user_ids)
        .bind(target.id)
        .bind(&target.span.label)
        .bind(target.groups())
        .bind(target.carry_over.to_string())
        .fetch_all(&mut *tx)
        .await?;
    if changed.is_empty() {
        return Ok(());
    }
    // A user with no events whose carry is now nothing has faded out.
    sqlx::query(
        "WITH queued AS (INSERT INTO weekboard.carry_queue (period_id, user_id) SELECT $1, unnest($2::text[]) WHERE $3) \
         DELETE FROM weekboard.scores WHERE period_id = $1 AND user_id = ANY ($2) AND tally = '{}' AND carried_points = 0",
    )
    .bind(target.id)
    .bind(&changed)
    .bind(target.feeds_next)
    .execute(&mut *tx)
    .await?;
    changes::log(tx, &Change::Scores { period_ids: vec![target.id; changed.len()], user_ids: changed }).await
}
