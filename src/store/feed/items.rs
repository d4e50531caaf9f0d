//! Reading a feed's items, and deleting the old ones.

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, Utc};
use serde_json::value::RawValue;
use sqlx::{FromRow, PgConnection};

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

    fn named_users(&self) -> impl Iterator<Item = &str> {
        let scorers = self.items.iter().flat_map(|item| item.passed_by.iter().chain([&item.user]));
        scorers.filter_map(|(slot, _)| self.user_id(*slot))
    }
}

/// The first comparison with an item after this number, and those after it that have up to `limit` items together.
pub async fn after(conn: &mut PgConnection, board_id: BoardId, number: i64, limit: usize) -> Result<Vec<Batch>> {
    let query = sql_file!("feed/read_items").bind("board_id", board_id).bind("number", number);
    query.bind("limit", limit as i64).rows(conn).await
}

#[derive(FromRow)]
pub struct Named {
    player: String,
    pub is_shown: bool,
    #[sqlx(json(nullable))]
    pub profile: Option<Arc<RawValue>>,
}

/// Those who are named in these items and have a profile, are hidden or have opted out.
pub async fn named_users(
    conn: &mut PgConnection,
    board_id: BoardId,
    batches: &[Batch],
) -> Result<HashMap<String, Named>> {
    let mut user_ids = Vec::from_iter(batches.iter().flat_map(Batch::named_users));
    user_ids.sort_unstable();
    user_ids.dedup();
    let query = sql_file!("feed/named_users").bind("board_id", board_id).bind("user_ids", user_ids);
    Ok(query.rows::<Named>(conn).await?.into_iter().map(|user| (user.player.clone(), user)).collect())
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
