//! The waves and leagues of a period: its ranges of groups, and who has a place in which.

use std::num::NonZeroU32;

use sqlx::{PgConnection, types::Json};

use crate::{
    error::Result,
    rules::division::{Division, GroupRange},
    store::{
        PeriodId,
        boards::{Board, BoardPeriod},
        connection::{Sql, sql_text},
    },
};

/// `first_group`, `total_groups` and the league.
type RangeRow = (i32, i32, i16);

fn range((first_group, total_groups, level): RangeRow) -> GroupRange {
    let total_groups = NonZeroU32::new(total_groups as u32).unwrap_or(NonZeroU32::MIN);
    GroupRange { first_group: first_group as u32, total_groups, level: level as usize }
}

pub async fn insert(
    tx: &mut PgConnection,
    period_id: PeriodId,
    division: &Division,
    ranges: &[GroupRange],
) -> Result<()> {
    let column = |pick: fn(&GroupRange) -> u32| Vec::from_iter(ranges.iter().map(|range| pick(range) as i32));
    Sql::new(
        "WITH ranges AS ( \
             INSERT INTO weekboard.group_ranges (period_id, first_group, total_groups, league, places) \
             SELECT :period_id, *, 0 FROM unnest(:first_groups, :group_counts, :levels)) \
         INSERT INTO weekboard.period_divisions (period_id, group_size, groups_per_wave, leagues, is_provisional) \
         VALUES (:period_id, :group_size, :groups_per_wave, :leagues, :is_provisional)",
    )
    .bind("period_id", period_id)
    .bind("first_groups", column(|range| range.first_group))
    .bind("group_counts", column(|range| range.total_groups.get()))
    .bind("levels", column(|range| range.level as u32))
    .bind("group_size", division.group_size.get() as i32)
    .bind("groups_per_wave", division.groups_per_wave.map(|groups| groups.get() as i32))
    .bind("leagues", division.leagues.as_ref().map(Json))
    .bind("is_provisional", division.is_provisional)
    .execute(tx)
    .await
    .map(drop)
}

pub async fn range_of_group(conn: &mut PgConnection, period_id: PeriodId, group_id: u32) -> Result<Option<GroupRange>> {
    let query = "SELECT first_group, total_groups, league FROM weekboard.group_ranges \
                 WHERE period_id = :period_id AND first_group <= :group_id ORDER BY first_group DESC LIMIT 1";
    let found =
        Sql::new(query).bind("period_id", period_id).bind("group_id", i64::from(group_id)).optional(conn).await?;
    Ok(found.map(range).filter(|range| range.contains(group_id)))
}

/// `None` if the user has no place in the period.
pub async fn range_of_user(conn: &mut PgConnection, period_id: PeriodId, user_id: &str) -> Result<Option<GroupRange>> {
    let query = "SELECT first_group, total_groups, coalesce(league, 0::smallint) FROM weekboard.scores \
                 WHERE user_id = :user_id AND period_id = :period_id";
    Ok(Sql::new(query).bind("period_id", period_id).bind("user_id", user_id).optional(conn).await?.map(range))
}

/// For a period with leagues and no waves: each league's range, with the places that it has given out.
pub async fn league_ranges(conn: &mut PgConnection, period_id: PeriodId) -> Result<Vec<(GroupRange, u64)>> {
    let query =
        "SELECT first_group, total_groups, league, places FROM weekboard.group_ranges WHERE period_id = :period_id";
    let rows: Vec<(_, _, _, i32)> = Sql::new(query).bind("period_id", period_id).rows(conn).await?;
    Ok(rows.into_iter().map(|(first, total, level, places)| (range((first, total, level)), places as u64)).collect())
}

/// Each league's level, the places that it has given out and its number of groups.
pub async fn sizes(conn: &mut PgConnection, period_id: PeriodId) -> Result<Vec<(i16, i64, i64)>> {
    let query = "SELECT league, sum(places), sum(total_groups) FROM weekboard.group_ranges \
                 WHERE period_id = :period_id GROUP BY league";
    Sql::new(query).bind("period_id", period_id).rows(conn).await
}

/// The id after those of all of a period's groups.
pub(in crate::store) async fn next_group(conn: &mut PgConnection, period_id: PeriodId) -> Result<i32> {
    let query = "SELECT max(first_group + total_groups) FROM weekboard.group_ranges WHERE period_id = :period_id";
    Sql::new(query).bind("period_id", period_id).value(conn).await
}

pub(in crate::store) async fn move_range(
    tx: &mut PgConnection,
    period_id: PeriodId,
    old: GroupRange,
    first_group: i32,
    total_groups: NonZeroU32,
) -> Result<()> {
    let update = "UPDATE weekboard.group_ranges SET first_group = :new_first_group, total_groups = :new_groups \
                  WHERE period_id = :period_id AND first_group = :first_group";
    let update = Sql::new(update).bind("period_id", period_id).bind("first_group", old.first_group as i32);
    update
        .bind("new_first_group", first_group)
        .bind("new_groups", total_groups.get() as i32)
        .execute(tx)
        .await
        .map(drop)
}

/// Whether anybody has events in the period and no place yet.
pub(in crate::store) async fn has_newcomers(
    conn: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
) -> Result<bool> {
    with_newcomers("SELECT count(*) > 0 FROM ({{newcomers}}) newcomers", board, period).value(conn).await
}

/// Gives each of those an empty row, for a rebuild to fill.
pub(in crate::store) async fn place_newcomers(
    tx: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
) -> Result<()> {
    let insert = "INSERT INTO weekboard.scores \
                      (period_id, label, tally, own_points, user_id, first_group, total_groups, league, placed_version) \
                  SELECT :period_id, :label, '{}', 0, placed.* FROM weekboard._place(:period_id, ARRAY({{newcomers}})) placed";
    with_newcomers(insert, board, period).execute(tx).await.map(drop)
}

fn with_newcomers(statement: &'static str, board: &Board, period: &BoardPeriod) -> Sql {
    let statement = Sql::new(statement).include("newcomers", sql_text!("grouping/newcomers"));
    statement.filter(board, &period.filter).period(period).planned_each_time()
}
