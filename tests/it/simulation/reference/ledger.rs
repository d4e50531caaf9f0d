//! Events and users, which belong to no board.

use std::collections::{BTreeMap, BTreeSet};

/// A user, an event's id and its kind.
pub type Key = (String, String, &'static str);

pub type Attributes = BTreeMap<&'static str, &'static str>;

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub user: String,
    pub id: String,
    pub kind: &'static str,
    pub amount: i64,
    pub at: i64,
    pub course: &'static str,
}

impl Event {
    pub fn key(&self) -> Key {
        (self.user.clone(), self.id.clone(), self.kind)
    }
}

#[derive(Clone, PartialEq)]
pub struct Stored {
    pub event: Event,
    pub received_at: i64,
    pub is_void: bool,
    /// On the board that this ledger goes with.
    pub is_late: bool,
    /// The guests whom merges took it from.
    copied_from: Vec<String>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Ledger {
    pub events: BTreeMap<Key, Stored>,
    pub hidden: BTreeSet<String>,
    pub names: BTreeMap<String, String>,
    pub attributes: BTreeMap<String, Attributes>,
    /// Pairs of a user and a guest.
    merges: BTreeSet<(String, String)>,
    pub erased_at: BTreeMap<String, i64>,
    erased_ahead: BTreeSet<Key>,
    pub keep_days: Option<i64>,
    /// 0 until `keep_days` is first set.
    pub pruned_before: i64,
}

impl Ledger {
    pub fn ignores(&self, event: &Event) -> bool {
        event.at < self.pruned_before
            || self.erased_at.get(&event.user).is_some_and(|at| event.at <= *at)
            || self.erased_ahead.contains(&event.key())
    }

    pub fn store(&mut self, event: &Event, received_at: i64, is_late: bool) {
        let stored = Stored { event: event.clone(), received_at, is_void: false, is_late, copied_from: Vec::new() };
        self.events.insert(event.key(), stored);
    }

    /// Returns whether the user has such an event.
    pub fn void(&mut self, user: &str, id: &str, kind: Option<&str>) -> bool {
        let is_meant =
            |event: &Event| event.user == user && event.id == id && kind.is_none_or(|kind| kind == event.kind);
        let own = Vec::from_iter(self.events.values().filter(|stored| is_meant(&stored.event)).cloned());
        for stored in self.events.values_mut() {
            let is_copy_of = |own: &Stored| {
                stored.copied_from.contains(&own.event.user)
                    && (stored.received_at, &Event { user: user.to_owned(), ..stored.event.clone() })
                        == (own.received_at, &own.event)
            };
            stored.is_void |= is_meant(&stored.event) || own.iter().any(is_copy_of);
        }
        !own.is_empty()
    }

    pub fn with_guests(&self, user: &str) -> BTreeSet<String> {
        let guests = self.merges.iter().filter(|(account, _)| account == user);
        guests.flat_map(|(_, guest)| self.with_guests(guest)).chain([user.to_owned()]).collect()
    }

    pub fn was_merged(&self, guest: &str) -> bool {
        self.merges.iter().any(|(_, merged)| merged == guest)
    }

    /// Returns how many events moved, and how many the user had too.
    pub fn merge(&mut self, user: &str, guest: &str) -> (usize, usize) {
        let mut copies = Vec::new();
        for stored in self.events.values_mut().filter(|stored| stored.event.user == guest && !stored.is_void) {
            let mut copy = stored.clone();
            copy.copied_from.push(std::mem::replace(&mut copy.event.user, user.to_owned()));
            copies.push(copy);
            stored.is_void = true;
        }
        let (offered, had) = (copies.len(), self.events.len());
        for copy in copies {
            self.events.entry(copy.event.key()).or_insert(copy);
        }
        self.merges.insert((user.to_owned(), guest.to_owned()));
        if self.hidden.contains(guest) {
            self.hidden.insert(user.to_owned());
        }
        if let Some(name) = self.names.get(guest).cloned() {
            self.names.entry(user.to_owned()).or_insert(name);
        }
        if self.attributes.get(user).is_none_or(Attributes::is_empty) {
            self.attributes.insert(user.to_owned(), self.attributes.get(guest).cloned().unwrap_or_default());
        }
        let moved = self.events.len() - had;
        (moved, offered - moved)
    }

    pub fn erase(&mut self, user: &str, now: i64) {
        let erased = self.events.extract_if(.., |key, _| key.0 == user);
        self.erased_ahead.extend(erased.filter(|(_, stored)| stored.event.at > now).map(|(key, _)| key));
        self.events.values_mut().for_each(|stored| stored.copied_from.retain(|guest| guest != user));
        self.merges.retain(|(account, guest)| account != user && guest != user);
        self.names.remove(user);
        self.attributes.remove(user);
        self.erased_at.insert(user.to_owned(), now);
    }
}
