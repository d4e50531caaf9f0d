//! A naive reference for leagues, which shares only the hash with the product. It forgets nothing, so
//! `keep_periods` cannot affect it.

use std::collections::{BTreeMap, BTreeSet};

use super::seating::{GROUP_SIZE, Place, Seating};

pub struct League {
    pub name: &'static str,
    pub promote: usize,
    pub demote: usize,
}

pub const LEAGUES: [League; 3] = [
    League { name: "bronze", promote: 2, demote: 0 },
    League { name: "silver", promote: 1, demote: 2 },
    League { name: "gold", promote: 0, demote: 3 },
];

#[derive(Clone)]
pub struct Event {
    pub user: String,
    pub id: String,
    pub amount: i64,
    pub day: usize,
    pub second: u32,
    pub is_voided: bool,
}

/// How a place stands in its group.
pub struct Standing {
    pub players: usize,
    /// A gap has one too.
    pub rank: Option<usize>,
    pub promote_rank: Option<usize>,
    pub demote_rank: Option<usize>,
    /// 1 up, -1 down or 0.
    pub step: isize,
}

#[derive(Default)]
pub struct Reference {
    pub days: Vec<Seating>,
    /// The days before this one are final.
    pub first_open: usize,
    pub ledger: Vec<Event>,
    pub hidden: BTreeSet<String>,
    pub placements: BTreeMap<String, usize>,
}

impl Reference {
    pub fn is_final(&self, day: usize) -> bool {
        day < self.first_open
    }

    fn is_ranked(&self, day: usize, place: &Place) -> bool {
        let is_left_out =
            if self.is_final(day) { place.was_hidden_at_close } else { self.hidden.contains(&place.user) };
        place.points.is_some() && !is_left_out
    }

    pub fn is_shown(&self, day: usize, place: &Place) -> bool {
        self.is_ranked(day, place) && !place.is_erased && !self.hidden.contains(&place.user)
    }

    /// The ranked places of the group that `place` is in, best first.
    pub fn group(&self, day: usize, place: &Place) -> Vec<&Place> {
        let seating = &self.days[day];
        let meets = |other: &Place| other.wave == place.wave && seating.group_of(other) == seating.group_of(place);
        let mut group: Vec<_> =
            seating.places.iter().filter(|other| meets(other) && self.is_ranked(day, other)).collect();
        group.sort_by_key(|place| (-place.points.unwrap(), &place.user));
        group
    }

    pub fn standing(&self, day: usize, place: &Place) -> Standing {
        let (group, league) = (self.group(day, place), &LEAGUES[self.days[day].level_of(place)]);
        let players = group.len();
        let ahead = group.iter().filter(|rival| rival.points > place.points).count();
        let rank = self.is_ranked(day, place).then_some(ahead + 1);
        let (up, down) = ((league.promote * players).div_ceil(GROUP_SIZE), league.demote * players / GROUP_SIZE);
        let step = match rank {
            Some(rank) if rank <= up && place.points > Some(0) => 1,
            Some(rank) if rank > players - down => -1,
            _ => 0,
        };
        let (promote_rank, demote_rank) = ((up > 0).then_some(up), (down > 0).then_some(players - down + 1));
        Standing { players, rank, promote_rank, demote_rank, step }
    }

    pub fn last_place(&self, before: usize, user: &str) -> Option<(usize, &Place)> {
        (0..before).rev().find_map(|day| Some((day, self.days[day].place_of(user)?)))
    }

    fn earned_level(&self, day: usize, user: &str) -> usize {
        self.last_place(day, user).map_or(0, |(day, place)| {
            self.days[day].level_of(place).checked_add_signed(self.standing(day, place).step).unwrap()
        })
    }

    /// The level that a new place would have, and whether a placement sets it. A day before one in which the
    /// user has a place is their past, so a place there is not their next.
    pub fn next_level(&self, day: usize, user: &str) -> (usize, bool) {
        let is_past = self.days[day + 1..].iter().any(|later| later.place_of(user).is_some());
        match self.placements.get(user).filter(|_| !is_past) {
            Some(level) => (*level, true),
            None => (self.earned_level(day, user), false),
        }
    }

    /// Gives a place to each user who lacks one, and makes all points what the ledger says.
    pub fn count(&mut self, day: usize) {
        let mut events: Vec<_> =
            self.ledger.iter().filter(|event| event.day == day && !event.is_voided).cloned().collect();
        events.sort_by_key(|event| (event.second, event.user.clone()));
        for Event { user, .. } in &events {
            if self.days[day].place_of(user).is_none() {
                let (level, is_by_hand) = self.next_level(day, user);
                self.placements.retain(|placed, _| !(is_by_hand && placed == user));
                let wave = self.days[day].seat(level);
                self.days[day].places.push(Place { user: user.clone(), wave, is_by_hand, ..Place::default() });
            }
        }
        for place in &mut self.days[day].places {
            let own = events.iter().filter(|event| event.user == place.user);
            place.points = own.map(|event| event.amount).reduce(|sum, amount| sum + amount);
        }
    }

    /// Closes a day, for the first time or again.
    pub fn close(&mut self, day: usize) {
        self.days[day].places.retain(|place| !place.is_erased);
        self.count(day);
        for place in &mut self.days[day].places {
            place.was_hidden_at_close = self.hidden.contains(&place.user);
        }
        self.first_open = self.first_open.max(day + 1);
    }

    /// The early players whose league has come out otherwise, each with their right level.
    pub fn moves(&self, day: usize) -> Vec<(String, usize)> {
        let seating = &self.days[day];
        let earned = seating.places.iter().map(|place| (place, self.earned_level(day, &place.user)));
        let wrong = earned.filter(|(place, level)| !place.is_by_hand && seating.level_of(place) != *level);
        wrong.map(|(place, level)| (place.user.clone(), level)).collect()
    }

    pub fn erase(&mut self, user: &str) {
        self.ledger.retain(|event| event.user != user);
        self.placements.remove(user);
        for (day, seating) in self.days.iter_mut().enumerate() {
            seating.places.iter_mut().for_each(|place| place.is_erased |= place.user == user);
            seating.places.retain(|place| !place.is_erased || day < self.first_open);
        }
    }
}
