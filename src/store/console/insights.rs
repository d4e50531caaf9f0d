//! Figures for the console.

use std::{ops::Range, sync::LazyLock};

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::{FromRow, PgConnection};

use crate::{
    error::Result,
    rules::period::Period,
    store::{Board, BoardPeriod, Sql, sql_file},
};

/// A period's groups that have a player, each with the `level` of its league.
const GROUPS: &str = "SELECT group_id, players, top_points, segment, \
                             (SELECT league FROM weekboard.group_ranges WHERE period_id = :period_id AND first_group <= group_id \
                              ORDER BY first_group DESC LIMIT 1) AS level \
                      FROM weekboard.group_stats WHERE board = :board AND period = :label";

fn over_groups(query: &'static str, board: &Board, period: &BoardPeriod) -> Sql {
    Sql::new(query).include("groups", GROUPS).bind("board", &board.name).period(period)
}

/// How many groups of one league have one size.
#[derive(FromRow)]
pub struct SizeCount {
    pub level: Option<i16>,
    pub players: i64,
    pub groups: i64,
}

/// Smallest first.
pub async fn group_sizes(conn: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<Vec<SizeCount>> {
    let query = "SELECT level, players, count(*) AS groups FROM ({{groups}}) g GROUP BY 1, 2 ORDER BY 2";
    over_groups(query, board, period).rows(conn).await
}

#[derive(FromRow)]
pub struct GroupSummary {
    pub group_id: i32,
    pub level: Option<i16>,
    pub segment: Option<String>,
    pub players: i64,
    pub top_points: Option<f64>,
}

/// By id: of one league or of all, and of one segment or of all. The empty segment is that of users without one.
pub async fn groups(
    conn: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
    (level, segment): (Option<i16>, Option<&str>),
    rows: Range<i64>,
) -> Result<Vec<GroupSummary>> {
    let query = "SELECT * FROM ({{groups}}) g \
                 WHERE (:level IS NULL OR level = :level) AND (:segment IS NULL OR coalesce(segment, '') = :segment) \
                 ORDER BY group_id OFFSET :offset LIMIT :limit";
    over_groups(query, board, period).bind("level", level).bind("segment", segment).window(rows).rows(conn).await
}

#[derive(FromRow)]
pub struct SegmentSize {
    pub segment: Option<String>,
    pub players: i64,
    pub groups: i64,
    /// How many there are in all.
    pub segments: i64,
}

pub async fn largest_segments(
    conn: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
    limit: i64,
) -> Result<Vec<SegmentSize>> {
    let query = "SELECT segment, sum(players)::bigint AS players, count(*) AS groups, count(*) OVER () AS segments \
                 FROM ({{groups}}) g GROUP BY segment ORDER BY 2 DESC, 1 LIMIT :limit";
    over_groups(query, board, period).bind("limit", limit).rows(conn).await
}

/// The label of the newest period that has a score.
pub async fn last_scored(conn: &mut PgConnection, board: &Board) -> Result<Option<String>> {
    let query = "SELECT label FROM weekboard.board_periods p WHERE board_id = :board_id AND label >= :kept_from \
                 AND (SELECT true FROM weekboard.scores WHERE period_id = p.id AND {{whole_period}} ORDER BY group_id LIMIT 1) \
                 ORDER BY label DESC LIMIT 1";
    Ok(Sql::new(query).board(board).column(conn).await?.pop())
}

#[derive(FromRow)]
pub struct Winner {
    pub group_id: i32,
    pub league: Option<String>,
    pub segment: Option<String>,
    pub rank: i64,
    pub user_id: String,
    pub name: Option<String>,
    pub points: f64,
}

/// The top three of each group, as the export gives them.
pub async fn winners(
    conn: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
    min_points: Option<f64>,
    rows: Range<i64>,
) -> Result<Vec<Winner>> {
    let query = sql_file!("console/winners").bind("board", &board.name).period(period).window(rows);
    query.bind("min_points", min_points).rows(conn).await
}

#[derive(FromRow)]
pub struct Outlier {
    #[sqlx(flatten)]
    pub winner: Winner,
    pub usual_winner: f64,
    pub own_best: Option<f64>,
}

/// The analysts' query, with our parameters for psql's variables, so that both name the same players.
static TO_REVIEW: LazyLock<String> = LazyLock::new(|| {
    let query = include_str!("../../../sql/analysts/winners_to_review.sql");
    query.replace(":'board'", ":board").replace(":'period'", ":label").replace(';', "")
});

/// The winners who are furthest above the usual winner and their own past.
pub async fn outliers(
    conn: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
    limit: i64,
) -> Result<Vec<Outlier>> {
    let query = "SELECT *, NULL AS segment, (SELECT profile ->> 'name' FROM weekboard.users u WHERE u.user_id = o.user_id) AS name \
                 FROM ({{outliers}}) o LIMIT :limit";
    let query = Sql::new(query).include("outliers", &TO_REVIEW).bind("board", &board.name).period(period);
    query.bind("limit", limit).planned_each_time().rows(conn).await
}

/// Those of these kinds that no event between two instants has.
pub async fn unseen_kinds(
    conn: &mut PgConnection,
    mut kinds: Vec<String>,
    first: &Period,
    last: &Period,
) -> Result<Vec<String>> {
    let query = Sql::new("SELECT DISTINCT kind FROM weekboard.events WHERE {{in_period}} AND kind = ANY (:kinds)");
    let query = query.bind("starts_at", first.starts_at).bind("ends_at", last.ends_at).bind("kinds", &kinds);
    let seen: Vec<String> = query.planned_each_time().column(conn).await?;
    kinds.retain(|kind| !seen.contains(kind));
    Ok(kinds)
}

/// How many events of the board's kinds fell in each of `steps` steps from `start`.
pub async fn activity(
    conn: &mut PgConnection,
    board: &Board,
    start: DateTime<Utc>,
    step: TimeDelta,
    steps: usize,
) -> Result<Vec<i64>> {
    let query = "SELECT floor(date_part('epoch', occurred_at - :starts_at) / :seconds)::integer, count(*) \
                 FROM weekboard.events WHERE {{in_period}} AND {{of_board}} GROUP BY 1";
    let query =
        Sql::new(query).board_filter(board).bind("starts_at", start).bind("ends_at", start + step * steps as i32);
    let counted: Vec<(i32, i64)> = query.bind("seconds", step.as_seconds_f64()).rows(conn).await?;
    let count = |index| counted.iter().find(|(step, _)| *step as usize == index).map_or(0, |(_, events)| *events);
    Ok((0..steps).map(count).collect())
}
