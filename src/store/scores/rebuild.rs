//! Scoring a period again from the ledger: to store it, to preview it, or to check it.
//! The work is done inside PostgreSQL, so memory here does not grow with the period.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::{carry, rewrite};
use crate::{
    error::Result,
    rules::{daily_cap::Days, job::Rebuild, period::Period},
    store::{
        Board, BoardPeriod, Db, PeriodId, Results, RulesVersion, Sql, Transaction,
        events::ledger,
        grouping::{seats, sizing},
        locks, periods,
        schema::citus,
        sql_file, sql_text,
    },
};

const STORED_POINTS: &str = "SELECT user_id, own_points + carried_points AS own FROM weekboard.scores \
                             WHERE period_id = :previous_id AND {{chosen_scores}}";

const EVENT_TALLIES: &str =
    "SELECT user_id, jsonb_object_agg(kind, measures) AS tally FROM ({{kind_measures}}) kinds GROUP BY user_id";
/// Nothing is left to check a sealed period's tallies by.
const STORED_TALLIES: &str =
    "SELECT user_id, tally FROM ({{actual_scores}}) actual WHERE jsonb_typeof(tally) = 'object' AND tally <> '{}'";

/// Whether a rebuild has anything to do in a period. Opening one fixes its groups and rules,
/// so that is not done to the future, nor to an empty period that gets no new rules.
pub async fn needs_rebuild(
    conn: &mut PgConnection,
    board: &Board,
    bounds: &Period,
    order: &Rebuild,
    now: DateTime<Utc>,
) -> Result<bool> {
    let filter = order.filter(&board.settings.filter());
    if board.is_final(&bounds.label) && periods::find(conn, board.id, &bounds.label).await?.is_none() {
        // It closed empty. Only a reopening can bring it events, or the carry of the one before.
        let may_carry = order.carry_over.unwrap_or(board.settings.carry_over).0 > 0.0;
        return Ok(order.reopen && (may_carry || ledger::count(conn, board, &filter, bounds).await? > 0));
    }
    let has_begun = bounds.starts_at.is_none_or(|start| start <= now);
    Ok(has_begun && order.names_rules()
        || periods::find(conn, board.id, &bounds.label).await?.is_some()
        || ledger::count(conn, board, &filter, bounds).await? > 0)
}

/// Replaces the period's scores within `tx`, so that readers see all old or all new. With `draft_by`, which must have a
/// connection to spare, a large period takes events meanwhile. The caller then revises the period that is returned.
pub async fn rebuild(
    tx: &mut Transaction<'_>,
    mut draft_by: Option<&Db>,
    board: &Board,
    period: BoardPeriod,
) -> Result<BoardPeriod> {
    let previous = previous(tx, board, &period).await?;
    let source_id = previous.open().filter(|_| period.carry_over.0 > 0.0).map(|source| source.id);
    locks::work_on(tx, &Vec::from_iter(source_id.into_iter().chain([period.id]))).await?;
    citus::finish_commits(tx).await?;
    if draft_by.is_some() && !needs_draft(tx, board, &period).await? {
        draft_by = None;
    }
    if period.division.is_some() && draft_by.is_none() {
        seats::seat_newcomers(tx, board, &period).await?;
    }
    let statement = |user_ids: Option<&[String]>| {
        let statement = sql_file!("scores/rebuild_period").rebuilt_scores("{{actual_scores}}");
        statement.expected_scores(board, &period, &previous, user_ids)
    };
    let rebuilt = rewrite::scores(tx, period.clone(), draft_by, statement).await?;
    carry::look_again_before(tx, board, &rebuilt).await.map(|()| rebuilt)
}

