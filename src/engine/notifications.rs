//! Reading a board's feed of overtakings.

use serde::Serialize;
use sqlx::PgConnection;
use utoipa::ToSchema;

use super::Engine;
use crate::{
    error::{Error, Result},
    rules::{
        notification::{Cursors, Notification, Overtaker},
        text::check_board_name,
    },
    store::{
        BoardId, Transaction,
        feed::{self, items},
    },
};

/// Items that are left out do not fill a page, and a feed may hold millions of them.
const READS_PER_PAGE: usize = 20;
/// Read beyond a page, since a comparison is read whole or not at all.
const SPARE_ITEMS: usize = 100;

#[derive(Serialize, ToSchema)]
pub struct NotificationPage {
    pub notifications: Vec<Notification>,
    /// The `after` of the next request, even if this page is empty.
    pub next: String,
}

impl Engine {
    /// From one snapshot, so that no item can be pruned unnoticed.
    pub async fn notifications(&self, board: &str, after: Option<&str>, limit: usize) -> Result<NotificationPage> {
        check_board_name(board).map_err(|_| Error::no_board(board))?;
        let read = async |conn: &mut PgConnection| {
            let mut tx = Transaction::read_only(conn).await?;
            feed::prefer_indexes(&mut tx).await?;
            let feed = items::extent(&mut tx, board).await?.ok_or_else(|| Error::no_board(board))?;
            let cursors = Cursors { installation: &feed.installation, board };
            let last_read = match after.map(|cursor| cursors.read(cursor)) {
                None => feed.pruned_through,
                Some(Some(number)) if number >= feed.pruned_through => number,
                Some(Some(_)) => return Err(Error::CursorExpired),
                Some(None) => {
                    let cause = "must be the `next` of an earlier page of this board's feed; \
                                 leave it out to start at the oldest item";
                    return Err(Error::parameter("after", cause));
                }
            };
            let (notifications, last_read) = read_page(&mut tx, feed.board_id, last_read, limit).await?;
            tx.rollback().await.map(|()| NotificationPage { notifications, next: cursors.write(last_read) })
        };
        self.pools.history.run(read).await
    }
}

/// Also returns the number of the last item that it has read, whether or not that is shown.
async fn read_page(
    conn: &mut PgConnection,
    board_id: BoardId,
    mut last_read: i64,
    limit: usize,
) -> Result<(Vec<Notification>, i64)> {
    let mut page = Vec::new();
    for _ in 0..READS_PER_PAGE {
        let batches = items::after(conn, board_id, last_read, limit - page.len() + SPARE_ITEMS).await?;
        if batches.is_empty() {
            break;
        }
        let users = items::users(conn, board_id, &batches).await?;
        for batch in &batches {
            let shown = |(slot, points)| {
                let user_id = batch.user_id(slot).filter(|user_id| !users.unshown.contains(*user_id))?;
                Some(Overtaker { user_id: user_id.to_owned(), points, profile: users.profiles.get(user_id).cloned() })
            };
            let read_before = last_read;
            for (number, item) in batch.items().filter(|(number, _)| *number > read_before) {
                page.extend(Notification::new(format!("{board_id}-{number}"), batch.at, &batch.label, item, shown));
                last_read = number;
                if page.len() == limit {
                    return Ok((page, last_read));
                }
            }
        }
    }
    Ok((page, last_read))
}
