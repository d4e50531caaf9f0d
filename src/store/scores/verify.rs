//! Checks stored scores against the ledger.

use std::fmt;

use futures_util::TryStreamExt;
use sqlx::{FromRow, PgConnection};

use super::rebuild::previous;
use crate::{
    error::Result,
    rules::period::Period,
    store::{
        Board, BoardPeriod, PeriodId,
        events::ledger,
        grouping::leagues::{self, Misplaced},
        sql_file,
    },
};

#[derive(FromRow)]
pub struct Difference {
    period: String,
    pub user_id: String,
    what: String,
    stored: Option<String>,
    expected: Option<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [stored, expected] = [&self.stored, &self.expected].map(|value| value.as_deref().unwrap_or("none"));
        write!(f, "{} user {:?}: {}: stored {stored}, expected {expected}", self.period, self.user_id, self.what)
    }
}

/// Reports each difference in the scores of some users, or of all. The period's rules must come from the snapshot of `tx`.
pub async fn scores(
    tx: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
    user_ids: Option<&[String]>,
    report: &mut impl FnMut(Difference),
) -> Result<()> {
    let previous = previous(tx, board, period).await?;
    let mut rows =
        sql_file!("scores/verify_period").expected_scores(board, period, &previous, user_ids)?.query()?.fetch(tx);
    while let Some(row) = rows.try_next().await? {
        report(Difference::from_row(&row)?);
    }
    Ok(())
}

/// The same for the period's waves and leagues.
pub async fn seats(
    tx: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
    report: &mut impl FnMut(Difference),
) -> Result<()> {
    let Some(division) = &period.division else { return Ok(()) };
    let differences = sql_file!("scores/verify_ranges").period(period).planned_each_time().rows(tx).await?;
    differences.into_iter().for_each(&mut *report);
    let Some(leagues) = division.leagues.as_ref().filter(|_| !division.is_provisional) else { return Ok(()) };
    let name =
        |level: i32| Some(leagues.get(level as usize).map_or_else(|| level.to_string(), |league| league.name.clone()));
    // A reopening changes no seat that has been taken, and a dropped period may have been reopened.
    let is_wrong = |user: &Misplaced| !user.predates_reopening && (user.has_source || board.kept_from.is_empty());
    for Misplaced { user_id, stored, due, .. } in
        leagues::misplaced(tx, board, period).await?.into_iter().filter(is_wrong)
    {
        let (period, what) = (period.label().to_owned(), "league".to_owned());
        report(Difference { period, user_id, what, stored: name(stored), expected: name(due) });
    }
    Ok(())
}

/// Reports one score of each period that has scores and no row.
pub async fn stray_scores(conn: &mut PgConnection, report: &mut impl FnMut(Difference)) -> Result<()> {
    for (_, period, user_id) in sql_file!("scores/stray_scores").rows::<(PeriodId, _, _)>(conn).await? {
        let stored = Some("one that belongs to no period".to_owned());
        report(Difference { period, user_id, what: "score".to_owned(), stored, expected: None });
    }
    Ok(())
}

/// Reports an event from each stretch of time in which the board should count some but has no period.
/// It looks within one period, or at all that the board keeps.
pub async fn missing_periods(
    conn: &mut PgConnection,
    board: &Board,
    within: Option<&Period>,
    report: &mut impl FnMut(Difference),
) -> Result<()> {
    let calendar = board.settings.calendar();
    let (starts_at, ends_at) = match within {
        Some(period) => (period.starts_at, period.ends_at),
        None => (calendar.parse(&board.kept_from).ok().and_then(|oldest| oldest.starts_at), None),
    };
    let unscored = ledger::unscored(conn, board, board.first_version, starts_at, ends_at).await?;
    for (occurred_at, user_id) in unscored {
        let (period, what) = (calendar.at(occurred_at).label, "period".to_owned());
        report(Difference { period, user_id, what, stored: None, expected: Some("one".to_owned()) });
    }
    Ok(())
}
