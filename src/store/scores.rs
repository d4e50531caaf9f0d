//! Reading scores for rankings.

use std::collections::HashMap;

use futures_util::TryStreamExt;
use serde_json::value::RawValue;
use sqlx::{PgConnection, Row};

use super::{
    PeriodId,
    boards::Board,
    changes::ScoreKey,
    periods::GroupKey,
    sql::{Sql, sql_file},
};
use crate::{
    error::{Error, Result},
    rules::{division::Division, order::Score, period::Period, table::Rows},
};

/// Fails with [`Error::Revised`] if the period has been regrouped or rebuilt since `key` was made.
pub async fn of_group(conn: &mut PgConnection, key: GroupKey, limit: Option<usize>) -> Result<Rows> {
    let query = sql_file!("load_group").bind("period_id", key.period_id).bind("revision", key.revision);
    collect(conn, query.bind("group_id", key.group_id as i32).bind("limit", limit.map(|limit| limit as i64))).await
}

pub async fn of_users(conn: &mut PgConnection, period_id: PeriodId, user_ids: &[&str]) -> Result<Rows> {
    collect(conn, sql_file!("load_users").bind("period_id", period_id).bind("user_ids", user_ids)).await
}

/// The groups of those of these users who are in a wave or a league.
pub async fn placed_groups(
    conn: &mut PgConnection,
    period_id: PeriodId,
    user_ids: &[&str],
) -> Result<HashMap<String, u32>> {
    let query = "SELECT user_id, {{placed_group}} FROM weekboard.scores \
                 WHERE period_id = :period_id AND user_id = ANY (:user_ids) \
                   AND EXISTS (SELECT FROM weekboard.period_divisions WHERE period_id = :period_id)";
    let rows: Vec<(String, i32)> =
        Sql::new(query).bind("period_id", period_id).bind("user_ids", user_ids).rows(conn).await?;
    Ok(rows.into_iter().map(|(user_id, group_id)| (user_id, group_id as u32)).collect())
}

/// Each score of these users.
pub async fn of_users_everywhere(conn: &mut PgConnection, user_ids: &[String]) -> Result<Vec<ScoreKey>> {
    let query = Sql::new(
        "SELECT period_id, user_id, {{placed_group}} AS group_id FROM weekboard.scores WHERE user_id = ANY (:user_ids)",
    );
    query.bind("user_ids", user_ids).rows(conn).await
}

async fn collect(conn: &mut PgConnection, query: Sql) -> Result<Rows> {
    let mut rows = Rows::default();
    let mut stream = query.query()?.fetch(conn);
    while let Some(row) = stream.try_next().await? {
        let points = row.try_get::<Option<f64>, _>(1)?.ok_or(Error::Revised)?;
        let profile = row.try_get::<Option<String>, _>(2)?.and_then(|json| RawValue::from_string(json).ok());
        let list = match (row.try_get(3)?, row.try_get(4)?) {
            (false, true) => &mut rows.vacated,
            (true, true) => &mut rows.withheld,
            (true, false) => &mut rows.hidden,
            (false, false) => &mut rows.visible,
        };
        let reached_at = row.try_get::<Option<i64>, _>(5)?.unwrap_or_default();
        list.push(Score { user_id: row.try_get::<&str, _>(0)?.into(), points, reached_at, profile });
    }
    Ok(rows)
}

#[derive(sqlx::FromRow)]
pub struct PastResult {
    #[sqlx(flatten)]
    pub period: Period,
    pub is_final: bool,
    pub total_groups: i32,
    pub first_group: i32,
    pub group_id: i32,
    pub level: Option<i16>,
    #[sqlx(json(nullable))]
    pub division: Option<Division>,
    pub players: i64,
    /// `None` for one who was never ranked there.
    pub rank: Option<i64>,
    pub is_hidden: bool,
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
    let query = sql_file!("history").board(board).bind("user_id", user_id).bind("before_label", before);
    query.bind("limit", limit as i64).rows(conn).await
}
