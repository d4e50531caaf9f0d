//! How long the ledger keeps events, and how fast that line may move.

use std::time::Duration;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};

use super::{Fault, event::EARLIEST};

const MIN_KEEP_DAYS: u32 = 14;
const MAX_KEEP_DAYS: u32 = 36_500;
/// Each move makes every writer load its rules again, so none is shorter.
const LEAST_MOVE: TimeDelta = TimeDelta::minutes(30);
const GREATEST_MOVE: TimeDelta = TimeDelta::days(1);
/// A day in an hour.
const TOP_SPEED: u32 = 24;

pub fn check_keep_days(days: u32) -> Result<(), Fault> {
    let cause = || Fault::new("keep_days", format!("must be from {MIN_KEEP_DAYS} to {MAX_KEEP_DAYS}"));
    (MIN_KEEP_DAYS..=MAX_KEEP_DAYS).contains(&days).then_some(()).ok_or_else(cause)
}

/// Where the clock puts `pruned_before`.
pub fn by_the_clock(keep_days: u32, now: DateTime<Utc>) -> DateTime<Utc> {
    (now - TimeDelta::days(keep_days.into())).trunc_subsecs(0).max(EARLIEST)
}

/// Where `pruned_before` goes next on its way to `due`, if it is time to move. `rested` is how long an instance has
/// seen it stand still, or `None` if the clock cannot be wrong.
pub fn next_move(pruned_before: DateTime<Utc>, due: DateTime<Utc>, rested: Option<Duration>) -> Option<DateTime<Utc>> {
    let allowed = |rested: Duration| TimeDelta::seconds((rested * TOP_SPEED).as_secs() as i64).min(GREATEST_MOVE);
    let next = rested.map_or(due, |rested| due.min(pruned_before + allowed(rested)));
    Some(next).filter(|next| *next - pruned_before >= LEAST_MOVE)
}

/// The cause in every refusal that deleted events bring about.
pub fn gone(pruned_before: DateTime<Utc>) -> String {
    format!("the events from before {pruned_before:?} are gone, deleted under keep_days")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_leaps_is_followed_at_a_day_an_hour() {
        let (start, minutes) =
            (EARLIEST + TimeDelta::days(9_000), |minutes: u64| Some(Duration::from_secs(60 * minutes)));
        let gain = |ahead, rested| next_move(start, start + ahead, rested).map(|next| (next - start).num_minutes());
        let year = TimeDelta::days(365);
        assert_eq!(
            [0, 1, 2, 30, 60, 6_000].map(|rest| gain(year, minutes(rest))),
            [None, None, Some(48), Some(720), Some(1_440), Some(1_440)]
        );
        assert_eq!(
            [-60, 29, 30, 45].map(|ahead| gain(TimeDelta::minutes(ahead), minutes(30))),
            [None, None, Some(30), Some(45)]
        );
        assert_eq!(gain(year, None), Some(year.num_minutes()));
    }
}
