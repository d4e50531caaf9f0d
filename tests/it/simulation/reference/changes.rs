//! What each operation does, and what it answers.

use std::collections::BTreeMap;

use bigdecimal::Zero;
use serde_json::{Value, json};

use super::{NEVER, Points, Reference, carries, leagues::Placement, ledger::Event, opt_outs::OptOut, scoring::takes};
use crate::simulation::operation::{Job, Operation};

fn transfer(points: &mut Points, user: &str, guest: &str) {
    if let Some(guests) = points.remove(guest) {
        *points.entry(user.to_owned()).or_default() += guests;
        points.retain(|_, points| !points.is_zero());
    }
}

impl Reference {
    /// Returns the fields that the answer must have. A job may have been refused or cancelled, which `served` tells.
    pub fn apply(&mut self, operation: &Operation, served: &Value, now: i64) -> Value {
        match operation {
            Operation::Send(events) => return self.send(events, now),
            Operation::Void { user, id, kind } if !self.ledger.void(user, id, *kind) => return json!({"status": 404}),
            Operation::Merge { user, guest } => return self.merge(user, guest, now),
            Operation::Hide(user) => _ = self.ledger.hidden.insert(user.clone()),
            Operation::Unhide(user) => _ = self.ledger.hidden.remove(user),
            Operation::Name { user, name } => _ = self.ledger.names.insert(user.clone(), name.clone()),
            Operation::Describe { user, attributes } => {
                self.ledger.attributes.insert(user.clone(), attributes.clone());
                self.note_attributes(user);
            }
            Operation::OptOut { board, user } if *board == self.name => self.opt_out(user, now),
            Operation::OptIn { board, user } if *board == self.name => self.opt_in(user, now),
            Operation::Erase(user) => self.ledger.with_guests(user).iter().for_each(|user| self.erase(user, now)),
            Operation::Place { board, user, level } if *board == self.name => {
                self.placements.insert(user.clone(), Placement::ByHand(*level));
            }
            Operation::Save { board, settings } if *board == self.name => self.change(settings, now),
            Operation::Keep(days) => self.keep(*days, now),
            Operation::Order(job)
                if job.board == self.name
                    && job.periods.clone().any(|number| self.lacks_events_for(job, number, now)) =>
            {
                return json!({"status": 409});
            }
            Operation::Order(job) if job.board == self.name && served["status"] == 409 => {
                let is_unopened = |number| self.is_late(number, now) && !self.periods.contains_key(&number);
                return json!({"status": if !job.reopens() && job.periods.clone().any(is_unopened) { 409 } else { 202 }});
            }
            Operation::Order(job) if job.board == self.name && job.reopens() => {
                let ledger = self.ledger.clone();
                for (_, period) in self.periods.range_mut(job.periods.clone()) {
                    period.reopening = Some(ledger.clone());
                }
            }
            Operation::Order(_) => return json!({}),
            Operation::Finish(job) if job.board == self.name => {
                let done = served["periods_done"].as_u64().unwrap_or(0) as usize;
                let stop = job.periods.clone().position(|number| self.lacks_events_for(job, number, now));
                if stop.is_some_and(|stop| stop < done) {
                    return json!({"periods_done": stop});
                }
                job.periods.clone().take(done).for_each(|number| self.work_on(job, number, now));
                self.periods.values_mut().for_each(|period| period.reopening = None);
                let is_whole = served["cancelled"] == true
                    || served["status"] == 409
                    || stop == Some(done)
                    || done == job.periods.clone().count();
                return if is_whole { json!({}) } else { json!({"state": "done"}) };
            }
            Operation::MovePlayers(job) if job.board == self.name && served["state"] == "done" => {
                if self.calendar().at(now) == self.first_open {
                    self.move_players(self.first_open, "a reopening moves a player");
                }
                return json!({});
            }
            Operation::Finish(_) | Operation::MovePlayers(_) => return json!({}),
            _ => {}
        }
        json!({"is_success": true})
    }

    fn send(&mut self, events: &[Event], now: i64) -> Value {
        let (mut accepted, mut ignored, mut by_period) = (0, 0, BTreeMap::<i64, Vec<Event>>::new());
        for event in events {
            if self.ledger.ignores(event) {
                ignored += 1;
            } else if !self.ledger.events.contains_key(&event.key()) {
                let number = self.calendar().at(event.at);
                let is_taken = self.calendar().runs_at(event.at) && takes(self.rules(number), event);
                let is_late = is_taken && self.is_late(number, now);
                self.missed.extend(is_late.then(|| event.key()));
                if is_taken && !is_late && number >= self.first_kept {
                    self.open(number);
                    by_period.entry(number).or_default().push(event.clone());
                }
                self.ledger.store(event, now, is_late);
                accepted += 1;
            }
        }
        by_period.into_iter().for_each(|(number, events)| self.seat_newcomers(number, events));
        json!({"accepted": accepted, "ignored": ignored, "duplicates": events.len() - accepted - ignored})
    }

