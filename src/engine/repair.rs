//! What a rebuild does about damage that scoring the ledger again would not mend, or would make worse.

use sqlx::PgConnection;

use crate::{
    error::{Error, Result},
    rules::pruning::gone,
    store::{
        Board, BoardPeriod, Transaction,
        boards::recorded,
        grouping::{mending, repair},
        locks, periods,
        scores::verify::{self, Summary},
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
    let missing = check_scores(tx, board, &period, reopens).await?;
    // Events wait only if there is something to mend.
    if !repair::survey(tx, board, &period, &missing, true).await?.differences.is_empty() {
        let trusts_past = damaged_before(tx, board, &period).await?.is_none();
        locks::periods(tx, &[period.id]).await?;
        let survey = repair::survey(tx, board, &period, &missing, trusts_past).await?;
        if !reopens && survey.differences.iter().any(|found| found.is_lost) {
            return Err(refusal(&period, "the seats that it had cannot be told"));
        }
        survey.apply(tx, board, &period).await?;
    }
    Ok(period)
}

/// Fails where [`mend`] would fail, or would have anything to do that a preview cannot show.
pub async fn check_sound(conn: &mut PgConnection, board: &Board, period: &BoardPeriod, reopens: bool) -> Result<()> {
    let mut damage = recorded::differences(conn, period).await?;
    if damage.is_empty() {
        let missing = check_scores(conn, board, period, reopens).await?;
        damage = repair::survey(conn, board, period, &missing, true).await?.differences;
    }
    damage.first().map_or(Ok(()), |found| {
        Err(Error::Conflict(format!(
            "a damaged period cannot be previewed ({found}); `weekboard verify` says what mends it"
        )))
    })
}

/// A plain rebuild must not take from a frozen period what only its tallies still know of, nor bring it the damage of
/// the one before. Returns the users whose rows are missing from it.
async fn check_scores(
    conn: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
    reopens: bool,
) -> Result<Vec<String>> {
    if reopens || !board.is_frozen(period) {
        return Ok(Vec::new());
    }
    let Summary { missing, is_lost, has_other_carry, .. } = verify::summary(conn, board, period).await?;
    if is_lost {
        return Err(refusal(period, "the ledger lacks events that its tallies count"));
    } else if has_other_carry && let Some(before) = damaged_before(conn, board, period).await? {
        let remedy = match board.pruned_before.filter(|_| board.is_sealed(&before)) {
            Some(time) => format!("restore that from a backup first, since {}", gone(time)),
            None => "rebuild that first".to_owned(),
        };
        let cause = format!("{} takes its carry from {before}, which is damaged; {remedy}", period.label());
        return Err(Error::Conflict(cause));
    }
    Ok(missing)
}

/// The label of the period before, if its rules or scores are damaged.
async fn damaged_before(conn: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<Option<String>> {
    let Some(bounds) = board.settings.calendar().before(&period.bounds).filter(|before| board.keeps(&before.label))
    else {
        return Ok(None);
    };
    let Some(before) = periods::find(conn, board.id, &bounds.label).await? else { return Ok(None) };
    let is_sound = recorded::differences(conn, &before).await?.is_empty()
        && verify::summary(conn, board, &before).await?.user_ids.is_empty();
    Ok((!is_sound).then_some(bounds.label))
}

/// It names no user, since a job's error outlives an erasure.
fn refusal(period: &BoardPeriod, cause: &str) -> Error {
    let state = if period.results.is_some() { "final" } else { "in review" };
    Error::Conflict(format!(
        "{} is {state}, and stays as it is: {cause}; restore them from a backup, or accept new results with \"reopen\": true, \
         or --reopen on the command line",
        period.label()
    ))
}
