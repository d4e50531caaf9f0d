//! Opening periods, which fixes their groups and rules.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::{Engine, Pools};
use crate::{
    error::{Error, Result},
    rules::{group, period::Period},
    store::{
        Board, BoardId, BoardPeriod, Db, Transaction,
        boards::{self, recorded},
        grouping::{divisions, sizing},
        locks, periods,
        results::closing,
        scores::carry,
    },
};

/// A period to open, and how many users an import is about to bring to it.
pub struct Opening {
    pub period: Period,
    pub arriving: u64,
}

impl From<Period> for Opening {
    fn from(period: Period) -> Self {
        Self { period, arriving: 0 }
    }
}

impl Engine {
    /// Opens periods ahead of an import, so that each is sized for all the users who are coming.
    pub async fn prepare_periods(&self, board_id: BoardId, mut openings: Vec<Opening>) -> Result<()> {
        let now = self.clock.now();
        let current = openings.iter().find(|opening| opening.period.contains(now));
        if let Some(Opening { period, arriving }) = current {
            let Pools { admin, background, .. } = &self.pools;
            self.write(admin, async |tx| make_room(tx, background, board_id, &period.label, *arriving).await).await?;
        }
        let opening = async |conn: &mut PgConnection| {
            let late = boards::by_id(conn, board_id).await?.and_then(|board| board.last_late(now));
            openings.retain(|opening| late.as_ref().is_none_or(|last| opening.period.label > last.label));
            open(conn, board_id, openings).await.map(drop)
        };
        self.pools.admin.run(opening).await
    }
}

/// Splits a period that is open already, as far as so many users need.
async fn make_room(tx: &mut Transaction<'_>, db: &Db, board_id: BoardId, label: &str, arriving: u64) -> Result<()> {
    locks::board(tx, board_id).await?;
    let Some(period) = periods::find(tx, board_id, label).await? else { return Ok(()) };
    let Some(size) = period.split_size else { return Ok(()) };
    let ranges = match period.whole_range() {
        Some(range) => vec![(range, 0)],
        None => divisions::league_ranges(tx, period.id).await?,
    };
    let (lowest, higher): (Vec<_>, Vec<_>) = ranges.into_iter().partition(|(range, _)| range.level == 0);
    let arriving = arriving.saturating_sub(
        higher.iter().map(|(range, _)| u64::from(range.total_groups.get()) * u64::from(size.get())).sum(),
    );
    for (range, _) in lowest {
        let total_groups = group::fit(arriving, range.total_groups, size);
        if total_groups > range.total_groups {
            sizing::regroup(tx, db, period.clone(), range, total_groups).await?;
        }
    }
    Ok(())
}

/// A period keeps the bounds that it opened with. If time zone rules have changed since, an instant that
/// the calendar now gives to it may lie just outside, and belongs to the neighbour on that side.
pub(super) fn neighbour_at(board: &Board, stored: &Period, instant: DateTime<Utc>) -> Option<Period> {
    let calendar = board.settings.calendar();
    match stored.contains(instant) {
        true => None,
        false if Some(instant) < stored.starts_at => calendar.before(&calendar.at(instant)),
        false => calendar.after(&calendar.at(instant)),
    }
}

pub(super) async fn open_one(conn: &mut PgConnection, board: &Board, period: &Period) -> Result<BoardPeriod> {
    open(conn, board.id, vec![period.clone().into()]).await?.pop().ok_or_else(|| Error::no_board(&board.name))
}

/// Returns the periods, opening those that are new in a transaction of their own. Returns none if the
/// board has been deleted.
pub(super) async fn open(
    conn: &mut PgConnection,
    board_id: BoardId,
    openings: Vec<Opening>,
) -> Result<Vec<BoardPeriod>> {
    // Inserting in label order keeps racing transactions from deadlocking.
    let mut missing: BTreeMap<String, Opening> =
        openings.into_iter().map(|opening| (opening.period.label.clone(), opening)).collect();
    let labels: Vec<String> = missing.keys().cloned().collect();
    let found = periods::by_labels(conn, board_id, &labels).await?;
    for period in &found {
        missing.remove(period.label());
    }
    if missing.is_empty() {
        return Ok(found);
    }

    let mut tx = Transaction::begin(conn).await?;
    locks::share_intake(&mut tx).await?;
    let Some(board) = boards::by_id(&mut tx, board_id).await? else { return Ok(Vec::new()) };
    for Opening { period: bounds, arriving } in missing.into_values() {
        let mut players = sizing::players_before(&mut tx, &board, &bounds).await?;
        // Those who are not expected in a higher league.
        players[0] = players[0].max(arriving.saturating_sub(players[1..].iter().sum()));
        let period = BoardPeriod::unopened(&board, bounds, &players);
        carry::look_again_before(&mut tx, &board, &period).await?;
        let Some(id) = periods::insert(&mut tx, &board, &period).await? else { continue };
        if let Some(division) = &period.division {
            divisions::insert(&mut tx, id, division, &board.settings.first_ranges(&players)).await?;
        }
        // One that closed before it opened is final from its first moment.
        if board.is_final(period.label()) {
            let closed_at = board.schedule.closes_at(&period.bounds).unwrap_or_default();
            closing::record_first_results(&mut tx, &[id], closed_at).await?;
        }
        recorded::record(&mut tx, &[id]).await?;
    }
    let opened = periods::by_labels(&mut tx, board_id, &labels).await?;
    tx.commit().await?;
    Ok(opened)
}
