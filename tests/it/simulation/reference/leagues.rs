//! Seats in waves and leagues, and the league that is due to a user.

use serde_json::Value;

use super::{Period, Reference, ledger::Event};

/// A wave, a hashed league, or all of a plain period.
#[derive(Clone, Copy, PartialEq)]
pub struct Range {
    pub first_group: u32,
    pub total_groups: u32,
    pub level: usize,
    /// Given out, vacated ones included.
    seats: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Seat {
    /// An index into the period's ranges.
    pub range: usize,
    is_by_hand: bool,
    /// The league that a merge brought, below which the user is not moved.
    inherited: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    ByHand(usize),
    Inherited(usize),
}

impl Range {
    pub fn at_opening(rules: &Value) -> Vec<Self> {
        let levels = if rules["groups_per_wave"].is_null() { top_level(rules) + 1 } else { 0 };
        let total_groups = rules["total_groups"].as_u64().unwrap_or(1) as u32;
        (0..levels).map(|level| Self { first_group: level as u32, total_groups, level, seats: 0 }).collect()
    }

    pub fn group_of(self, user: &str, label: &str) -> u32 {
        self.first_group + weekboard::group_of(user, label, self.total_groups.try_into().unwrap())
    }
}

impl Placement {
    fn level(self) -> usize {
        let (Self::ByHand(level) | Self::Inherited(level)) = self;
        level
    }
}

pub fn top_level(rules: &Value) -> usize {
    rules["leagues"].as_array().map_or(0, |leagues| leagues.len() - 1)
}

impl Period {
    fn level_of(&self, user: &str) -> Option<usize> {
        Some(self.ranges[self.seats.get(user)?.range].level).filter(|_| top_level(&self.rules) > 0)
    }

    /// Gives out a league's next seat, and returns its range.
    fn next_seat(&mut self, level: usize) -> usize {
        let Some(total_groups) = self.rules["groups_per_wave"].as_u64() else { return level };
        let full = total_groups * self.rules["group_size"].as_u64().unwrap();
        let open =
            self.ranges.iter().position(|range| range.level == level && range.seats < full).unwrap_or_else(|| {
                let first_group = self.ranges.last().map_or(0, |last| last.first_group + last.total_groups);
                self.ranges.push(Range { first_group, total_groups: total_groups as u32, level, seats: 0 });
                self.ranges.len() - 1
            });
        self.ranges[open].seats += 1;
        open
    }
}

impl Reference {
    /// The league that follows from the user's last seat before a period.
    pub(super) fn earned(&self, number: i64, user: &str) -> usize {
        let mut earlier = self.periods.range(..number).rev();
        let Some((last, level)) = earlier.find_map(|(last, period)| Some((*last, period.level_of(user)?))) else {
            return self.retained.get(user).copied().unwrap_or(0);
        };
        let standings = self.standings(last);
        let own = standings.iter().find(|standing| standing.score.user == user && !standing.score.is_erased);
        level.checked_add_signed(own.unwrap().step).unwrap()
    }

    /// A period before one in which the user has a league is their past, so a seat there is not their next.
    fn placement(&self, number: i64, user: &str) -> Option<Placement> {
        let is_past =
            self.periods.range(number..).any(|(later, period)| *later > number && period.level_of(user).is_some());
        self.placements.get(user).copied().filter(|_| !is_past && top_level(self.rules(number)) > 0)
    }

    pub(super) fn due(&self, number: i64, user: &str) -> usize {
        let level = match self.placement(number, user) {
            Some(Placement::ByHand(level)) => level,
            Some(Placement::Inherited(level)) => level.max(self.earned(number, user)),
            None => self.earned(number, user),
        };
        level.min(top_level(self.rules(number)))
    }

    /// Gives the user a new seat, or that of `range`, and uses up their placement.
    fn seat(&mut self, number: i64, user: &str, range: Option<usize>, inherited: usize) {
        let (level, placement) = (self.due(number, user), self.placement(number, user));
        if placement.is_some() {
            self.placements.remove(user);
        } else if self.retained.get(user).is_some_and(|retained| *retained > 0 && *retained == level) {
            self.happened.insert("a league outlives its dropped period");
        }
        let period = self.open(number);
        let seat = Seat {
            range: range.unwrap_or_else(|| period.next_seat(level)),
            is_by_hand: matches!(placement, Some(Placement::ByHand(_))),
            inherited: placement.map_or(0, Placement::level).max(inherited).min(top_level(&period.rules)),
        };
        period.seats.insert(user.to_owned(), seat);
    }

