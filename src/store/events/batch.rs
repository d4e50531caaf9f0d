//! Storing events and scoring them, in one statement.

use std::{collections::HashSet, time::Duration};

use chrono::{DateTime, Utc};
use sqlx::{FromRow, PgConnection};

use crate::{
    error::Result,
    rules::{Fault, daily_cap::Days, event::Event, scoring::Scoring},
    store::{
        BoardId, BoardPeriod, PeriodId, RulesVersion, Sql, Transaction,
        changes::{ScoreColumns, ScoredBatch},
        locks, sql_file, sql_text,
    },
};

const KEEP_PREVIOUS: &str = "previous_reached_at = old.reached_at, \
    previous_points = CASE WHEN weekboard._is_ranked(old.excluded, old.points, old.tally) THEN old.points END,";
/// These periods have handed their carry on, and the next one must take it from these users again.
const QUEUED: &str = "queued AS (INSERT INTO weekboard.carry_queue (period_id, user_id) \
                                 SELECT period_id, user_id FROM scored WHERE period_id = ANY (:feeding_ids)),";
const DETAILS: &str = "array_agg(group_id) AS group_ids, array_agg(reached_at) AS reached_ats, \
                       array_agg(previous_points) AS previous_points, array_agg(previous_reached_at) AS previous_reached_ats";
const NO_DETAILS: &str = "NULL::integer[] AS group_ids, NULL::bigint[] AS reached_ats, \
                          NULL::float8[] AS previous_points, NULL::bigint[] AS previous_reached_ats";
const DAY: &str = "width_bucket(occurred_at, (:day_starts)[(:first_days)[period_index] : (:last_days)[period_index]])";
const HASH: &str = "md5(user_id || ':' || (:labels)[period_index]) COLLATE \"C\"";
const COMMON_DAY: &str = "(:days)[period_index]";
const OLD_DAY: &str = "(:days)[array_position(:period_ids, old.period_id)]";
const OLD_POLICY: &str = "(:policy_numbers)[array_position(:period_ids, old.period_id)]";
const OLD_TALLY: &str =
    "CASE WHEN pg_column_size(old.tally) > :largest_tally THEN weekboard._too_slow() ELSE old.tally END";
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
    /// Also those that are only to be held.
    pub periods: Vec<&'a BoardPeriod>,
    /// Whether each new score needs its `previous`.
    pub keeps_previous: bool,
    pub seating: Seating,
}

/// The order in which newcomers whose first events have the same time are seated.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Seating {
    #[default]
    ById,
    /// By the hash of their id and the period's label, since a file's ids may follow its points.
    ByHash,
}

impl Batch<'_> {
    /// Those that the event with this index counts in.
    pub fn periods_of(&self, event: usize) -> impl Iterator<Item = &BoardPeriod> {
        self.counts_in[event].iter().map(|index| self.periods[*index])
    }

    /// The one kind of all its events, if each counts in every one of its periods, and there on the same day.
    fn common_kind(&self) -> Option<&str> {
        let first = self.events.first()?;
        let is_alike = |(event, periods): (&&Event, &Vec<_>)| {
            let is_same_day = |period: &&BoardPeriod| period.day_of(event) == period.day_of(first);
            event.kind == first.kind && periods.len() == self.periods.len() && self.periods.iter().all(is_same_day)
        };
        self.events.iter().zip(&self.counts_in).all(is_alike).then_some(&first.kind)
    }

    /// The indexes of the events that were neither stored nor ignored.
    fn duplicates(&self, stored_keys: &[String], ignored: &[usize]) -> Vec<usize> {
        let stored: HashSet<&String> = stored_keys.iter().collect();
        let is_duplicate = |index: &usize| {
            let key = <[&str; 3]>::from(self.events[*index].key()).join("\t");
            !stored.contains(&key) && ignored.binary_search(index).is_err()
        };
        (0..self.events.len()).filter(is_duplicate).collect()
    }
}

pub enum Recorded {
    /// Committed. The lists hold the indexes of the events that were not new. `worked` is the statement's time
    /// before its commit.
    Done { ignored: Vec<usize>, duplicates: Vec<usize>, scored: Option<ScoredBatch>, worked: Duration },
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
    pub pruned_before: Option<DateTime<Utc>>,
    /// Whether the session has the isolation level that a statement needs to run by itself.
    pub is_read_committed: bool,
}

