//! The waves and leagues of a period: its ranges of groups.

use std::num::NonZeroU32;

use sqlx::{PgConnection, types::Json};

use crate::{
    error::{Error, Result},
    rules::division::{Division, GroupRange},
    store::{BoardPeriod, PeriodId, Sql, sql_file},
};

fn range(first_group: i32, total_groups: i32, level: i16) -> GroupRange {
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
    sql_file!("grouping/open_division")
        .bind("period_id", period_id)
        .bind("first_groups", column(|range| range.first_group))
        .bind("group_counts", column(|range| range.total_groups.get()))
        .bind("levels", column(|range| range.level as u32))
        .bind("group_size", division.group_size.get() as i32)
        .bind("groups_per_wave", division.groups_per_wave.map(|groups| groups.get() as i32))
        .bind("leagues", division.leagues.as_ref().map(Json))
        .bind("is_provisional", division.is_provisional)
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
    Ok(find_range(conn, period, query).await?.0.filter(|range| range.contains(group_id)))
}

/// The same for a user, with their league. In waves, one who has no seat has no range.
pub async fn seat_of(
    conn: &mut PgConnection,
    period: &BoardPeriod,
    user_id: &str,
) -> Result<(Option<GroupRange>, usize)> {
    let query = "SELECT seat.* FROM weekboard.board_periods, weekboard._seat_of(id, :user_id) seat \
                 WHERE id = :period_id AND revision = :revision";
    find_range(conn, period, Sql::new(query).bind("user_id", user_id)).await
}

async fn find_range(conn: &mut PgConnection, period: &BoardPeriod, query: Sql) -> Result<(Option<GroupRange>, usize)> {
    let found = query.bind("period_id", period.id).bind("revision", period.revision).optional(conn).await?;
    let (first, total, level): (Option<_>, Option<_>, _) = found.ok_or(Error::Revised)?;
    Ok((first.zip(total).map(|(first, total)| range(first, total, level)), level as usize))
}

/// For a period with leagues and no waves: each league's range, with the seats that it has given out.
pub async fn league_ranges(conn: &mut PgConnection, period_id: PeriodId) -> Result<Vec<(GroupRange, u64)>> {
    let query =
        "SELECT first_group, total_groups, league, seats FROM weekboard.group_ranges WHERE period_id = :period_id";
    let rows: Vec<(_, _, _, i32)> = Sql::new(query).bind("period_id", period_id).rows(conn).await?;
    Ok(rows.into_iter().map(|(first, total, level, seats)| (range(first, total, level), seats as u64)).collect())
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
