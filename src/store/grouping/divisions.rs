//! The waves, leagues and segments of a period: its ranges of groups.

use std::{num::NonZeroU32, sync::Arc};

use sqlx::{FromRow, PgConnection, postgres::PgRow, types::Json};

use crate::{
    error::{Error, Result},
    rules::{
        division::{Division, GroupRange},
        league::Reason,
    },
    store::{BoardPeriod, PeriodId, Sql, sql_file, users::Unranked},
};

#[derive(FromRow)]
struct RangeRow {
    first_group: Option<i32>,
    total_groups: Option<i32>,
    league: i16,
    segment: Option<String>,
}

impl RangeRow {
    fn range(self) -> Option<GroupRange> {
        Some(GroupRange {
            first_group: self.first_group? as u32,
            total_groups: NonZeroU32::new(self.total_groups? as u32).unwrap_or(NonZeroU32::MIN),
            level: self.league as usize,
            segment: self.segment.map(Into::into),
        })
    }
}

/// A user's seat, or what their first event would get.
pub struct Seat {
    /// `None` for one who has no seat, in waves and in a segment without scores.
    pub range: Option<GroupRange>,
    pub level: usize,
    /// Only where each segment is one ranking.
    pub segment: Option<Arc<str>>,
    pub reason: Option<Reason>,
    pub points: f64,
    pub unranked: Unranked,
}

pub async fn insert(
    tx: &mut PgConnection,
    period_id: PeriodId,
    division: &Division,
    ranges: &[GroupRange],
) -> Result<()> {
    let column = |pick: fn(&GroupRange) -> u32| Vec::from_iter(ranges.iter().map(|range| pick(range) as i32));
    sql_file!("grouping/open_division")
        .bind("period_id", period_id)
        .bind("first_groups", column(|range| range.first_group))
        .bind("group_counts", column(|range| range.total_groups.get()))
        .bind("levels", column(|range| range.level as u32))
        .bind("group_size", division.group_size.map(|size| size.get() as i32))
        .bind("groups_per_wave", division.groups_per_wave.map(|groups| groups.get() as i32))
        .bind("leagues", division.leagues.as_ref().map(Json))
        .bind("is_provisional", division.is_provisional)
        .bind("segment_by", &division.segment_by)
        .bind("idleness", division.idleness.as_ref().map(Json))
        .run(tx)
        .await
}

/// Fails with [`Error::Revised`] if the period has changed since it was read.
pub async fn range_of_group(
    conn: &mut PgConnection,
    period: &BoardPeriod,
    group_id: u32,
) -> Result<Option<GroupRange>> {
    let query = sql_file!("grouping/range_of_group").bind("group_id", i64::from(group_id));
    Ok(find(conn, period, query).await?.pop().and_then(RangeRow::range).filter(|range| range.contains(group_id)))
}

/// The same for a segment that is one ranking.
pub async fn range_of_segment(
    conn: &mut PgConnection,
    period: &BoardPeriod,
    segment: &str,
) -> Result<Option<GroupRange>> {
    let query = sql_file!("grouping/range_of_segment").bind("segment", segment);
    Ok(find(conn, period, query).await?.pop().and_then(RangeRow::range))
}

/// The same for each of some users in turn.
pub async fn seats_of(conn: &mut PgConnection, period: &BoardPeriod, user_ids: &[&str]) -> Result<Vec<Seat>> {
    #[derive(FromRow)]
    struct Row {
        #[sqlx(flatten)]
        range: RangeRow,
        reason: Option<Reason>,
        points: Option<f64>,
        #[sqlx(flatten)]
        unranked: Unranked,
    }
    let seat = |Row { range, reason, points, unranked }| {
        let (level, segment) = (range.league as usize, range.segment.as_deref().map(Into::into));
        Seat { level, segment, range: range.range(), reason, points: points.unwrap_or_default(), unranked }
    };
    let query = sql_file!("grouping/seats_of_users").bind("user_ids", user_ids);
    Ok(find(conn, period, query).await?.into_iter().map(seat).collect())
}

/// At least one row.
async fn find<T: for<'r> FromRow<'r, PgRow>>(
    conn: &mut PgConnection,
    period: &BoardPeriod,
    query: Sql,
) -> Result<Vec<T>> {
    let rows = query.bind("period_id", period.id).bind("revision", period.revision).rows(conn).await?;
    if rows.is_empty() { Err(Error::Revised) } else { Ok(rows) }
}

/// Those whose groups start at this id or later, in order.
pub async fn ranges_from(conn: &mut PgConnection, period_id: PeriodId, first_group: u32) -> Result<Vec<GroupRange>> {
    let query = "SELECT first_group, total_groups, league, segment FROM weekboard.group_ranges \
                 WHERE period_id = :period_id AND first_group >= :first_group ORDER BY first_group";
    let query = Sql::new(query).bind("period_id", period_id).bind("first_group", first_group as i32);
    Ok(query.rows(conn).await?.into_iter().filter_map(RangeRow::range).collect())
}

/// For a period with leagues and no waves: each league's range, with the seats that it has given out.
pub async fn league_ranges(conn: &mut PgConnection, period_id: PeriodId) -> Result<Vec<(GroupRange, u64)>> {
    #[derive(FromRow)]
    struct Row {
        #[sqlx(flatten)]
        range: RangeRow,
        seats: i32,
    }
    let query = "SELECT first_group, total_groups, league, segment, seats FROM weekboard.group_ranges \
                 WHERE period_id = :period_id";
    let rows: Vec<Row> = Sql::new(query).bind("period_id", period_id).rows(conn).await?;
    Ok(rows.into_iter().filter_map(|row| Some((row.range.range()?, row.seats as u64))).collect())
}

/// Each league's level, the seats that it has given out and its number of groups.
pub async fn sizes(conn: &mut PgConnection, period_id: PeriodId) -> Result<Vec<(i16, i64, i64)>> {
    let query = "SELECT league, sum(seats), sum(total_groups) FROM weekboard.group_ranges \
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
    update.bind("new_first_group", first_group).bind("new_groups", total_groups.get() as i32).run(tx).await
}