impl Basis {
    pub async fn read(conn: &mut PgConnection) -> Result<Self> {
        let query = "SELECT rules_version, weekboard._timeline(), pruned_before, \
                            current_setting('transaction_isolation') = 'read committed' \
                     FROM weekboard.installation, weekboard.pruning";
        let (rules_version, timeline, pruned_before, is_read_committed) = Sql::new(query).one(conn).await?;
        Ok(Self { rules_version, timeline, pruned_before, is_read_committed })
    }

    /// Whether the event is from before `pruned_before`, where the ledger could not tell that it has had it.
    pub fn ignores(&self, event: &Event) -> bool {
        Some(event.occurred_at) < self.pruned_before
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
    let mut row: Row = match recording.await {
        // Citus writes to its shards side by side, so there batches with the same events can deadlock.
        Err(error) if error.sqlstate().is_some_and(|code| locks::REFUSALS.contains(&&*code)) => {
            return Ok(Recorded::TooSlow);
        }
        row => row?,
    };
    Ok(match row.erased.take() {
        Some(erased) => {
            let ignored = Vec::from_iter((0..erased.len()).filter(|index| erased[*index]));
            let duplicates = row.stored_keys.take().map(|keys| batch.duplicates(&keys, &ignored)).unwrap_or_default();
            let worked = Duration::try_from_secs_f64(row.seconds).unwrap_or_default();
            Recorded::Done { ignored, duplicates, worked, scored: row.into_batch(batch.keeps_previous) }
        }
        None if row.busy_periods.is_empty() && row.busy_users.is_empty() => Recorded::Stale,
        None => Recorded::Busy { periods: row.busy_periods, users: row.busy_users },
    })
}

#[derive(FromRow)]
struct Row {
    busy_periods: Vec<PeriodId>,
    busy_users: Vec<String>,
    erased: Option<Vec<bool>>,
    /// `None` if all were stored.
    stored_keys: Option<Vec<String>>,
    seconds: f64,
    #[sqlx(flatten)]
    scores: ScoreColumns,
    // Side by side with those.
    previous_points: Option<Vec<Option<f64>>>,
    previous_reached_ats: Option<Vec<Option<i64>>>,
}

impl Row {
    fn into_batch(self, has_previous: bool) -> Option<ScoredBatch> {
        let mut batch = self.scores.into_batch()?;
        let previous = self.previous_points.zip(self.previous_reached_ats).filter(|_| has_previous);
        let previous = previous.into_iter().flat_map(|(points, reached_ats)| points.into_iter().zip(reached_ats));
        for (score, (points, reached_at)) in batch.scores.iter_mut().zip(previous) {
            score.previous = points.map(|points| (points, reached_at.unwrap_or_default()));
        }
        Some(batch)
    }
}

fn statement(batch: &Batch<'_>, basis: &Basis, patience: Option<Duration>, now: DateTime<Utc>) -> Result<Sql> {
    let Batch { events, counts_in, late_on, periods, keeps_previous, seating } = batch;
    // SQL arrays count from 1.
    let (hits, first_hits, last_hits) =
        flatten(counts_in.iter().map(|hits| hits.iter().map(|index| *index as i32 + 1)));
    let (policies, kind) = (Policies::of(periods), batch.common_kind());
    let feeding: Vec<PeriodId> = periods.iter().filter(|period| period.feeds_next).map(|period| period.id).collect();

    let divided: Vec<PeriodId> =
        periods.iter().filter(|period| period.division.is_some()).map(|period| period.id).collect();
    let seated = if divided.is_empty() { sql_text!("events/without_seats") } else { sql_text!("events/with_seats") };
    let needs_details =
        *keeps_previous || !divided.is_empty() || periods.iter().any(|period| period.start_for_ties().is_some());
    let largest_tally = patience.map(|_| (QUICK_TALLY_BYTES / hits.len().max(1)).clamp(8 << 10, 512 << 10) as i32);

    let days = if kind.is_some() { Days::One } else { Days::Any };
    let (day_starts, first_days, last_days) = flatten(periods.iter().map(|period| &period.day_starts));

    Ok(sql_file!("events/record_events")
        .include("seating", if *seating == Seating::ByHash { HASH } else { "user_id" })
        .include(
            "day",
            if day_starts.is_empty() {
                "0"
            } else if kind.is_some() {
                COMMON_DAY
            } else {
                DAY
            },
        )
        .include("old_day", if day_starts.is_empty() { "0" } else { OLD_DAY })
        .bind("days", column(periods, |period| events.first().map(|event| period.day_of(event))))
        .bind("day_starts", day_starts)
        .bind("first_days", first_days)
        .bind("last_days", last_days)
        .bind("kind", kind)
        .include("added", if kind.is_some() { sql_text!("events/add_alike") } else { sql_text!("events/add_any") })
        .include("merged", if kind.is_some() { sql_text!("events/merge_alike") } else { sql_text!("events/merge_any") })
        .include("each_period", if periods.len() == 1 { "1" } else { "unnest((SELECT :period_indexes))" })
        .bind("period_indexes", Vec::from_iter(1..=periods.len() as i32))
        .include("old_policy", if policies.distinct.len() > 1 { OLD_POLICY } else { "0" })
        .include("old_tally", OLD_TALLY)
        .include("queued", if feeding.is_empty() { "" } else { QUEUED })
        .include("seated", seated)
        .bind("divided_ids", divided)
        .include("keep_previous", if *keeps_previous { KEEP_PREVIOUS } else { "" })
        .fill("added_points", policies.points("total", days)?)
        .fill("merged_points", policies.points("old.own_points + excluded.own_points", Days::Any)?)
        .include("details", if needs_details { DETAILS } else { NO_DETAILS })
        .fill("reached_at", policies.case("NULL::bigint", |scoring| Ok(scoring.reached_at_sql()))?)
        .bind("period_starts", column(periods, BoardPeriod::start_for_ties))
        .fill("measures", policies.case("NULL::jsonb", |scoring| Ok(scoring.aggregate_sql(days)))?)
        .fill("merged_measures", policies.case("NULL::jsonb", |scoring| Ok(scoring.merge_sql(days)))?)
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

/// An array cannot hold arrays of different lengths. This gives all their items, and each one's first and last index.
fn flatten<T>(lists: impl Iterator<Item = impl IntoIterator<Item = T>>) -> (Vec<T>, Vec<i32>, Vec<i32>) {
    let (mut items, mut firsts, mut lasts) = (Vec::new(), Vec::new(), Vec::new());
    for list in lists {
        firsts.push(items.len() as i32 + 1);
        items.extend(list);
        lasts.push(items.len() as i32);
    }
    (items, firsts, lasts)
}

/// These are stored as arrays, so they travel as text instead.
fn array_literal(board_ids: &[BoardId]) -> Option<String> {
    let ids: Vec<String> = board_ids.iter().map(BoardId::to_string).collect();
    (!ids.is_empty()).then(|| format!("{{{}}}", ids.join(",")))
}

fn column<'a, T, V>(rows: &[&'a T], pick: impl Fn(&'a T) -> V) -> Vec<V> {
    rows.iter().map(|row| pick(row)).collect()
}

impl Sql {
    pub fn event_keys(self, events: &[&Event]) -> Self {
        let (user_ids, event_ids, kinds): (Vec<_>, Vec<_>, Vec<_>) = events.iter().map(|event| event.key()).collect();
        self.bind("user_ids", user_ids).bind("event_ids", event_ids).bind("event_kinds", kinds)
    }
}

/// The distinct policies of a batch. The statement's text depends on these alone, so that the
/// prepared statement outlives a period.
struct Policies<'a> {
    distinct: Vec<Scoring<'a>>,
    /// For each period, the index of its policy.
    numbers: Vec<i32>,
}

impl<'a> Policies<'a> {
    fn of(periods: &[&'a BoardPeriod]) -> Self {
        let mut distinct: Vec<Scoring<'_>> = Vec::new();
        let number = |period: &&'a BoardPeriod| {
            distinct.iter().position(|scoring| *scoring == period.scoring()).unwrap_or_else(|| {
                distinct.push(period.scoring());
                distinct.len() - 1
            }) as i32
        };
        Self { numbers: periods.iter().map(number).collect(), distinct }
    }

    /// The points of a column named `tally`, with a cheaper expression for where they are the sum of all amounts.
    fn points(&self, total: &str, days: Days) -> Result<String, Fault> {
        self.case(
            "0",
            |scoring| if scoring.policy.is_total() { Ok(total.to_owned()) } else { scoring.policy.sql_for(days) },
        )
    }

    /// One expression that picks each policy's SQL by a column named `policy_number`.
    fn case(&self, without_any: &str, sql: impl Fn(Scoring<'_>) -> Result<String, Fault>) -> Result<String, Fault> {
        match self.distinct[..] {
            [] => Ok(without_any.to_owned()),
            [only] => sql(only),
            _ => {
                let branches = self.distinct.iter().enumerate();
                let branches = branches.map(|(number, policy)| Ok(format!("WHEN {number} THEN {} ", sql(*policy)?)));
                Ok(format!("CASE policy_number {}END", branches.collect::<Result<String, Fault>>()?))
            }
        }
    }
}
