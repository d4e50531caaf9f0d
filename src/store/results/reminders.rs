//! Which reminders have been sent.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::{
    error::Result,
    store::{Board, Sql, sql_file},
};

/// Those of the reminders that have not been sent for the period with this end.
pub async fn unsent(conn: &mut PgConnection, board: &Board, ends_at: DateTime<Utc>, due: &[i32]) -> Result<Vec<i32>> {
    let query = "SELECT unnest(:seconds_before) EXCEPT \
                 SELECT seconds_before FROM weekboard.reminders WHERE board_id = :board_id AND ends_at >= :ends_at";
    Sql::new(query).board(board).bind("ends_at", ends_at).bind("seconds_before", due).column(conn).await
}

/// The same, and marks them as sent. When instances race, one gets each.
pub async fn take(tx: &mut PgConnection, board: &Board, ends_at: DateTime<Utc>, due: &[i32]) -> Result<Vec<i32>> {
    sql_file!("results/mark_reminders")
        .board(board)
        .bind("ends_at", ends_at)
        .bind("seconds_before", due)
        .column(tx)
        .await
}
