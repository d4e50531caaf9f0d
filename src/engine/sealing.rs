//! What a job may do to the periods whose events have been deleted.

use crate::{
    error::{Error, Result},
    rules::{job::Task, period::Period, pruning::gone},
    store::{Board, BoardPeriod},
};

/// Refuses what would need the events that the period has lost. With `is_due`, it is final by the time of a reopening.
pub fn check(board: &Board, period: &BoardPeriod, task: &Task, is_due: bool) -> Result<()> {
    let (label, is_sealed) = (period.label(), board.is_sealed(period.label()) || is_due && task.reopens());
    let Some(pruned_before) = board.pruned_in(&period.bounds) else { return Ok(()) };
    let refusal = match task {
        _ if is_sealed => "is sealed, and stays as it is",
        Task::Rebuild(order) if order.changes(&period.policy, period.carry_over, &period.filter) => {
            "can be rebuilt only under the rules that it has"
        }
        _ => return Ok(()),
    };
    Err(Error::Conflict(format!("{label} {refusal}: {}", gone(pruned_before))))
}

/// What a rebuild that starts with this period must say of itself.
pub fn note(board: &Board, first: &Period) -> Option<String> {
    let gone = gone(board.pruned_in(first)?);
    Some(format!(
        "{gone}; the rebuild counts the events that remain, and keeps what the board had counted of the others"
    ))
}
