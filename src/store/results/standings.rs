//! Every group of a period, streamed from the same view that analysts read.

use std::{collections::HashMap, num::NonZeroU32};

use futures_util::{Stream, TryStreamExt};
use sea_query::{Expr, ExprTrait, Order, PostgresQueryBuilder, Query};
use sea_query_sqlx::SqlxBinder;
use serde::Serialize;
use sqlx::{AssertSqlSafe, PgConnection};
use utoipa::ToSchema;

use crate::{
    error::Result,
    rules::{Number, league::Outcome},
    store::{Db, Sql, Transaction},
};

#[derive(Debug, Serialize, ToSchema)]
pub struct Standing {
    pub board: String,
    pub period: String,
    pub group_id: i32,
    pub rank: i64,
    pub user_id: String,
    pub points: Number,
    /// Only on a board with leagues, and there null in a period without them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub league: Option<Option<String>>,
    /// Present where `league` is.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Outcome>)]
    pub outcome: Option<Option<String>>,
    /// Only with segments, and there null for the users who lack the attribute.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub segment: Option<Option<String>>,
    /// Only with `lines=true`, like `stay_points`: the group's, as in its `league`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>)]
    pub promote_points: Option<Option<Number>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>)]
    pub stay_points: Option<Option<Number>>,
}

/// Which of the optional fields the rows have.
#[derive(Clone, Copy)]
pub struct Columns {
    pub has_leagues: bool,
    pub has_segments: bool,
    pub has_lines: bool,
}

/// The rows that are wanted.
#[derive(Default)]
pub struct StandingsFilter {
    pub max_rank: Option<NonZeroU32>,
    pub min_points: Option<f64>,
    pub league: Option<String>,
    pub outcome: Option<Outcome>,
    pub segment: Option<String>,
}

pub struct Selection {
    pub board: String,
    pub label: String,
    pub filter: StandingsFilter,
    pub columns: Columns,
}

/// Asks a view, which an analyst may read.
pub async fn has_segments(conn: &mut PgConnection, board: &str, label: &str) -> Result<bool> {
    let query = "SELECT EXISTS (SELECT FROM weekboard.periods WHERE board = :board AND period = :label AND segment_by IS NOT NULL)";
    Sql::new(query).bind("board", board).bind("label", label).value(conn).await
}

/// Each group's `promote_points` and `stay_points`. As a join of two views, it could be planned to rank a group for each row.
async fn lines(conn: &mut PgConnection, board: &str, label: &str) -> Result<HashMap<i32, [Option<f64>; 2]>> {
    let query = "SELECT group_id, promote_points, stay_points FROM weekboard.group_stats WHERE board = :board AND period = :label";
    let rows = Sql::new(query).bind("board", board).bind("label", label).rows(conn).await?;
    Ok(rows
        .into_iter()
        .map(|(group_id, promote_points, stay_points)| (group_id, [promote_points, stay_points]))
        .collect())
}

/// Rows in order of group, rank and user id, from one snapshot.
pub fn stream(db: Db, selection: Selection) -> impl Stream<Item = Result<Standing>> + Send {
    let Selection { board, label, filter, columns: Columns { has_leagues, has_segments, has_lines } } = selection;
    let StandingsFilter { max_rank, min_points, league, outcome, segment } = filter;
    let (sql, values) = Query::select()
        .columns(["group_id", "rank", "user_id", "points"])
        .exprs(
            [("league", has_leagues), ("outcome", has_leagues), ("segment", has_segments)]
                .map(|(column, is_wanted)| if is_wanted { Expr::col(column) } else { Expr::cust("NULL::text") }),
        )
        .from(("weekboard", "standings"))
        .and_where(Expr::col("board").eq(&board))
        .and_where(Expr::col("period").eq(&label))
        .and_where_option(max_rank.map(|rank| Expr::col("rank").lte(i64::from(rank.get()))))
        .and_where_option(min_points.map(|points| Expr::col("points").gte(points)))
        .and_where_option(league.map(|name| Expr::col("league").eq(name)))
        .and_where_option(outcome.map(|outcome| Expr::col("outcome").eq(outcome.name())))
        .and_where_option(segment.map(|name| Expr::col("segment").eq(name)))
        .order_by_columns(["group_id", "rank", "user_id"].map(|column| (column, Order::Asc)))
        .build_sqlx(PostgresQueryBuilder);
    async_stream::try_stream! {
        let mut conn = db.lease().await?;
        let mut tx = Transaction::read_only(&mut conn).await?;
        let lines = if has_lines && has_leagues { lines(&mut tx, &board, &label).await? } else { HashMap::new() };
        let mut rows = sqlx::query_as_with(AssertSqlSafe(sql), values).fetch(&mut *tx);
        while let Some((group_id, rank, user_id, points, league, outcome, segment)) = rows.try_next().await? {
            let [league, outcome] = [league, outcome].map(|text| has_leagues.then_some(text));
            let segment = has_segments.then_some(segment);
            let lines = lines.get(&group_id).copied().unwrap_or_default();
            let [promote_points, stay_points] = lines.map(|line| has_lines.then_some(line.map(Number)));
            let (board, period, points) = (board.clone(), label.clone(), Number(points));
            yield Standing { board, period, group_id, rank, user_id, points, league, outcome, segment, promote_points, stay_points };
        }
        drop(rows);
        tx.rollback().await?;
        conn.finish();
    }
}
