//! Scoring a period again from the ledger: to store it, to preview it, or to check it.
//! The work is done inside PostgreSQL, so memory here does not grow with the period.

pub mod preview;
pub mod verify;

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::{
    RulesVersion, Transaction,
    boards::Board,
    carry, ledger, locks,
    periods::{self, BoardPeriod},
    sql::{Sql, sql_file},
};
use crate::{
    error::Result,
    rules::{job::Rebuild, period::Period},
};

/// Whether a rebuild has anything to do in a period. Opening one fixes its groups and rules,
/// so that is not done to the future, nor to an empty period that gets no new rules.
pub async fn needs_rebuild(
    conn: &mut PgConnection,
    board: &Board,
    bounds: &Period,
    order: &Rebuild,
    now: DateTime<Utc>,
) -> Result<bool> {
    let has_begun = bounds.starts_at.is_none_or(|start| start <= now);
    Ok(has_begun && (order.policy.is_some() || order.carry_over.is_some())
        || periods::find(conn, board.id, &bounds.label).await?.is_some()
        || ledger::has_events(conn, board, bounds).await?)
}

/// Replaces the period's scores within `tx`, so that readers see all old or all new.
pub async fn rebuild(tx: &mut Transaction<'_>, board: &Board, period: BoardPeriod, order: &Rebuild) -> Result<()> {
    locks::period(tx, period.id).await?;
    let period = as_ordered(period, order);
    let previous = previous(tx, board, &period).await?;
    sql_file!("rebuild_period").expected_scores(board, &period, &previous)?.execute(tx).await?;
    carry::look_again_before(tx, board, &period).await?;
    periods::revise(tx, &period).await
}

fn as_ordered(period: BoardPeriod, order: &Rebuild) -> BoardPeriod {
    BoardPeriod {
        policy: order.policy.clone().unwrap_or(period.policy),
        carry_over: order.carry_over.unwrap_or(period.carry_over),
        first_version: RulesVersion::BEFORE_ALL,
        ..period
    }
}

/// Where a period's carry comes from.
enum Previous {
    None,
    Open(Box<BoardPeriod>),
    Dropped,
}

async fn previous(conn: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<Previous> {
    Ok(match board.settings.calendar().before(&period.bounds) {
        None => Previous::None,
        Some(before) if !board.keeps(&before.label) => Previous::Dropped,
        Some(before) => match periods::find(conn, board.id, &before.label).await? {
            Some(previous) => Previous::Open(Box::new(previous)),
            None => Previous::None,
        },
    })
}

impl Sql {
    /// Binds all that the fragment of this name needs.
    fn expected_scores(self, board: &Board, period: &BoardPeriod, previous: &Previous) -> Result<Self> {
        let open = match previous {
            Previous::Open(previous) => Some(previous),
            Previous::None | Previous::Dropped => None,
        };
        // Periods differ so much in size that each needs its own plan.
        Ok(self
            .planned_each_time()
            .fill("points", period.policy.to_sql()?)
            .fill("measures", period.policy.layout().aggregate_sql())
            .board(board)
            .period(period)
            .bind("previous_id", open.map(|previous| previous.id))
            .bind("previous_queued", open.is_some_and(|previous| previous.backlog_queued))
            .bind("previous_dropped", matches!(previous, Previous::Dropped)))
    }
}
