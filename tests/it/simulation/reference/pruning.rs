//! Deleting old events. A period simply keeps a copy of those that it counted.

use super::{Reference, calendar::DAY};
use crate::{simulation::operation::Job, support::with};

impl Reference {
    pub(super) fn keep(&mut self, days: Option<i64>, now: i64) {
        self.ledger.keep_days = days;
        self.ledger.pruned_before = self.ledger.pruned_before.max(days.map_or(0, |days| now - days * DAY));
        self.seal();
    }

    /// Takes the next step of pruning. Returns false if there is none.
    pub fn prune(&mut self, now: i64) -> bool {
        let (days, pruned_before) = (self.ledger.keep_days, self.ledger.pruned_before);
        if days.is_some_and(|days| now - days * DAY >= pruned_before + 1_800) {
            self.keep(days, now);
            return true;
        } else if self.ledger.events.values().all(|stored| stored.event.at >= pruned_before) {
            return false;
        }
        for number in Vec::from_iter(self.periods.range(self.first_unsealed..).map(|(number, _)| *number)) {
            self.copy_events(number, pruned_before);
            self.happened.extend(self.periods[&number].deleted.first().map(|_| "a period outlives its events"));
        }
        self.ledger.events.retain(|_, stored| stored.event.at >= pruned_before);
        true
    }

    fn copy_events(&mut self, number: i64, before: i64) {
        let mut copies =
            Vec::from_iter(self.counted(number, &self.ledger).into_iter().filter(|event| event.at < before).cloned());
        copies.sort_by_key(|event| (event.at, event.key()));
        self.open(number).deleted = copies;
    }

    pub(super) fn seal(&mut self) {
        let (calendar, pruned_before) = (self.calendar(), self.ledger.pruned_before);
        let cut = calendar.at(pruned_before);
        let mut first_unsealed = self.first_open.min(cut + i64::from(calendar.start(cut) < pruned_before));
        if self.settings["close_after"].is_null() {
            first_unsealed = first_unsealed.max(cut + i64::from(calendar.end(cut) <= pruned_before));
        }
        let is_newly_sealed = |number: &i64| (self.first_unsealed..first_unsealed).contains(number);
        for number in Vec::from_iter(self.periods.keys().copied().filter(is_newly_sealed)) {
            let is_final = number < self.first_open;
            self.copy_events(number, if is_final { 0 } else { i64::MAX });
            self.happened.insert(if is_final { "a final period is sealed" } else { "an open period is sealed" });
        }
        self.first_unsealed = self.first_unsealed.max(first_unsealed);
    }

    /// Whether a job needs events that this period has lost.
    pub(super) fn lacks_events_for(&self, job: &Job, number: i64, now: i64) -> bool {
        let rules = self.rules(number);
        self.calendar().start(number) < self.ledger.pruned_before
            && (number < self.first_unsealed
                || job.reopens() && self.is_due(number, now)
                || with(rules.clone(), job.rules.clone()) != *rules)
    }

    /// Whether a reminder for the period with this label is old enough to have been deleted.
    pub fn has_forgotten(&self, label: &str) -> bool {
        let (calendar, pruned_before) = (self.calendar(), self.ledger.pruned_before);
        let last = calendar.at(pruned_before - 1);
        *label < *calendar.label(last) || calendar.end(last) < pruned_before
    }
}