    /// Seats the users of these events who have no seat, in the order of their first events.
    pub(super) fn seat_newcomers(&mut self, number: i64, mut events: Vec<Event>) {
        events.sort_by_key(|event| (event.at, event.user.clone()));
        for Event { user, .. } in events {
            if self.periods[&number].is_divided() && !self.periods[&number].seats.contains_key(&user) {
                self.seat(number, &user, None, 0);
            }
        }
    }

    pub fn promoted(&self, number: i64) -> Vec<String> {
        let standings = self.standings(number).into_iter().filter(|standing| standing.is_shown && standing.step > 0);
        standings.map(|standing| standing.score.user).collect()
    }

    /// Moves the players whose league has come out otherwise, in the order of their groups and ids.
    pub(super) fn move_players(&mut self, number: i64, occasion: &'static str) {
        let mut seated = Vec::from_iter(self.standings(number).into_iter().map(|own| (own.group, own.score.user)));
        seated.sort();
        for (_, user) in seated {
            let earned = self.earned(number, &user);
            let period = self.open(number);
            let Some((level, seat)) = period.level_of(&user).zip(period.seats.get(&user).copied()) else { continue };
            let due = earned.max(seat.inherited).min(top_level(&period.rules));
            if due != level && !seat.is_by_hand {
                let range = period.next_seat(due);
                period.seats.insert(user, Seat { range, ..seat });
                self.happened.insert(occasion);
            }
        }
    }

    /// The league that a guest brings, asked before their merge.
    pub(super) fn league_of_guest(&self, guest: &str) -> usize {
        let placed = self.placements.get(guest).map_or(0, |placement| placement.level());
        match self.open_league(guest) {
            Some(level) => level.max(placed),
            None if self.ledger.was_merged(guest) => placed,
            None => self.due(i64::MAX, guest),
        }
    }

    /// That of the user's last seat in a period that is not final.
    fn open_league(&self, user: &str) -> Option<usize> {
        self.periods.range(self.first_open..).rev().find_map(|(_, period)| period.level_of(user))
    }

    /// After the ledger has given the guest's events to the user.
    pub(super) fn merge_seats(&mut self, user: &str, guest: &str, league_of_guest: usize) {
        let mut has_guests_last_seat = false;
        for number in Vec::from_iter(self.periods.range(self.first_open..).map(|(number, _)| *number)) {
            let level = self.periods[&number].level_of(guest).unwrap_or(0);
            let Some(seat) = self.open(number).seats.remove(guest) else { continue };
            // A league that follows from a seat that is the user's now, goes on following from it.
            let inherited = if has_guests_last_seat && !seat.is_by_hand { seat.inherited } else { level };
            let is_new = !self.periods[&number].seats.contains_key(user);
            has_guests_last_seat = is_new && level >= self.due(number, user);
            if is_new {
                self.seat(number, user, has_guests_last_seat.then_some(seat.range), inherited);
                self.happened.insert(if has_guests_last_seat { "a seat is inherited" } else { "a seat is too low" });
            }
        }
        if top_level(&self.settings) == 0 {
            return;
        }
        if league_of_guest > self.open_league(user).unwrap_or_else(|| self.due(i64::MAX, user)) {
            let placement = match self.placements.get(user) {
                Some(Placement::ByHand(level)) => Placement::ByHand(league_of_guest.max(*level)),
                other => Placement::Inherited(league_of_guest.max(other.map_or(0, |other| other.level()))),
            };
            self.placements.insert(user.to_owned(), placement);
            self.happened.insert("a league is inherited");
        }
        self.placements.remove(guest);
        if self.earned(i64::MAX, guest) > 0 {
            self.placements.insert(guest.to_owned(), Placement::ByHand(0));
        }
    }
}
