//! Scoring a period again from the ledger: to store it, to preview it, or to check it.
//! The work is done inside PostgreSQL, so memory here does not grow with the period.

pub mod preview;
pub mod verify;

use chrono::{DateTime, Utc};
use sqlx::{AssertSqlSafe, PgConnection, Postgres, postgres::PgArguments, query::Query};

use super::{
    boards::Board,
    ledger, locks,
    periods::{self, Period},
    template::{TALLY, fill},
};
use crate::{
    error::Result,
    rules::{job::Rebuild, period::Span},
};

/// Whether a rebuild has anything to do with a period. Opening one fixes its groups and rules,
/// so that is not done to the future, nor to an empty period that gets no new rules.
pub async fn concerns(
    conn: &mut PgConnection,
    board: &Board,
    span: &Span,
    order: &Rebuild,
    now: DateTime<Utc>,
) -> Result<bool> {
    let has_begun = span.starts_at.is_none_or(|start| start <= now);
    Ok(has_begun && (order.policy.is_some() || order.carry_over.is_some())
        || periods::find(conn, board.id, &span.label).await?.is_some()
        || ledger::has_events(conn, span, &board.settings.kinds).await?)
}

/// Replaces the period's scores within `tx`, so that readers see all old or all new.
pub async fn rebuild(tx: &mut PgConnection, board: &Board, period: Period, order: &Rebuild) -> Result<()> {
    locks::period(tx, period.id).await?;
    let period = as_ordered(period, order);
    let previous = previous(tx, board, &period).await?;
    let statement = include_str!("../../../sql/service/rebuild_period.sql");
    with_expected(statement, board, &period, &previous)?.bind(period.feeds_next).execute(&mut *tx).await?;
    periods::revise(tx, &period).await
}

fn as_ordered(period: Period, order: &Rebuild) -> Period {
    Period {
        policy: order.policy.clone().unwrap_or(period.policy),
        carry_over: order.carry_over.unwrap_or(period.carry_over),
        hears_from: 0,
        ..period
    }
}

/// Where a period's carry comes from.
enum Previous {
    None,
    Open(Box<Period>),
    Dropped,
}

async fn previous(conn: &mut PgConnection, board: &Board, period: &Period) -> Result<Previous> {
    Ok(match board.settings.calendar().before(&period.span) {
        None => Previous::None,
        Some(span) if !board.keeps(&span.label) => Previous::Dropped,
        Some(span) => match periods::find(conn, board.id, &span.label).await? {
            Some(previous) => Previous::Open(Box::new(previous)),
            None => Previous::None,
        },
    })
}

/// A statement over the CTE `expected`, with `$1` to `$11` bound.
fn with_expected(
    statement: &str,
    board: &Board,
    period: &Period,
    previous: &Previous,
) -> Result<Query<'static, Postgres, PgArguments>> {
    let expected = include_str!("../../../sql/service/expected_scores.sql");
    let expected = fill(expected, &[("points", &period.policy.to_sql()?), ("tally", TALLY)]);
    let previous_id = match previous {
        Previous::Open(previous) => Some(previous.id),
        Previous::None | Previous::Dropped => None,
    };
    // Not prepared for reuse: periods differ so much in size that each needs its own plan.
    Ok(sqlx::query(AssertSqlSafe(fill(statement, &[("expected", &expected)])))
        .persistent(false)
        .bind(period.id)
        .bind(period.span.starts_at)
        .bind(period.span.ends_at)
        .bind(&board.settings.kinds)
        .bind(period.hears_from)
        .bind(period.policy.needs_full_tally())
        .bind(period.carry_over.to_string())
        .bind(previous_id)
        .bind(matches!(previous, Previous::Dropped))
        .bind(&period.span.label)
        .bind(period.groups()))
}