/// No event waits for a final period. Seating newcomers holds the waves' counters, for which events would wait anyway.
async fn needs_draft(conn: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<bool> {
    Ok(period.results.is_none()
        && (sizing::is_large(conn, period).await?
            || ledger::count(conn, board, &period.filter, &period.bounds).await? >= rewrite::LARGE)
        && !(period.division.is_some() && seats::has_newcomers(conn, board, period).await?))
}

/// The period as a rebuild would leave it. A final one stays as it closed, unless it is reopened to take in
/// all that was stored before `reopened_at`. So does one that `was_late`, and took no more events, when it was ordered.
pub fn as_ordered(
    board: &Board,
    period: BoardPeriod,
    order: &Rebuild,
    was_late: bool,
    reopened_at: Option<RulesVersion>,
) -> BoardPeriod {
    let results = match (period.results, reopened_at) {
        (Some(_), None) => return period,
        (None, _) if was_late && !order.reopen => return period,
        (Some(old), Some(closed_version)) => Some(Results { closed_version, version: old.version + 1 }),
        (None, _) => None,
    };
    let policy = order.policy.as_ref().unwrap_or(&period.policy).clone();
    BoardPeriod {
        carry_over: order.carry_over.unwrap_or(period.carry_over),
        filter: order.filter(&period.filter),
        first_version: RulesVersion::BEFORE_ALL,
        results,
        ..period
    }
    .with_policy(board, policy)
}

/// Where a period's carry comes from.
pub(super) enum Previous {
    None,
    Open(Box<BoardPeriod>),
    /// Its points are not those that the carry was taken from: it was dropped, or reopened after this one closed.
    Gone,
    /// Its points are in a preview's temporary table. It has carry transfers unless it is reopened.
    Previewed {
        transfers_of: Option<PeriodId>,
    },
}

impl Previous {
    fn open(&self) -> Option<&BoardPeriod> {
        if let Self::Open(period) = self { Some(period) } else { None }
    }
}

pub(super) async fn previous(conn: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<Previous> {
    Ok(match board.settings.calendar().before(&period.bounds) {
        None => Previous::None,
        Some(before) if !board.keeps(&before.label) => Previous::Gone,
        Some(before) => match periods::find(conn, board.id, &before.label).await? {
            Some(BoardPeriod { results: Some(earlier), .. })
                if period
                    .results
                    .is_some_and(|own| own.closed_version < earlier.closed_version && earlier.version > 1) =>
            {
                Previous::Gone
            }
            Some(previous) => Previous::Open(Box::new(previous)),
            None => Previous::None,
        },
    })
}

impl Sql {
    /// Binds and fills all that it takes to score a period's events, but for the slot `chosen`.
    pub fn scoring(self, board: &Board, period: &BoardPeriod) -> Result<Self> {
        let tallies = match board.pruned_in(&period.bounds) {
            None => EVENT_TALLIES,
            Some(_) if board.is_sealed(period.label()) => STORED_TALLIES,
            Some(_) => sql_text!("scores/whole_tallies"),
        };
        Ok(self
            .include("tallies", tallies)
            .fill("merged_measures", period.scoring().merge_sql(Days::Any))
            .fill("points", period.policy.to_sql()?)
            .fill("reached_at", period.scoring().reached_at_sql())
            .fill("measures", period.scoring().aggregate_sql(Days::Any))
            .filter(board, &period.filter)
            .period(period))
    }

    /// Includes the fragment of this name, over these rows. It needs [`Self::expected_scores`] too.
    pub(super) fn rebuilt_scores(self, seated_scores: &'static str) -> Self {
        self.include("rebuilt_scores", sql_text!("scores/rebuilt_scores")).include("seated_scores", seated_scores)
    }

    /// Binds all that the fragment of this name needs, for some users or for all.
    pub(super) fn expected_scores(
        self,
        board: &Board,
        period: &BoardPeriod,
        previous: &Previous,
        user_ids: Option<&[String]>,
    ) -> Result<Self> {
        let (previous_id, previous_points) = match previous {
            Previous::Previewed { transfers_of } => (*transfers_of, "SELECT * FROM pg_temp.previewed_points"),
            _ => (previous.open().map(|open| open.id), STORED_POINTS),
        };
        // Periods differ so much in size that each needs its own plan.
        Ok(self
            .planned_each_time()
            .scoring(board, period)?
            .include("chosen", "{{chosen_users}}")
            .bind("user_ids", user_ids)
            .include("excluded_users", sql_text!("scores/excluded_users"))
            .include("previous_points", previous_points)
            .bind("previous_id", previous_id)
            .bind("previous_queued", previous.open().is_some_and(|open| open.backlog_queued))
            .bind("previous_gone", matches!(previous, Previous::Gone)))
    }
}
