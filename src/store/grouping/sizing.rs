//! How many groups a period has: counting its players, and changing the number.

use std::{collections::BTreeMap, num::NonZeroU32};

use sqlx::PgConnection;

use super::divisions;
use crate::{
    error::Result,
    rules::{division::GroupRange, group, period::Period},
    store::{Board, BoardPeriod, Db, Sql, Transaction, locks, periods, scores::rewrite, sql_file},
};

/// To size a new period, an earlier one with up to so many groups is counted exactly.
const EXACT_UP_TO: u32 = 4_096;
/// Of a larger one, only so many are: the first request of the new period waits for this.
const SIZING_SAMPLE: u32 = 128;

/// The period as it is, or as it would be if it opened now.
pub async fn existing_or_sized(conn: &mut PgConnection, board: &Board, bounds: &Period) -> Result<BoardPeriod> {
    match periods::find(conn, board.id, &bounds.label).await? {
        Some(period) => Ok(period),
        None => Ok(BoardPeriod::unopened(board, bounds.clone(), &players_before(conn, board, bounds).await?)),
    }
}

/// The players in each league of some periods, by label, as sizing counts them.
pub type Counts = BTreeMap<String, Vec<u64>>;

/// The players to expect in each league, going by the three periods before, if the board's groups depend on that.
pub async fn players_before(conn: &mut PgConnection, board: &Board, bounds: &Period) -> Result<Vec<u64>> {
    players_after(conn, board, bounds, &Counts::new()).await
}

/// The same, once a rebuild has given some of those periods these players.
pub async fn players_after(
    conn: &mut PgConnection,
    board: &Board,
    bounds: &Period,
    rebuilt: &Counts,
) -> Result<Vec<u64>> {
    let settings = &board.settings;
    let mut counts = vec![[0; 3]; settings.leagues.as_ref().map_or(1, Vec::len)];
    if settings.target_size().is_some() && settings.groups_per_wave.is_none() {
        let earlier = settings.calendar().backward(bounds.clone()).skip(1).take(3);
        let (mut known, mut labels) = (Vec::new(), Vec::new());
        for Period { label, .. } in earlier {
            match rebuilt.get(&label) {
                Some(players) => known.push(players.clone()),
                None => labels.push(label),
            }
        }
        for period in periods::by_labels(conn, board.id, &labels).await? {
            known.push(players_by_league(conn, &period).await?);
        }
        let top = counts.len() - 1;
        for (index, players) in known.into_iter().enumerate() {
            players.into_iter().enumerate().for_each(|(level, players)| counts[level.min(top)][index] += players);
        }
    }
    Ok(counts.into_iter().map(group::expected_players).collect())
}

pub(in crate::store) async fn players_by_league(conn: &mut PgConnection, period: &BoardPeriod) -> Result<Vec<u64>> {
    if period.division.is_none() {
        return Ok(vec![estimate_players(conn, period, sizing_sample(period)).await?]);
    }
    let sizes = divisions::sizes(conn, period.id).await?;
    let seats_in = |level| sizes.iter().filter(|size| i32::from(size.0) == level).map(|size| size.1 as u64).sum();
    Ok((0..=period.top_level().unwrap_or_default()).map(seats_in).collect())
}

/// How many of a plain period's groups are counted to size a later one.
pub(in crate::store) fn sizing_sample(period: &BoardPeriod) -> u32 {
    Some(period.total_groups.get()).filter(|groups| *groups <= EXACT_UP_TO).unwrap_or(SIZING_SAMPLE)
}

/// About how many players a period has, and exactly how many groups.
pub async fn players_and_groups(conn: &mut PgConnection, period: &BoardPeriod, sample: u32) -> Result<(u64, u64)> {
    if period.division.is_none() {
        return Ok((estimate_players(conn, period, sample).await?, period.total_groups.get().into()));
    }
    let sizes = divisions::sizes(conn, period.id).await?;
    Ok((sizes.iter().map(|(_, seats, _)| *seats as u64).sum(), sizes.iter().map(|(.., groups)| *groups as u64).sum()))
}

/// For a plain period. Counts the first `sample` groups and scales up: the hash makes them a random sample.
pub async fn estimate_players(conn: &mut PgConnection, period: &BoardPeriod, sample: u32) -> Result<u64> {
    let sample = sample.min(period.total_groups.get());
    let count = Sql::new("SELECT count(*) FROM weekboard.scores WHERE period_id = :period_id AND group_id < :sample");
    let counted: i64 = count.period(period).bind("sample", sample as i32).value(conn).await?;
    Ok(counted as u64 * u64::from(period.total_groups.get()) / u64::from(sample))
}

/// Whether rewriting the period's scores in place would keep its events waiting for too long.
pub(in crate::store) async fn is_large(conn: &mut PgConnection, period: &BoardPeriod) -> Result<bool> {
    Ok(players_and_groups(conn, period, SIZING_SAMPLE).await?.0 >= rewrite::LARGE)
}

/// Gives a plain period, or one of its leagues, another number of groups. A league's get ids after all others.
/// `db` must have a connection to spare.
pub async fn regroup(
    tx: &mut Transaction<'_>,
    db: &Db,
    period: BoardPeriod,
    range: GroupRange,
    total_groups: NonZeroU32,
) -> Result<()> {
    locks::work_on(tx, &[period.id]).await?;
    let (period_id, mut first_group) = (period.id, None);
    if period.division.is_some() {
        first_group = Some(divisions::next_group(tx, period_id).await?);
    }
    let old_first_group = first_group.map(|_| range.first_group as i32);
    let statement = |user_ids: Option<&[String]>| {
        Ok(sql_file!("grouping/regroup_scores")
            .planned_each_time()
            .bind("period_id", period_id)
            .bind("user_ids", user_ids)
            .bind("first_group", old_first_group)
            .bind("new_first_group", first_group)
            .bind("new_groups", total_groups.get() as i32))
    };
    let draft_by = is_large(tx, &period).await?.then_some(db);
    let mut period = rewrite::scores(tx, period, draft_by, statement).await?;
    match first_group {
        Some(first_group) => divisions::move_range(tx, period.id, range, first_group, total_groups).await?,
        None => period.total_groups = total_groups,
    }
    periods::revise(tx, &period).await
}
