//! Leaving a board, and coming back.

use super::{NEVER, Reference};

#[derive(Clone, PartialEq)]
pub struct OptOut {
    pub user: String,
    out_at: i64,
    back_at: Option<i64>,
    /// The last period in which they had a league as they left.
    last_seated_in: i64,
    demoted_in: Option<i64>,
}

impl OptOut {
    fn covers(&self, end: i64) -> bool {
        self.out_at < end && self.back_at.is_none_or(|back| back >= end)
    }

    /// On a board that starts afresh.
    pub fn handed_over(self) -> Self {
        Self { last_seated_in: NEVER, demoted_in: None, ..self }
    }
}

impl Reference {
    pub fn opted_out(&self) -> Vec<String> {
        self.opt_outs.iter().filter(|out| out.back_at.is_none()).map(|out| out.user.clone()).collect()
    }

    /// If the user is away at the period's end: whether they left its demotion zone.
    pub(super) fn absence(&self, number: i64, user: &str) -> Option<bool> {
        let end = self.calendar().end(number);
        self.opt_outs.iter().find(|out| out.user == user && out.covers(end)).map(|out| out.demoted_in == Some(number))
    }

    /// When the user last came back, as far as that bears on entering a period that ends then.
    pub(super) fn back_at(&self, number: i64, end: i64, user: &str) -> Option<i64> {
        let own =
            self.opt_outs.iter().filter(|out| out.user == user && out.out_at < end && out.last_seated_in < number);
        own.map(|out| out.back_at.unwrap_or(i64::MAX)).max()
    }

    pub(super) fn opt_out(&mut self, user: &str, now: i64) {
        if self.opted_out().iter().any(|out| out == user) {
            return;
        }
        let current = self.calendar().at(now);
        let is_demoted = self.standings(current).iter().any(|own| own.score.user == user && own.step < 0);
        let seated = self.periods.iter().rev().find(|(_, period)| period.level_of(user).is_some());
        self.opt_outs.push(OptOut {
            user: user.to_owned(),
            out_at: now,
            back_at: None,
            last_seated_in: seated.map_or(NEVER, |(number, _)| *number),
            demoted_in: is_demoted.then_some(current),
        });
    }

    /// For a user who has taken a guest's seat.
    pub(super) fn inherit_demotion(&mut self, number: i64, user: &str, guest: &str) {
        let (end, is_demoted) = (self.calendar().end(number), self.absence(number, guest) == Some(true));
        for out in self.opt_outs.iter_mut().filter(|out| is_demoted && out.user == user && out.covers(end)) {
            out.demoted_in = Some(number);
        }
    }

    pub(super) fn opt_in(&mut self, user: &str, now: i64) {
        self.opt_outs.iter_mut().filter(|out| out.user == user).for_each(|out| _ = out.back_at.get_or_insert(now));
        for number in self.running(now) {
            let has_events = self.counted(number, &self.ledger).iter().any(|event| event.user == user);
            if self.open(number).seatless.remove(user) && has_events {
                self.seat(number, user, None, 0);
                self.happened.insert("a user comes back to a new seat");
            }
        }
    }
}
