//! The groups that have changed since their last comparison.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::Feed;
use crate::{
    error::Result,
    store::{BoardPeriod, Change, Sql, scores, sql_file},
};

const GROUPS_PER_LOOK: usize = 5_000;

/// Queues the groups that these changes have touched. Returns whether any other group may have changed too.
pub async fn add_changed(
    tx: &mut PgConnection,
    feed: &Feed,
    period: &BoardPeriod,
    changes: &[Change],
    now: DateTime<Utc>,
) -> Result<bool> {
    let (mut group_ids, mut user_ids, mut is_revised) = (BTreeSet::new(), Vec::new(), false);
    for change in changes {
        match change {
            // An erasure names its user's group, so the wrong one that comes of an alias here does no harm.
            Change::Scores(_) | Change::Batch(_) => {
                let own = change.score_keys().into_iter().filter(|key| key.period_id == period.id);
                group_ids.extend(own.filter_map(|key| period.group_of(&key.user_id, key.group_id)));
            }
            Change::Users(changed) => user_ids.extend(changed.iter().map(String::as_str)),
            Change::Periods(period_ids) => is_revised |= period_ids.contains(&period.id),
            Change::Boards => {}
        }
    }
    if !user_ids.is_empty() {
        group_ids.extend(scores::groups_of(tx, period.id, &user_ids).await?);
    }
    add(tx, feed, group_ids.into_iter().map(|id| id as i32).collect(), now).await.map(|()| is_revised)
}

/// Queues some of the groups from `first` on, and notes where to go on. Returns whether that was all.
pub async fn add_from(
    tx: &mut PgConnection,
    feed: &Feed,
    period: &BoardPeriod,
    first: i32,
    now: DateTime<Utc>,
) -> Result<bool> {
    let find = sql_file!("feed/groups_from").feed(feed).bind("period_id", period.id).bind("group_id", first);
    let find = find.bind("is_divided", period.division.is_some()).bind("limit", GROUPS_PER_LOOK as i64);
    let group_ids: Vec<i32> = find.planned_each_time().column(tx).await?;
    let next = group_ids.get(GROUPS_PER_LOOK - 1).map(|last| last + 1);
    add(tx, feed, group_ids, now).await?;
    let update = Sql::new("UPDATE weekboard.feeds SET next_group = :group_id WHERE board_id = :board_id");
    update.feed(feed).bind("group_id", next).run(tx).await.map(|()| next.is_none())
}

async fn add(tx: &mut PgConnection, feed: &Feed, group_ids: Vec<i32>, now: DateTime<Utc>) -> Result<()> {
    if group_ids.is_empty() {
        return Ok(());
    }
    sql_file!("feed/queue_groups").feed(feed).bind("group_ids", group_ids).bind("now", now).run(tx).await
}

/// Takes those that have waited longest of the groups that are due, each with when it changed.
pub async fn take(
    tx: &mut PgConnection,
    feed: &Feed,
    limit: usize,
    now: DateTime<Utc>,
) -> Result<Vec<(i32, DateTime<Utc>)>> {
    sql_file!("feed/take_due_groups")
        .feed(feed)
        .bind("limit", limit as i64)
        .bind("now", now)
        .planned_each_time()
        .rows(tx)
        .await
}
