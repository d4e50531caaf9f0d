//! Deleting the oldest events, one slice of time in each transaction.
//!
//! A slice has both bounds, so it costs the same however much has been deleted and is yet to be vacuumed.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgConnection;

use super::{Pruning, bases};
use crate::{
    error::Result,
    store::{
        BoardPeriod, Sql, Transaction, boards, locks, periods,
        schema::{citus, indexes},
    },
};

/// Voids, merges and erasures wait for the slice under way, and so many events are deleted in a tenth of a second.
const EVENTS_PER_SLICE: usize = 20_000;
/// A board that keeps base tallies makes a slice smaller by one share, or by so many if they have more than sums.
const SHARES_OF_A_LARGE_TALLY: usize = 4;
/// Of each board, since each period takes a statement.
const PERIODS_PER_SLICE: usize = 10;
const QUERY_CANCELED: &str = "57014";

pub(super) struct Slice {
    from: DateTime<Utc>,
    until: DateTime<Utc>,
    /// Only for an instant that has too many events, as an import of undated rows leaves it.
    user_ids: Option<Vec<String>>,
}

impl Sql {
    /// Binds all that the fragment `in_slice` needs.
    pub(super) fn slice(self, slice: &Slice) -> Self {
        let statement = self.bind("slice_start", slice.from).bind("slice_end", slice.until);
        statement.bind("user_ids", &slice.user_ids).planned_each_time()
    }
}

/// The times of the next events to delete, in order: one more than a slice can take, or all that are left. `None` if
/// the ledger is too large to be searched before its index is built.
pub async fn oldest_times(conn: &mut PgConnection, pruning: &Pruning) -> Result<Option<Vec<DateTime<Utc>>>> {
    let mut tx = Transaction::begin(conn).await?;
    citus::finish_commits(&mut tx).await?;
    if !indexes::has_events_in_time_order(&mut tx).await? {
        sqlx::raw_sql("SET LOCAL statement_timeout = '2s'").execute(&mut *tx).await?;
    }
    let query = "SELECT occurred_at FROM weekboard.events \
                 WHERE occurred_at >= :deleted_before AND occurred_at < :pruned_before ORDER BY occurred_at LIMIT :limit";
    let query =
        Sql::new(query).bind("deleted_before", pruning.deleted_before).bind("pruned_before", pruning.pruned_before);
    let times = query.bind("limit", EVENTS_PER_SLICE as i64 + 1).planned_each_time().column(&mut tx).await;
    tx.rollback().await?;
    match times {
        Err(error) if error.sqlstate().as_deref() == Some(QUERY_CANCELED) => Ok(None),
        times => times.map(Some),
    }
}

/// Deletes a slice from the first of `times` on, after adding it to the base tallies of every period that is not
/// sealed. Returns the time before which no event is left. The caller holds the ledger.
pub async fn delete(tx: &mut PgConnection, times: &[DateTime<Utc>]) -> Result<DateTime<Utc>> {
    locks::pause_corrections(tx).await?;
    citus::finish_commits(tx).await?;
    let just_after = |time: DateTime<Utc>| time + TimeDelta::microseconds(1);
    let (from, mut until, mut unsealed) = (times[0], just_after(times[times.len() - 1]), Vec::new());
    for board in boards::all(tx).await? {
        let periods = periods::unsealed(tx, &board, from, until, PERIODS_PER_SLICE).await?;
        until =
            periods.get(PERIODS_PER_SLICE - 1).and_then(|last| last.bounds.ends_at).map_or(until, |end| end.min(until));
        unsealed.extend((!periods.is_empty()).then_some((board, periods)));
    }
    let shares = |periods: &[BoardPeriod]| match periods.iter().all(|period| period.scoring().keeps_only_sums()) {
        true => 1,
        false => SHARES_OF_A_LARGE_TALLY,
    };
    let most = EVENTS_PER_SLICE / (1 + unsealed.iter().map(|(_, periods)| shares(periods)).sum::<usize>());
    let mut slice = Slice { from, until: times.get(most).map_or(until, |next| until.min(*next)), user_ids: None };
    let deleted_before = slice.until;
    if slice.until == from {
        let query = Sql::new("SELECT user_id FROM weekboard.events WHERE occurred_at = :occurred_at LIMIT :limit");
        let query = query.bind("occurred_at", from).bind("limit", most as i64).planned_each_time();
        (slice.until, slice.user_ids) = (just_after(from), Some(query.column(tx).await?));
    }

    for (board, periods) in &unsealed {
        for period in periods.iter().filter(|period| period.bounds.starts_at < Some(slice.until)) {
            bases::fold(tx, board, period, &slice).await?;
        }
    }
    Sql::new("DELETE FROM weekboard.events WHERE {{in_slice}}").slice(&slice).run(tx).await.map(|()| deleted_before)
}
