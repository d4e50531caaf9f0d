//! The league that is due to a user, and why.

use serde_json::Value;

use super::Reference;

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    ByHand(usize),
    Inherited(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub struct LastSeat {
    period: i64,
    level: usize,
    step: isize,
}

/// A level, and the reason for it.
pub type Due = (usize, &'static str);

impl Placement {
    pub fn level(self) -> usize {
        let (Self::ByHand(level) | Self::Inherited(level)) = self;
        level
    }
}

impl LastSeat {
    pub fn outcome(self) -> usize {
        self.level.checked_add_signed(self.step).unwrap()
    }
}

pub fn top_level(rules: &Value) -> usize {
    rules["leagues"].as_array().map_or(0, |leagues| leagues.len() - 1)
}

impl Reference {
    /// The user's last seat in a league before a period.
    pub(super) fn last_seat(&self, number: i64, user: &str) -> Option<LastSeat> {
        let mut earlier = self.periods.range(..number).rev();
        let Some((period, level)) = earlier.find_map(|(last, period)| Some((*last, period.level_of(user)?))) else {
            return self.retained.get(user).copied();
        };
        let standings = self.standings(period);
        let own = standings.iter().find(|standing| standing.score.user == user && !standing.score.is_erased);
        Some(LastSeat { period, level, step: own.unwrap().step })
    }

    /// What follows from that seat, and from idleness. After all periods, idleness is counted up to the current one.
    pub(super) fn earned(&self, number: i64, user: &str) -> Due {
        let Some(last) = self.last_seat(number, user) else { return (0, "new") };
        let (rules, calendar) = (self.rules(number), self.calendar());
        let entered = if number == i64::MAX { self.current } else { number };
        let back_at = self.back_at(number, calendar.end(entered), user).unwrap_or(0);
        let idle = (last.period + 1..entered).filter(|period| calendar.start(*period) >= back_at).count();
        let lost = rules["demote_idle"].as_u64().map_or(0, |periods| idle / periods as usize);
        let mut leagues = rules["leagues"].as_array().into_iter().flatten();
        let floor = leagues.position(|league| league["name"] == rules["idle_floor"]).unwrap_or(0);
        match last.outcome().saturating_sub(lost).max(floor) {
            level if level < last.outcome() => (level, "idle"),
            _ => (last.outcome(), ["demoted", "stayed", "promoted"][(last.step + 1) as usize]),
        }
    }

    /// A period before one in which the user has a league is their past, so a seat there is not their next.
    pub(super) fn placement(&self, number: i64, user: &str) -> Option<Placement> {
        let is_past =
            self.periods.range(number..).any(|(later, period)| *later > number && period.level_of(user).is_some());
        self.placements.get(user).copied().filter(|_| !is_past && top_level(self.rules(number)) > 0)
    }

    pub(super) fn due(&self, number: i64, user: &str) -> Due {
        let (level, reason) = match (self.placement(number, user), self.earned(number, user)) {
            (Some(Placement::ByHand(level)), _) => (level, "placed"),
            (Some(Placement::Inherited(level)), (earned, _)) if level > earned => (level, "merged"),
            (_, earned) => earned,
        };
        (level.min(top_level(self.rules(number))), reason)
    }

    pub fn promoted(&self, number: i64) -> Vec<String> {
        let standings = self.standings(number).into_iter().filter(|standing| standing.is_shown && standing.step > 0);
        standings.map(|standing| standing.score.user).collect()
    }

    /// The league that a guest brings, asked before their merge.
    pub(super) fn league_of_guest(&self, guest: &str) -> usize {
        let placed = self.placements.get(guest).map_or(0, |placement| placement.level());
        match self.open_league(guest) {
            Some(level) => level.max(placed),
            None if self.ledger.was_merged(guest) => placed,
            None => self.due(i64::MAX, guest).0,
        }
    }

    /// That of the user's last seat in a period that is not final.
    fn open_league(&self, user: &str) -> Option<usize> {
        self.periods.range(self.first_open..).rev().find_map(|(_, period)| period.level_of(user))
    }

    /// After the user has had the guest's seats.
    pub(super) fn merge_leagues(&mut self, user: &str, guest: &str, league_of_guest: usize) {
        if top_level(&self.settings) == 0 {
            return;
        }
        if league_of_guest > self.open_league(user).unwrap_or_else(|| self.due(i64::MAX, user).0) {
            let placement = match self.placements.get(user) {
                Some(Placement::ByHand(level)) => Placement::ByHand(league_of_guest.max(*level)),
                other => Placement::Inherited(league_of_guest.max(other.map_or(0, |other| other.level()))),
            };
            self.placements.insert(user.to_owned(), placement);
            self.happened.insert("a league is inherited");
        }
        self.placements.remove(guest);
        if self.last_seat(i64::MAX, guest).is_some_and(|last| last.outcome() > 0) {
            self.placements.insert(guest.to_owned(), Placement::ByHand(0));
        }
    }
}
