//! Who sits where on one day of the reference.

use std::{cmp::Reverse, collections::BTreeMap};

pub const GROUP_SIZE: usize = 4;

/// A wave's `first_group` and `total_groups`.
pub type Range = (u32, u32);

/// Without waves, a league is one wave that never fills.
pub struct Wave {
    pub level: usize,
    /// Places given out, vacated ones included.
    given: usize,
    /// Ids need not be dense, and a hashed league's size is an estimate, so this is learnt from the product.
    pub range: Option<Range>,
}

#[derive(Default)]
pub struct Place {
    pub user: String,
    pub wave: usize,
    pub is_by_hand: bool,
    /// Then it is only a gap in a final day, and means nothing to a new user of the same id.
    pub is_erased: bool,
    /// `None` once all its events are voided.
    pub points: Option<i64>,
    pub was_hidden_at_close: bool,
}

pub struct Seating {
    pub label: String,
    wave_size: usize,
    pub waves: Vec<Wave>,
    pub places: Vec<Place>,
}

impl Seating {
    pub fn new(label: String, groups_per_wave: Option<u32>) -> Self {
        let wave_size = groups_per_wave.map_or(usize::MAX, |groups| groups as usize * GROUP_SIZE);
        Self { label, wave_size, waves: Vec::new(), places: Vec::new() }
    }

    pub fn place_of(&self, user: &str) -> Option<&Place> {
        self.places.iter().find(|place| place.user == user && !place.is_erased)
    }

    pub fn level_of(&self, place: &Place) -> usize {
        self.waves[place.wave].level
    }

    pub fn group_of(&self, place: &Place) -> u32 {
        let (first_group, total_groups) = self.waves[place.wave].range.expect("each wave is read once it opens");
        first_group + weekboard::group_of(&place.user, &self.label, total_groups.try_into().unwrap())
    }

    fn open_wave(&self, level: usize) -> Option<usize> {
        self.waves.iter().position(|wave| wave.level == level && wave.given < self.wave_size)
    }

    /// Gives out a league's next place, and returns its wave.
    pub fn seat(&mut self, level: usize) -> usize {
        let wave = self.open_wave(level).unwrap_or_else(|| {
            self.waves.push(Wave { level, given: 0, range: None });
            self.waves.len() - 1
        });
        self.waves[wave].given += 1;
        wave
    }

    /// Moves users to other levels. Any order is right, so this takes the one that explains the ranges in which
    /// they were `found`, if one does: first the wave that was open, then full ones, then what is left.
    pub fn move_users(&mut self, mut moves: Vec<(String, usize)>, found: &BTreeMap<String, Range>) {
        moves.sort_by_key(|(user, level)| {
            let open = self.open_wave(*level).and_then(|wave| self.waves[wave].range);
            let company = found.values().filter(|range| **range == found[user]).count();
            (open != Some(found[user]), Reverse(company), found[user])
        });
        for (user, level) in moves {
            let wave = self.seat(level);
            self.places.iter_mut().find(|place| place.user == user).unwrap().wave = wave;
        }
    }
}
