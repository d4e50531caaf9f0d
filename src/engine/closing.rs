//! What a job may do to periods that are final or in review.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::{
    error::{Error, Result},
    rules::{Fault, job::Task, period::Period},
    store::{Board, BoardPeriod, RulesVersion, events::ledger, periods},
};

/// Refuses a task that would change a final period without saying so. So it does for any that takes no more events.
pub async fn check_order(
    conn: &mut PgConnection,
    board: &Board,
    task: &Task,
    range: &[Period],
    now: DateTime<Utc>,
) -> Result<()> {
    let closed = if task.reopens() { board.last_due(now) } else { board.last_late(now) };
    let Some(last_due) = closed else { return Ok(()) };
    let due = &range[..range.partition_point(|period| period.label <= last_due.label)];
    let (Some(first), Some(last)) = (due.first(), due.last()) else { return Ok(()) };
    let opened = periods::since(conn, board, &first.label).await?;
    let opened_as =
        |label: &str| opened.binary_search_by_key(&label, BoardPeriod::label).ok().map(|index| &opened[index]);

    if task.reopens() {
        let next = board.settings.calendar().after(last).filter(|next| next.label <= last_due.label);
        let takes_carry =
            |next: &Period| opened_as(&next.label).map_or(board.settings.carry_over, |next| next.carry_over).0 > 0.0;
        if next.as_ref().is_some_and(takes_carry) {
            let cause =
                format!("with carry_over, a reopening must include every later final period, up to {}", last_due.label);
            return Err(Fault::new(if matches!(task, Task::Rebuild(_)) { "to" } else { "period" }, cause).into());
        }
        return Ok(());
    }
    for bounds in due {
        match opened_as(&bounds.label) {
            Some(period) => check_change(board, period, task)?,
            None => check_change(board, &BoardPeriod::unopened(board, bounds.clone(), &[]), task)?,
        }
    }
    let unscored = ledger::unscored(conn, board, RulesVersion::BEFORE_ALL, first.starts_at, last.ends_at).await?;
    match unscored.first() {
        Some((occurred_at, _)) => {
            Err(refusal(board, &board.settings.calendar().at(*occurred_at).label, "fill it from the ledger"))
        }
        None => Ok(()),
    }
}

/// Fails unless the task leaves a final period as it closed.
pub fn check_change(board: &Board, period: &BoardPeriod, task: &Task) -> Result<()> {
    match task {
        Task::Regroup(_) => Err(refusal(board, period.label(), "regroup it")),
        Task::Rebuild(order) if order.changes(&period.policy, period.carry_over, &period.filter) => {
            Err(refusal(board, period.label(), "score it by other rules"))
        }
        Task::Rebuild(_) => Ok(()),
    }
}

fn refusal(board: &Board, label: &str, change: &str) -> Error {
    let state = if board.is_final(label) { "is final" } else { "takes no more events, and is about to be final" };
    Error::Conflict(format!("{label} {state}; to {change}, say \"reopen\": true, or --reopen on the command line"))
}
