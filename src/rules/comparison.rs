//! Comparing a group with how it last stood. Each of its users has a slot, which stays theirs for the period.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Number, league::Outcome, ranking::Entry};

/// Larger groups are passed over.
pub const MAX_PLAYERS: usize = 1_000;
const MAX_RIVALS: usize = 3;

/// A group at one comparison. All three lists go by slot.
#[derive(Debug, Default, Serialize, sqlx::FromRow)]
pub struct GroupState {
    /// `None` for one who has been erased.
    pub user_ids: Vec<Option<String>>,
    /// `None` for one who is not ranked.
    pub ranks: Vec<Option<i16>>,
    /// Their outcomes; empty without leagues.
    pub steps: Vec<i16>,
}

/// A slot, and its user's points.
pub type Scorer = (usize, Number);

/// What one user is to be told.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "StoredItem", into = "StoredItem")]
pub struct Item {
    pub user: Scorer,
    /// Before and now, like the outcomes.
    pub ranks: [i16; 2],
    pub outcomes: [Option<Outcome>; 2],
    /// Nearest first.
    pub passed_by: Vec<Scorer>,
}

/// An array without names, since a busy board stores millions of these an hour. The view `notifications` reads it too.
type StoredItem = (usize, Number, i16, i16, Option<i16>, Option<i16>, Vec<Scorer>);

impl From<StoredItem> for Item {
    fn from((slot, points, rank_before, rank, step_before, step, passed_by): StoredItem) -> Self {
        let outcomes = [step_before, step].map(|step| step.map(Outcome::of_step));
        Self { user: (slot, points), ranks: [rank_before, rank], outcomes, passed_by }
    }
}

impl From<Item> for StoredItem {
    fn from(Item { user: (slot, points), ranks: [rank_before, rank], outcomes, passed_by }: Item) -> Self {
        let [step_before, step] = outcomes.map(|outcome| outcome.map(Outcome::step));
        (slot, points, rank_before, rank, step_before, step, passed_by)
    }
}

/// A group's last state beside its ranking now.
pub struct Comparison<'a> {
    last: &'a GroupState,
    slots: HashMap<&'a str, usize>,
    /// Best first, each with its slot.
    entries: Vec<(usize, Entry<'a>)>,
    /// Its `user_ids` are only those who get a new slot.
    now: GroupState,
}

impl<'a> Comparison<'a> {
    pub fn new(last: &'a GroupState, ranking: impl Iterator<Item = Entry<'a>>) -> Self {
        let slots =
            HashMap::from_iter(last.user_ids.iter().zip(0..).filter_map(|(id, slot)| Some((id.as_deref()?, slot))));
        let mut now = GroupState { ranks: vec![None; last.ranks.len()], ..GroupState::default() };
        let mut entries = Vec::with_capacity(last.ranks.len());
        for entry in ranking {
            let slot = slots.get(entry.user_id).copied().unwrap_or_else(|| {
                now.user_ids.push(Some(entry.user_id.to_owned()));
                now.ranks.push(None);
                now.ranks.len() - 1
            });
            now.ranks[slot] = entry.rank.map(|rank| rank as i16);
            if let Some(outcome) = entry.outcome {
                now.steps.resize(now.ranks.len(), 0);
                now.steps[slot] = outcome.step();
            }
            entries.push((slot, entry));
        }
        Self { last, slots, entries, now }
    }

    fn rank_before(&self, slot: usize) -> Option<i16> {
        *self.last.ranks.get(slot)?
    }

    /// The rank of one who had it then, and has none now.
    fn rank_left(&self, slot: usize) -> Option<i16> {
        self.rank_before(slot).filter(|_| self.now.ranks[slot].is_none())
    }

    /// Those who have come while somebody has left. Each may be the account of a guest who was here.
    pub fn possible_heirs(&self) -> impl Iterator<Item = &'a str> {
        let has_lost_one = self.slots.values().any(|slot| self.rank_left(*slot).is_some());
        let arrivals = self.entries.iter().filter(move |(slot, _)| has_lost_one && self.rank_before(*slot).is_none());
        arrivals.map(|(_, entry)| entry.user_id)
    }

    /// Returns the state to store, and the items in order of rank. `guests` has those of the possible heirs: an
    /// account that takes a guest's place has passed only those whom the guest had not.
    pub fn finish(self, guests: &HashMap<String, Vec<String>>) -> (GroupState, Vec<Item>) {
        let rank_of_guest = |user_id: &str| {
            guests.get(user_id)?.iter().filter_map(|guest| self.rank_left(*self.slots.get(guest.as_str())?)).min()
        };
        let were = Vec::from_iter(
            self.entries.iter().map(|(slot, entry)| self.rank_before(*slot).or_else(|| rank_of_guest(entry.user_id))),
        );
        let item = |(position, (slot, own)): (usize, &(usize, Entry<'_>))| {
            let rank_before = self.rank_before(*slot)?;
            let rivals = self.entries[..position].iter().zip(&were[..position]).rev();
            let passed_by = rivals
                .filter(|((_, rival), was)| rival.rank < own.rank && was.is_none_or(|was| was >= rank_before))
                .map(|((slot, rival), _)| (*slot, rival.points));
            let item = Item {
                user: (*slot, own.points),
                ranks: [rank_before, self.now.ranks[*slot]?],
                outcomes: [self.last.steps.get(*slot).copied().map(Outcome::of_step), own.outcome],
                passed_by: passed_by.take(MAX_RIVALS).collect(),
            };
            (!item.passed_by.is_empty() || item.outcomes[0] != item.outcomes[1]).then_some(item)
        };
        let items = self.entries.iter().enumerate().filter_map(item).collect();
        (self.now, items)
    }
}