    fn merge(&mut self, user: &str, guest: &str, now: i64) -> Value {
        if self.ledger.with_guests(guest).contains(user) {
            return json!({"status": 409});
        }
        let league = self.league_of_guest(guest);
        if self.opted_out().iter().any(|out| out == guest) {
            // A hiding comes first, so that a user whom it hides leaves from no zone.
            self.ledger.hidden.extend(self.ledger.hidden.contains(guest).then(|| user.to_owned()));
            self.opt_out(user, now);
        }
        let (moved, duplicates) = self.ledger.merge(user, guest);
        self.note_attributes(user);
        let last_fixed = self.first_open.max(self.first_unsealed) - 1;
        let handed_on = self.handed_on(last_fixed);
        for (number, period) in self.periods.range_mut(last_fixed..) {
            match &mut period.results {
                Some(results) => transfer(&mut results.handed_on, user, guest),
                None if *number == last_fixed => transfer(period.handed_on.insert(handed_on.clone()), user, guest),
                None if *number == self.first_kept => transfer(&mut period.kept_carry, user, guest),
                None => {}
            }
            for event in period.deleted.iter_mut().filter(|event| *number > last_fixed && event.user == guest) {
                event.user = user.to_owned();
                self.happened.insert("a merge adds up deleted events");
            }
        }
        self.merge_seats(user, guest);
        self.merge_leagues(user, guest, league);
        json!({"moved": moved, "duplicates": duplicates})
    }

    fn note_attributes(&mut self, user: &str) {
        let rules = self.periods.values().map(|period| &period.rules);
        if rules.chain([&self.settings]).any(|rules| !rules["segment_by"].is_null()) {
            self.described.push_back(user.to_owned());
        }
    }

    fn erase(&mut self, user: &str, now: i64) {
        self.ledger.erase(user, now);
        self.placements.remove(user);
        self.retained.remove(user);
        self.opt_outs.retain(|out| out.user != user);
        for period in self.periods.values_mut() {
            period.seats.remove(user);
            period.seatless.remove(user);
            period.kept_carry.remove(user);
            period.deleted.retain(|event| event.user != user);
            period.handed_on.iter_mut().for_each(|points| _ = points.remove(user));
            period.reopening.iter_mut().for_each(|ledger| ledger.erase(user, now));
            for results in period.results.iter_mut() {
                results.handed_on.remove(user);
                for score in results.scores.iter_mut().filter(|score| score.user == user) {
                    score.is_erased = true;
                    self.happened.insert("an erasure leaves a gap");
                }
            }
        }
    }

    fn change(&mut self, settings: &Value, now: i64) {
        let is_refiltered = ["kinds", "where"].iter().any(|name| settings[name] != self.settings[name]);
        let may_start_afresh =
            is_refiltered || ["ties", "segment_by"].iter().any(|name| settings[name] != self.settings[name]);
        if may_start_afresh
            && self.periods.keys().all(|number| self.scores(*number).iter().all(|score| score.is_erased))
        {
            let Self { placements, retained, opt_outs, webhooks, happened, .. } = self.clone();
            let opt_outs = opt_outs.into_iter().map(OptOut::handed_over).collect();
            let afresh = Self::new(&self.name, settings.clone(), self.ledger.clone(), now);
            return *self = Self { placements, retained, opt_outs, webhooks, happened, ..afresh };
        } else if is_refiltered {
            self.counts_from = now;
        }
        if !carries(&self.settings) {
            let previous = self.calendar().at(now) - 1;
            self.periods.range_mut(..previous).for_each(|(_, period)| period.predates_carry = true);
        }
        self.closes_since = settings["close_after"].as_i64().map(|_| self.closes_since.unwrap_or(now));
        if ["close_after", "late_after"].iter().any(|name| settings[name] != self.settings[name]) {
            self.graces_since = now;
        }
        if settings["close_after"].is_null() {
            self.first_timely = NEVER;
        }
        self.settings = settings.clone();
        self.seal();
    }

    fn work_on(&mut self, job: &Job, number: i64, now: i64) {
        let (calendar, is_final) = (self.calendar(), number < self.first_open);
        let rules = crate::support::with(self.rules(number).clone(), job.rules.clone());
        let mut events = self.ledger.events.values().map(|stored| &stored.event);
        let has_events =
            events.any(|event| calendar.at(event.at) == number && calendar.runs_at(event.at) && takes(&rules, event));
        if number < self.first_kept
            || self.is_late(number, now) && !job.reopens()
            || !has_events && !self.periods.contains_key(&number)
        {
            return;
        }
        let ledger = self.ledger.clone();
        let period = self.open(number);
        (period.rules, period.counts_from) =
            (rules, job.total_groups.filter(|_| !is_final).map_or(0, |_| period.counts_from));
        job.total_groups.inspect(|total_groups| period.ranges[0].total_groups = *total_groups);
        if !carries(&period.rules) {
            period.kept_carry.clear();
        }
        let (ledger, results) =
            (period.reopening.take().filter(|_| is_final).unwrap_or(ledger), period.results.clone());
        self.seat_newcomers(number, self.counted(number, &ledger).into_iter().cloned().collect());
        if let Some(results) = results {
            self.close(number, &ledger, results.version + 1);
            self.happened.insert("a period is reopened");
        }
    }
}
