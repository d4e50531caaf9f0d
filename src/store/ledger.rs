//! Storing events and scoring them, in one statement.

use std::time::Duration;

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::{
    BoardId, PeriodId, RulesVersion, Transaction,
    boards::Board,
    changes::{Change, Xid},
    periods::BoardPeriod,
    sql::{Sql, sql_file},
};
use crate::{
    error::Result,
    rules::{Fault, event::Event, period::Period, policy::Policy},
};

const PLACING: &str = include_str!("../../sql/service/placing.sql");
const NO_PLACING: &str = "(SELECT *, NULL::integer AS first_group, NULL::integer AS total_groups, NULL::smallint AS league, \
                                  NULL::integer AS placed_version FROM added) added";
const LOCK_NOT_AVAILABLE: &str = "55P03";
/// Tallies of this many stored bytes, over a whole batch, are merged well within a second.
const QUICK_TALLY_BYTES: usize = 4 << 20;

/// Events ready to store, with the periods that each counts in.
#[derive(Default)]
pub struct Batch<'a> {
    /// Sorted by key, no key twice.
    pub events: Vec<&'a Event>,
    /// For each event, indexes into `periods`.
    pub counts_in: Vec<Vec<usize>>,
    /// For each event, the boards for which it comes too late.
    pub late_on: Vec<Vec<BoardId>>,
    pub periods: Vec<&'a BoardPeriod>,
}

pub enum Recorded {
    /// Committed. The lists hold the indexes of the events that were not new. `placed` names the scores that
    /// changed, if any is in a wave or a league.
    Done { ignored: Vec<i32>, duplicates: Vec<i32>, xid: Option<Xid>, placed: Option<Change> },
    /// Nothing was stored: a job or an erasure holds these.
    Busy { periods: Vec<PeriodId>, users: Vec<String> },
    /// Nothing was stored: the batch was planned by outdated rules.
    Stale,
    /// Nothing was stored: it would have taken longer than it may.
    TooSlow,
}

/// What a batch was planned by.
pub struct Basis {
    pub rules_version: RulesVersion,
    pub timeline: String,
    /// Whether the session has the isolation level that a statement needs to run by itself.
    pub is_read_committed: bool,
}

impl Basis {
    pub async fn read(conn: &mut PgConnection) -> Result<Self> {
        let query = "SELECT rules_version, weekboard._timeline(), \
                            current_setting('transaction_isolation') = 'read committed' FROM weekboard.installation";
        let (rules_version, timeline, is_read_committed) = Sql::new(query).one(conn).await?;
        Ok(Self { rules_version, timeline, is_read_committed })
    }
}

/// With `patience`, the batch gives up on a row that stays locked for longer, and on very large tallies.
pub async fn record(
    conn: &mut PgConnection,
    batch: &Batch<'_>,
    basis: &Basis,
    patience: Option<Duration>,
    now: DateTime<Utc>,
) -> Result<Recorded> {
    let statement = statement(batch, basis, patience, now)?;
    let recording = async {
        if basis.is_read_committed {
            return statement.one(conn).await;
        }
        let mut tx = Transaction::begin(conn).await?;
        let row = statement.one(&mut tx).await?;
        tx.commit().await.map(|_| row)
    };
    let (periods, users, ignored, duplicates, xid, period_ids, user_ids, group_ids): (
        Vec<_>,
        Vec<_>,
        _,
        _,
        _,
        Option<_>,
        Option<_>,
        Option<_>,
    ) = match recording.await {
        Err(error) if error.sqlstate().as_deref() == Some(LOCK_NOT_AVAILABLE) => return Ok(Recorded::TooSlow),
        row => row?,
    };
    let placed = period_ids
        .zip(user_ids)
        .zip(group_ids)
        .map(|((periods, users), groups)| Change::of_scores(periods, users, groups));
    Ok(match ignored {
        Some(ignored) => Recorded::Done { ignored, duplicates, xid, placed },
        None if periods.is_empty() && users.is_empty() => Recorded::Stale,
        None => Recorded::Busy { periods, users },
    })
}

