//! Seats in waves, leagues and segments.

use serde_json::Value;

use super::{
    Period, Reference,
    leagues::{Placement, top_level},
    ledger::Event,
};

pub type Segment = Option<&'static str>;

/// A wave, a hashed league, a segment that is one ranking, or all of a plain period.
#[derive(Clone, Copy, PartialEq)]
pub struct Range {
    pub first_group: u32,
    pub total_groups: u32,
    pub level: usize,
    pub segment: Segment,
    /// Given out, vacated ones included.
    seats: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Seat {
    /// An index into the period's ranges.
    pub range: usize,
    pub reason: &'static str,
    is_by_hand: bool,
    /// The league that a merge brought, below which the user is not moved.
    inherited: usize,
}

impl Range {
    pub fn at_opening(rules: &Value) -> Vec<Self> {
        let is_hashed = rules["groups_per_wave"].is_null() && rules["segment_by"].is_null();
        let total_groups = rules["total_groups"].as_u64().unwrap_or(1) as u32;
        let range = |level| Self { first_group: level as u32, total_groups, level, segment: None, seats: 0 };
        (0..=top_level(rules)).filter(|_| is_hashed).map(range).collect()
    }

    pub fn group_of(self, user: &str, label: &str) -> u32 {
        self.first_group + weekboard::group_of(user, label, self.total_groups.try_into().unwrap())
    }
}

impl Period {
    fn range_of(&self, user: &str) -> Option<Range> {
        Some(self.ranges[self.seats.get(user)?.range])
    }

    pub(super) fn level_of(&self, user: &str) -> Option<usize> {
        Some(self.range_of(user)?.level).filter(|_| top_level(&self.rules) > 0)
    }

    fn has_row(&self, user: &str) -> bool {
        self.seats.contains_key(user) || self.seatless.contains(user)
    }

    /// Gives out the next seat of a league in a segment, and returns its range.
    fn next_seat(&mut self, level: usize, segment: Segment) -> usize {
        let wave = self.rules["groups_per_wave"].as_u64();
        let full = wave.map_or(u64::MAX, |groups| groups * self.rules["group_size"].as_u64().unwrap());
        let has_room = |range: &Range| (range.level, range.segment) == (level, segment) && range.seats < full;
        let open = self.ranges.iter().position(has_room).unwrap_or_else(|| {
            let first_group = self.ranges.last().map_or(0, |last| last.first_group + last.total_groups);
            self.ranges.push(Range { first_group, total_groups: wave.unwrap_or(1) as u32, level, segment, seats: 0 });
            self.ranges.len() - 1
        });
        self.ranges[open].seats += 1;
        open
    }
}

impl Reference {
    /// By the user's present attributes.
    pub(super) fn segment(&self, number: i64, user: &str) -> Segment {
        self.ledger.attributes.get(user)?.get(self.rules(number)["segment_by"].as_str()?).copied()
    }

    /// The periods that have opened, and have not ended.
    pub(super) fn running(&self, now: i64) -> Vec<i64> {
        self.periods.keys().copied().filter(|number| self.calendar().end(*number) > now).collect()
    }

    /// Gives the user a new seat, or that of `range`, and uses up their placement. `least` is the lowest league that
    /// a merge leaves them.
    pub(super) fn seat(&mut self, number: i64, user: &str, range: Option<usize>, least: usize) {
        if range.is_none() && self.absence(number, user).is_some() {
            self.open(number).seatless.insert(user.to_owned());
            self.happened.insert("a user gets no seat");
            return;
        }
        let ((level, reason), placement) = (self.due(number, user), self.placement(number, user));
        if placement.is_some() {
            self.placements.remove(user);
        } else if self.retained.get(user).is_some_and(|retained| level > 0 && retained.outcome() == level) {
            self.happened.insert("a league outlives its dropped period");
        }
        self.happened.extend((reason == "idle").then_some("idleness costs a league"));
        let segment = self.segment(number, user);
        let period = self.open(number);
        let seat = Seat {
            range: range.unwrap_or_else(|| period.next_seat(level.max(least), segment)),
            reason: if least > level { "merged" } else { reason },
            is_by_hand: matches!(placement, Some(Placement::ByHand(_))),
            inherited: placement.map_or(0, Placement::level).min(top_level(&period.rules)),
        };
        period.seats.insert(user.to_owned(), seat);
    }

