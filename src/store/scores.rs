//! Reading scores for rankings.

use futures_util::TryStreamExt;
use serde_json::value::RawValue;
use sqlx::{PgConnection, Postgres, Row, postgres::PgArguments, query::Query};

use super::{boards::Board, periods::GroupKey};
use crate::{
    error::{Error, Result},
    rules::{
        period::Span,
        ranking::{Score, Table},
    },
};

/// A group's scores as read, unordered.
#[derive(Default)]
pub struct Rows {
    pub visible: Vec<Score>,
    pub hidden: Vec<Score>,
}

impl Rows {
    pub fn count(&self) -> usize {
        self.visible.len() + self.hidden.len()
    }

    /// Every score, with whether it is hidden.
    pub fn iter(&self) -> impl Iterator<Item = (&Score, bool)> {
        self.visible.iter().map(|score| (score, false)).chain(self.hidden.iter().map(|score| (score, true)))
    }

    pub fn rank(self) -> Table {
        Table::new(self.visible, self.hidden)
    }

    /// Ranks a group of any size without stalling other tasks.
    pub async fn rank_apart(self) -> Table {
        tokio::task::spawn_blocking(|| self.rank()).await.expect("sorting does not panic")
    }
}

/// Fails with [`Error::Revised`] if the period has been regrouped or rebuilt since `key` was made.
pub async fn of_group(conn: &mut PgConnection, key: GroupKey, limit: Option<usize>) -> Result<Rows> {
    let query = sqlx::query(include_str!("../../sql/service/load_group.sql"));
    let query = query.bind(key.period_id).bind(key.group_id as i32).bind(limit.map(|limit| limit as i64));
    collect(conn, query.bind(key.revision)).await
}

pub async fn of_users(conn: &mut PgConnection, period_id: i32, user_ids: &[&str]) -> Result<Rows> {
    collect(conn, sqlx::query(include_str!("../../sql/service/load_users.sql")).bind(period_id).bind(user_ids)).await
}

/// Each `(period_id, user_id)` that has a score among these users.
pub async fn periods_of_users(conn: &mut PgConnection, user_ids: &[String]) -> Result<Vec<(i32, String)>> {
    let query = sqlx::query_as("SELECT period_id, user_id FROM weekboard.scores WHERE user_id = ANY ($1)");
    Ok(query.bind(user_ids).fetch_all(conn).await?)
}

async fn collect(conn: &mut PgConnection, query: Query<'_, Postgres, PgArguments>) -> Result<Rows> {
    let mut rows = Rows::default();
    let mut stream = query.fetch(conn);
    while let Some(row) = stream.try_next().await? {
        let user_id = row.try_get::<Option<&str>, _>(0)?.ok_or(Error::Revised)?;
        let profile = row.try_get::<Option<String>, _>(2)?.and_then(|json| RawValue::from_string(json).ok());
        let score = Score { user_id: user_id.into(), points: row.try_get(1)?, profile };
        match row.try_get(3)? {
            Some(true) => rows.hidden.push(score),
            Some(false) | None => rows.visible.push(score),
        }
    }
    Ok(rows)
}

#[derive(sqlx::FromRow)]
pub struct PastResult {
    #[sqlx(flatten)]
    pub span: Span,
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
    let query = sqlx::query_as(include_str!("../../sql/service/history.sql")).bind(board.id).bind(user_id);
    Ok(query.bind(&board.kept_from).bind(before).bind(limit as i64).fetch_all(conn).await?)
}