fn statement(batch: &Batch<'_>, basis: &Basis, patience: Option<Duration>, now: DateTime<Utc>) -> Result<Sql> {
    let Batch { events, counts_in, late_on, periods } = batch;
    // SQL arrays count from 1.
    let (mut hits, mut first_hits, mut last_hits) = (Vec::new(), Vec::new(), Vec::new());
    for indexes in counts_in {
        first_hits.push(hits.len() as i32 + 1);
        hits.extend(indexes.iter().map(|index| *index as i32 + 1));
        last_hits.push(hits.len() as i32);
    }
    let policies = Policies::of(periods);
    let feeding: Vec<PeriodId> = periods.iter().filter(|period| period.feeds_next).map(|period| period.id).collect();

    let divided: Vec<PeriodId> =
        periods.iter().filter(|period| period.division.is_some()).map(|period| period.id).collect();
    let largest_tally = patience.map(|_| (QUICK_TALLY_BYTES / hits.len().max(1)).clamp(8 << 10, 512 << 10) as i32);

    Ok(sql_file!("record_events")
        .include("placing", if divided.is_empty() { NO_PLACING } else { PLACING })
        .bind("divided_ids", divided)
        .fill("points", policies.case("0", Policy::to_sql)?)
        .fill("measures", policies.case("NULL::jsonb", |policy| Ok(policy.layout().aggregate_sql()))?)
        .fill("merged_measures", policies.case("NULL::jsonb", |policy| Ok(policy.layout().merge_sql()))?)
        .bind("rules_version", basis.rules_version)
        .bind("timeline", &basis.timeline)
        .bind("lock_timeout", patience.unwrap_or_default().as_millis().to_string())
        .bind("largest_tally", largest_tally)
        .bind("now", now)
        .bind("period_ids", column(periods, |period| period.id))
        .bind("labels", column(periods, BoardPeriod::label))
        .bind("group_counts", column(periods, |period| period.total_groups.get() as i32))
        .bind("policy_numbers", &policies.numbers)
        .bind("feeding_ids", feeding)
        .event_keys(events)
        .bind("amounts", column(events, |event| event.amount))
        .bind("occurred_ats", column(events, |event| event.occurred_at))
        .bind("metadata", column(events, |event| event.metadata.as_deref()))
        .bind("late_ons", late_on.iter().map(|board_ids| array_literal(board_ids)).collect::<Vec<_>>())
        .bind("first_hits", first_hits)
        .bind("last_hits", last_hits)
        .bind("hits", hits))
}

/// An array cannot hold arrays of different lengths, so these travel as text.
fn array_literal(board_ids: &[BoardId]) -> Option<String> {
    let ids: Vec<String> = board_ids.iter().map(BoardId::to_string).collect();
    (!ids.is_empty()).then(|| format!("{{{}}}", ids.join(",")))
}

fn column<'a, T, V>(rows: &[&'a T], pick: impl Fn(&'a T) -> V) -> Vec<V> {
    rows.iter().map(|row| pick(row)).collect()
}

impl Sql {
    fn event_keys(self, events: &[&Event]) -> Self {
        let (user_ids, event_ids, kinds): (Vec<_>, Vec<_>, Vec<_>) = events.iter().map(|event| event.key()).collect();
        self.bind("user_ids", user_ids).bind("event_ids", event_ids).bind("event_kinds", kinds)
    }
}

/// The distinct policies of a batch. The statement's text depends on these alone, so that the
/// prepared statement outlives a period.
struct Policies<'a> {
    distinct: Vec<&'a Policy>,
    /// For each period, the index of its policy.
    numbers: Vec<i32>,
}

impl<'a> Policies<'a> {
    fn of(periods: &[&'a BoardPeriod]) -> Self {
        let mut distinct: Vec<&Policy> = Vec::new();
        let number = |period: &&'a BoardPeriod| {
            distinct.iter().position(|policy| **policy == period.policy).unwrap_or_else(|| {
                distinct.push(&period.policy);
                distinct.len() - 1
            }) as i32
        };
        Self { numbers: periods.iter().map(number).collect(), distinct }
    }

    /// One expression that picks each policy's SQL by a column named `policy_number`.
    fn case(&self, without_any: &str, sql: impl Fn(&Policy) -> Result<String, Fault>) -> Result<String, Fault> {
        match self.distinct[..] {
            [] => Ok(without_any.to_owned()),
            [only] => sql(only),
            _ => {
                let branches = self.distinct.iter().enumerate();
                let branches = branches.map(|(number, policy)| Ok(format!("WHEN {number} THEN {} ", sql(policy)?)));
                Ok(format!("CASE policy_number {}END", branches.collect::<Result<String, Fault>>()?))
            }
        }
    }
}

/// The amounts that the ledger holds under these events' keys. A statement of its own, because
/// the one that met a concurrent duplicate cannot see it.
pub async fn stored_amounts(conn: &mut PgConnection, events: &[&Event]) -> Result<Vec<Option<i64>>> {
    sql_file!("stored_amounts").event_keys(events).column(conn).await
}

/// When the first event of the board's kinds occurred.
pub async fn earliest(conn: &mut PgConnection, board: &Board) -> Result<Option<DateTime<Utc>>> {
    Sql::new("SELECT min(occurred_at) FROM weekboard.events WHERE {{of_board}}").board(board).value(conn).await
}

pub async fn has_events(conn: &mut PgConnection, board: &Board, period: &Period) -> Result<bool> {
    // With EXISTS, the planner would hope for an early hit and read the ledger from its start.
    let query = Sql::new("SELECT count(*) > 0 FROM weekboard.events WHERE {{in_period}} AND {{of_board}}");
    query.board(board).bounds(period).planned_each_time().value(conn).await
}

/// The time and user of an event from each stretch, within these bounds, for which the board has no period.
pub async fn unscored(
    conn: &mut PgConnection,
    board: &Board,
    first_version: RulesVersion,
    starts_at: Option<DateTime<Utc>>,
    ends_at: Option<DateTime<Utc>>,
) -> Result<Vec<(DateTime<Utc>, String)>> {
    let query = sql_file!("unscored_events").board(board).bind("first_version", first_version);
    query.bind("starts_at", starts_at).bind("ends_at", ends_at).rows(conn).await
}
