//! What previews have promised for final periods.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sqlx::{PgConnection, types::Json};

use crate::{
    error::Result,
    rules::job::Rebuild,
    store::{Board, Sql, sql_file},
};

/// By label.
pub type Digests = BTreeMap<String, String>;

/// Returns its id.
pub async fn save(
    tx: &mut PgConnection,
    board: &Board,
    order: &Rebuild,
    digests: &Digests,
    now: DateTime<Utc>,
) -> Result<String> {
    let insert = sql_file!("results/save_preview").board(board).bind("rebuild", Json(order));
    insert.bind("digests", Json(digests)).bind("now", now).value(tx).await
}

/// Whether the preview was made for this order. `None` if there is no such preview.
pub async fn is_for(conn: &mut PgConnection, id: &str, board: &Board, order: &Rebuild) -> Result<Option<bool>> {
    let query = "SELECT board_id = :board_id AND rebuild = :rebuild FROM weekboard.previews WHERE id = :preview_id";
    Ok(Sql::new(query).board(board).bind("rebuild", Json(order)).bind("preview_id", id).column(conn).await?.pop())
}

/// A period that it passed over, or that was not final yet, has that of empty standings.
pub async fn digest(conn: &mut PgConnection, id: &str, label: &str) -> Result<String> {
    let query = "SELECT coalesce((SELECT digests ->> :label FROM weekboard.previews WHERE id = :preview_id), '0')";
    Sql::new(query).bind("preview_id", id).bind("label", label).value(conn).await
}