    /// Seats the users of these events who have no row, in the order of their first events.
    pub(super) fn seat_newcomers(&mut self, number: i64, mut events: Vec<Event>) {
        events.sort_by_key(|event| (event.at, event.user.clone()));
        for Event { user, .. } in events {
            if self.periods[&number].is_divided() && !self.periods[&number].has_row(&user) {
                self.seat(number, &user, None, 0);
            }
        }
    }

    /// Moves the players whose league has come out otherwise, in the order of their groups and ids.
    pub(super) fn move_players(&mut self, number: i64, occasion: &'static str) {
        let mut seated = Vec::from_iter(self.standings(number).into_iter().map(|own| (own.group, own.score.user)));
        seated.sort();
        for (_, user) in seated {
            let (earned, reason) = self.earned(number, &user);
            let period = self.open(number);
            let Some((level, mut seat)) = period.level_of(&user).zip(period.seats.get(&user).copied()) else {
                continue;
            };
            if seat.is_by_hand {
                continue;
            }
            let due = earned.max(seat.inherited).min(top_level(&period.rules));
            seat.reason = if seat.inherited > earned { "merged" } else { reason };
            if due != level {
                seat.range = period.next_seat(due, period.ranges[seat.range].segment);
            }
            period.seats.insert(user, seat);
            self.happened.extend((due != level).then_some(occasion));
        }
    }

    /// Moves the user who has waited longest to their present segment. Returns false if nobody waits.
    pub fn follow_attributes(&mut self, now: i64) -> bool {
        let Some(user) = self.described.pop_front() else { return false };
        for number in self.running(now) {
            let segment = self.segment(number, &user);
            let period = self.open(number);
            if let Some(old) = period.range_of(&user).filter(|old| old.segment != segment) {
                let range = period.next_seat(old.level, segment);
                period.seats.get_mut(&user).unwrap().range = range;
                self.happened.insert("a user changes segment");
            }
        }
        true
    }

    /// After the user has had the guest's events, deleted ones too, since a league follows from the period before.
    pub(super) fn merge_seats(&mut self, user: &str, guest: &str) {
        let mut has_guests_last_seat = false;
        for number in
            Vec::from_iter(self.periods.range(self.first_open.max(self.first_unsealed)..).map(|(number, _)| *number))
        {
            let period = self.open(number);
            let (had_row, is_new, range) = (period.has_row(guest), !period.has_row(user), period.range_of(guest));
            let (seat, level) = (period.seats.remove(guest), range.map_or(0, |range| range.level));
            period.seatless.remove(guest);
            if !had_row {
                continue;
            }
            // A league that follows from a seat that is the user's now, goes on following from it.
            let followed = seat.filter(|seat| has_guests_last_seat && !seat.is_by_hand);
            let is_high_enough = is_new && level >= self.due(number, user).0;
            has_guests_last_seat =
                is_high_enough && range.is_some_and(|range| range.segment == self.segment(number, user));
            if is_new {
                self.seat(number, user, seat.map(|seat| seat.range).filter(|_| has_guests_last_seat), level);
                if let Some(own) = self.open(number).seats.get_mut(user) {
                    own.inherited = own.inherited.max(followed.map_or(level, |seat| seat.inherited));
                }
                if has_guests_last_seat {
                    self.inherit_demotion(number, user, guest);
                    self.happened.insert("a seat is inherited");
                }
                self.happened.extend((!is_high_enough).then_some("a seat is too low"));
            }
        }
    }
}
