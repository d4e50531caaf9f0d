//! Checks stored scores against the ledger.

use std::collections::BTreeSet;

use futures_util::TryStreamExt;
use sqlx::{FromRow, PgConnection};

use super::rebuild::previous;
use crate::{
    error::Result,
    rules::period::Period,
    store::{Board, BoardPeriod, Difference, PeriodId, events::ledger, sql_file},
};

/// Reports each difference in the scores of some users, or of all. The period's rules must come from the snapshot of `tx`.
pub async fn scores(
    tx: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
    user_ids: Option<&[String]>,
    report: &mut impl FnMut(Difference),
) -> Result<()> {
    let previous = previous(tx, board, period).await?;
    let mut rows = sql_file!("scores/verify_period")
        .bind("is_frozen", board.is_frozen(period))
        .expected_scores(board, period, &previous, user_ids)?
        .stream(tx);
    while let Some(row) = rows.try_next().await? {
        report(Difference::from_row(&row)?);
    }
    Ok(())
}

/// The same for all users, in short.
#[derive(Default)]
pub struct Summary {
    pub user_ids: BTreeSet<String>,
    /// Those who should have a score in a frozen period, and have no row.
    pub missing: Vec<String>,
    pub is_lost: bool,
    pub has_other_carry: bool,
}

pub async fn summary(tx: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<Summary> {
    let mut summary = Summary::default();
    let mut add = |found: Difference| {
        let is_missing = found.what == "tally" && found.stored.is_none() && board.is_frozen(period);
        summary.missing.extend(found.user_id.clone().filter(|_| is_missing));
        summary.is_lost |= found.is_lost;
        summary.has_other_carry |= is_about_carry(&found);
        summary.user_ids.extend(found.user_id);
    };
    scores(tx, board, period, None, &mut add).await.map(|()| summary)
}

pub fn is_about_carry(difference: &Difference) -> bool {
    difference.what == "carried points"
}

/// Reports one score of each period that has scores and no row.
pub async fn stray_scores(conn: &mut PgConnection, report: &mut impl FnMut(Difference)) -> Result<()> {
    for (_, period, user_id) in sql_file!("scores/stray_scores").rows::<(PeriodId, String, String)>(conn).await? {
        let stored = Some("one that belongs to no period".to_owned());
        report(Difference::new(&period, Some(&user_id), "score", [stored, None]));
    }
    Ok(())
}

/// Reports an event from each stretch of time in which the board should count some but has no period.
/// It looks within one period, or at all that the board keeps. It passes over those that are sealed.
pub async fn missing_periods(
    conn: &mut PgConnection,
    board: &Board,
    within: Option<&Period>,
    report: &mut impl FnMut(Difference),
) -> Result<()> {
    let calendar = board.settings.calendar();
    let (starts_at, ends_at) = match within {
        Some(period) if board.is_sealed(&period.label) => return Ok(()),
        Some(period) => (period.starts_at, period.ends_at),
        None => (board.first_unsealed().and_then(|oldest| oldest.starts_at), None),
    };
    let unscored = ledger::unscored(conn, board, board.first_version, starts_at, ends_at).await?;
    for (occurred_at, user_id) in unscored {
        let label = calendar.at(occurred_at).label;
        let missing = Difference::new(&label, Some(&user_id), "period", [None, Some("one".to_owned())]);
        report(Difference { is_lost: board.is_final(&label), ..missing });
    }
    Ok(())
}
