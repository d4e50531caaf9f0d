//! Reading a feed's items, and deleting the old ones.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use chrono::{DateTime, Utc};
use serde_json::value::RawValue;
use sqlx::{FromRow, PgConnection, types::Json};

use crate::{
    error::Result,
    rules::comparison::Item,
    store::{BoardId, Sql, sql_file},
};

const ROWS_PER_PRUNING: i64 = 5_000;

#[derive(FromRow)]
pub struct Extent {
    pub board_id: BoardId,
    pub installation: String,
    /// The number of the last item that is gone, or 0.
    pub pruned_through: i64,
}

/// `None` if there is no such board.
pub async fn extent(conn: &mut PgConnection, board: &str) -> Result<Option<Extent>> {
    sql_file!("feed/extent").bind("board", board).optional(conn).await
}

/// The items of one comparison.
#[derive(FromRow)]
pub struct Batch {
    last_item: i64,
    pub at: DateTime<Utc>,
    pub label: String,
    #[sqlx(json)]
    items: Vec<Item>,
    user_ids: Vec<Option<String>>,
}

impl Batch {
    /// Each with its number.
    pub fn items(&self) -> impl Iterator<Item = (i64, &Item)> {
        (self.last_item + 1 - self.items.len() as i64..).zip(&self.items)
    }

    /// `None` for one who has been erased.
    pub fn user_id(&self, slot: usize) -> Option<&str> {
        self.user_ids.get(slot)?.as_deref()
    }
}

/// The first comparison with an item after this number, and those after it that have up to `limit` items together.
pub async fn after(conn: &mut PgConnection, board_id: BoardId, number: i64, limit: usize) -> Result<Vec<Batch>> {
    let query = sql_file!("feed/read_items").bind("board_id", board_id).bind("number", number);
    query.bind("limit", limit as i64).rows(conn).await
}

/// What is true now of the users whom some items name.
pub struct Users {
    /// Those who are hidden, or have opted out.
    pub unshown: HashSet<String>,
    /// Only those of rivals.
    pub profiles: HashMap<String, Arc<RawValue>>,
}

pub async fn users(conn: &mut PgConnection, board_id: BoardId, batches: &[Batch]) -> Result<Users> {
    let (mut told, mut rivals) = (Vec::new(), Vec::new());
    for batch in batches {
        for item in &batch.items {
            told.extend(batch.user_id(item.user.0));
            rivals.extend(item.passed_by.iter().filter_map(|(slot, _)| batch.user_id(*slot)));
        }
    }
    rivals.sort_unstable();
    rivals.dedup();
    let unshown =
        sql_file!("feed/unshown_users").bind("board_id", board_id).bind("user_ids", [&told[..], &rivals].concat());
    let unshown = unshown.column(conn).await?.into_iter().collect();
    let query = "SELECT user_id, profile FROM weekboard.users WHERE user_id = ANY ((SELECT :user_ids)::text[]) AND profile IS NOT NULL";
    let profiles: Vec<(String, Json<Arc<RawValue>>)> = Sql::new(query).bind("user_ids", rivals).rows(conn).await?;
    Ok(Users { unshown, profiles: profiles.into_iter().map(|(user_id, Json(profile))| (user_id, profile)).collect() })
}

/// Deletes some of the items from before `kept_since` and of the groups that no item needs; of a deleted board, all.
/// Returns whether there may be more.
pub async fn prune(tx: &mut PgConnection, board_id: BoardId, kept_since: DateTime<Utc>) -> Result<bool> {
    let mut has_more = false;
    for delete in [sql_file!("feed/prune_items"), sql_file!("feed/prune_groups")] {
        let delete = delete.bind("board_id", board_id).bind("kept_since", kept_since).bind("limit", ROWS_PER_PRUNING);
        has_more |= delete.execute(tx).await? == ROWS_PER_PRUNING as u64;
    }
    if !has_more {
        let forget = "DELETE FROM weekboard.feeds WHERE board_id = :board_id AND label IS NULL \
                      AND NOT EXISTS (SELECT FROM weekboard._boards WHERE id = :board_id)";
        Sql::new(forget).bind("board_id", board_id).run(tx).await?;
    }
    Ok(has_more)
}
