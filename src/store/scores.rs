//! Reading scores for rankings.

use futures_util::TryStreamExt;
use serde_json::value::RawValue;
use sqlx::{PgConnection, Row};

use super::{
    PeriodId,
    boards::Board,
    periods::GroupKey,
    sql::{Sql, sql_file},
};
use crate::{
    error::{Error, Result},
    rules::{
        period::Period,
        ranking::{Score, Table},
    },
};

/// A group's scores as read, unordered.
#[derive(Default)]
pub struct Rows {
    pub visible: Vec<Score>,
    pub hidden: Vec<Score>,
    /// In a final period, the points of those who were hidden or erased after it closed.
    pub gaps: Vec<f64>,
}

impl Rows {
    pub fn count(&self) -> usize {
        self.visible.len() + self.hidden.len() + self.gaps.len()
    }

    /// Every score, with whether it is hidden.
    pub fn iter(&self) -> impl Iterator<Item = (&Score, bool)> {
        self.visible.iter().map(|score| (score, false)).chain(self.hidden.iter().map(|score| (score, true)))
    }

    pub fn rank(self) -> Table {
        Table::new(self.visible, self.hidden, self.gaps)
    }

    /// Ranks a group of any size without stalling other tasks.
    pub async fn rank_apart(self) -> Table {
        tokio::task::spawn_blocking(|| self.rank()).await.expect("sorting does not panic")
    }
}

/// Fails with [`Error::Revised`] if the period has been regrouped or rebuilt since `key` was made.
pub async fn of_group(conn: &mut PgConnection, key: GroupKey, limit: Option<usize>) -> Result<Rows> {
    let query = sql_file!("load_group").bind("period_id", key.period_id).bind("revision", key.revision);
    collect(conn, query.bind("group_id", key.group_id as i32).bind("limit", limit.map(|limit| limit as i64))).await
}

pub async fn of_users(conn: &mut PgConnection, period_id: PeriodId, user_ids: &[&str]) -> Result<Rows> {
    collect(conn, sql_file!("load_users").bind("period_id", period_id).bind("user_ids", user_ids)).await
}

/// Each period in which one of these users has a score, with that user.
pub async fn periods_of_users(conn: &mut PgConnection, user_ids: &[String]) -> Result<Vec<(PeriodId, String)>> {
    let query = Sql::new("SELECT period_id, user_id FROM weekboard.scores WHERE user_id = ANY (:user_ids)");
    query.bind("user_ids", user_ids).rows(conn).await
}

async fn collect(conn: &mut PgConnection, query: Sql) -> Result<Rows> {
    let mut rows = Rows::default();
    let mut stream = query.query()?.fetch(conn);
    while let Some(row) = stream.try_next().await? {
        let points = row.try_get::<Option<f64>, _>(1)?.ok_or(Error::Revised)?;
        if row.try_get(4)? {
            rows.gaps.push(points);
        }
        if let Some(user_id) = row.try_get::<Option<&str>, _>(0)? {
            let profile = row.try_get::<Option<String>, _>(2)?.and_then(|json| RawValue::from_string(json).ok());
            let list = if row.try_get(3)? { &mut rows.hidden } else { &mut rows.visible };
            list.push(Score { user_id: user_id.into(), points, profile });
        }
    }
    Ok(rows)
}

#[derive(sqlx::FromRow)]
pub struct PastResult {
    #[sqlx(flatten)]
    pub period: Period,
    pub is_final: bool,
    pub total_groups: i32,
    pub group_id: i32,
    pub players: i64,
    pub rank: Option<i64>,
    pub points: f64,
}

/// The user's results in periods labelled before `before`, newest first.
pub async fn history(
    conn: &mut PgConnection,
    board: &Board,
    user_id: &str,
    before: &str,
    limit: usize,
) -> Result<Vec<PastResult>> {
    let query = sql_file!("history")
        .board(board)
        .bind("board", &board.name)
        .bind("user_id", user_id)
        .bind("before_label", before);
    query.bind("limit", limit as i64).rows(conn).await
}
