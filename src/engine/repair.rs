//! What a rebuild does about damage that scoring the ledger again would not mend, or would make worse.

use sqlx::PgConnection;

use crate::{
    error::{Error, Result},
    store::{
        Board, BoardPeriod, Difference, Transaction,
        boards::recorded,
        grouping::{mending, repair},
        locks, periods,
        scores::verify,
    },
};

/// Returns the period with its rules and seats put right. The caller then revises it.
pub async fn mend(
    tx: &mut Transaction<'_>,
    board: &Board,
    mut period: BoardPeriod,
    reopens: bool,
) -> Result<BoardPeriod> {
    locks::work_on(tx, &[period.id]).await?;
    if !recorded::differences(tx, &period).await?.is_empty() {
        locks::periods(tx, &[period.id]).await?;
        recorded::restore(tx, &period).await?;
        period = periods::by_ids(tx, &[period.id]).await?.remove(0);
    }
    if mending::is_any_pending(tx, &[period.id]).await? {
        mending::begin(tx, board, &period).await?;
    }
    // Events wait only if there is something to mend.
    if !repair::survey(tx, board, &period, true).await?.differences.is_empty() {
        locks::periods(tx, &[period.id]).await?;
        let survey = repair::survey(tx, board, &period, true).await?;
        if let Some(lost) = survey.differences.iter().find(|found| found.is_lost && !reopens) {
            return Err(refusal(lost, "the seats that it closed with cannot be told"));
        }
        survey.apply(tx, board, &period).await?;
    }
    check_ledger(tx, board, &period, reopens).await.map(|()| period)
}

/// Fails where [`mend`] would fail, or would have anything to do that a preview cannot show.
pub async fn check_sound(conn: &mut PgConnection, board: &Board, period: &BoardPeriod, reopens: bool) -> Result<()> {
    let mut damage = recorded::differences(conn, period).await?;
    if damage.is_empty() {
        damage = repair::survey(conn, board, period, true).await?.differences;
    }
    match damage.first() {
        Some(found) => Err(Error::Conflict(format!(
            "a damaged period cannot be previewed ({found}); `weekboard verify` says what mends it"
        ))),
        None => check_ledger(conn, board, period, reopens).await,
    }
}

/// A plain rebuild must not take from a final period what only its tallies still know of.
async fn check_ledger(conn: &mut PgConnection, board: &Board, period: &BoardPeriod, reopens: bool) -> Result<()> {
    let mut first_lost = None;
    if period.results.is_some() && !reopens {
        let mut note = |found: Difference| first_lost = first_lost.take().or(found.is_lost.then_some(found));
        verify::scores(conn, board, period, None, &mut note).await?;
    }
    first_lost.map_or(Ok(()), |lost| Err(refusal(&lost, "the ledger lacks events that its tallies count")))
}

/// It names no user, since a job's error outlives an erasure.
fn refusal(lost: &Difference, cause: &str) -> Error {
    Error::Conflict(format!(
        "{} is final, and stays as it is: {cause}; restore them from a backup, or accept new results with \"reopen\": true, \
         or --reopen on the command line",
        lost.period
    ))
}
