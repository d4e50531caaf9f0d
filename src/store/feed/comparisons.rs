//! Loading groups to compare, and storing what came of it.

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::{FromRow, PgConnection};

use super::Feed;
use crate::{
    error::{Error, Result},
    rules::{
        comparison::{GroupState, Item, MAX_PLAYERS},
        order::Score,
        table::{Rows, Table},
    },
    store::{BoardPeriod, Sql, sql_file},
};

pub struct Group {
    pub id: i32,
    pub last: GroupState,
    /// Empty for a group that is too large, so that it is compared afresh if it shrinks.
    pub table: Table,
}

/// Fails with [`Error::Revised`] if the period has changed since it was read.
pub async fn load(tx: &mut PgConnection, feed: &Feed, period: &BoardPeriod, group_ids: &[i32]) -> Result<Vec<Group>> {
    #[derive(FromRow)]
    struct Row {
        group_id: i32,
        level: Option<i16>,
        #[sqlx(flatten)]
        last: GroupState,
        players: Vec<String>,
        points: Vec<f64>,
        reached_ats: Vec<i64>,
    }
    let query =
        sql_file!("feed/load_to_compare").feed(feed).bind("period_id", period.id).bind("revision", period.revision);
    let rows: Vec<Row> = query.bind("group_ids", group_ids).bind("limit", MAX_PLAYERS as i64 + 1).rows(tx).await?;
    let check = Sql::new("SELECT true FROM weekboard.board_periods WHERE id = :period_id AND revision = :revision");
    let unrevised = check.bind("period_id", period.id).bind("revision", period.revision).column::<bool>(tx).await?;
    unrevised.first().ok_or(Error::Revised)?;

    let group = |Row { group_id, level, last, players, points, reached_ats }| {
        let score = |((user_id, points), reached_at): ((String, _), _)| Score {
            user_id: user_id.into(),
            points,
            reached_at,
            ..Score::default()
        };
        let mut rows = Rows::default();
        if players.len() <= MAX_PLAYERS {
            rows.visible = players.into_iter().zip(points).zip(reached_ats).map(score).collect();
        }
        let quota = level.and_then(|level| period.quota(level as usize));
        Group { id: group_id, last, table: Table::new(rows, period.order, quota) }
    };
    Ok(rows.into_iter().map(group).collect())
}

#[derive(Serialize)]
pub struct Compared {
    pub group_id: i32,
    #[serde(flatten)]
    pub state: GroupState,
    #[serde(skip)]
    pub items: Vec<Item>,
}

pub async fn store(tx: &mut PgConnection, feed: &Feed, groups: &[Compared], now: DateTime<Utc>) -> Result<()> {
    let states = serde_json::to_string(groups).expect("states are valid JSON");
    sql_file!("feed/store_states").feed(feed).bind("states", states).bind("now", now).run(tx).await?;

    let mut count = 0;
    let (group_ids, numbers, items): (Vec<_>, Vec<_>, Vec<_>) = (groups.iter().filter(|group| !group.items.is_empty()))
        .map(|group| {
            count += group.items.len() as i64;
            (group.group_id, count, serde_json::to_string(&group.items).expect("items are valid JSON"))
        })
        .collect();
    if count == 0 {
        return Ok(());
    }
    let insert = sql_file!("feed/store_items").feed(feed).bind("group_ids", group_ids).bind("numbers", numbers);
    insert.bind("items", items).bind("count", count).bind("now", now).run(tx).await
}
