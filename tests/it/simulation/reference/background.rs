//! What happens by itself as time passes: carry opens periods, and they are reviewed, close and are dropped.

use bigdecimal::Zero;

use super::{NEVER, REVIEW, Reference, Results, carries, leagues::top_level, ledger::Ledger};

impl Reference {
    /// Whether a period takes no more events.
    pub fn is_late(&self, number: i64, now: i64) -> bool {
        let has_run_out =
            self.settings["late_after"].as_i64().is_some_and(|grace| self.calendar().end(number) + grace <= now);
        has_run_out || number < self.first_timely || self.is_due(number, now)
    }

    pub(super) fn is_due(&self, number: i64, now: i64) -> bool {
        let grace = self.settings["close_after"].as_i64();
        number < self.first_open || grace.is_some_and(|grace| self.calendar().end(number) + grace <= now)
    }

    /// Takes the next step of background work. Returns false if there is none.
    pub fn work(&mut self, now: i64) -> bool {
        if let Some(grace) = self.settings["close_after"].as_i64().filter(|_| self.first_open == NEVER) {
            self.first_open = self.periods.keys().copied().fold(self.calendar().at(now - grace), i64::min);
        }
        self.seal();
        if let Some(next) = self.awaits_carry(now) {
            self.open(next);
        } else if std::mem::take(&mut self.is_unsettled) {
            self.move_players(self.first_open, "an early player is moved");
        } else if let Some(number) = self.newly_late(now) {
            self.begin_review(number);
        } else if self.first_open > NEVER && self.is_due(self.first_open, now) {
            self.close_next(now);
        } else if let Some(first_kept) = self.newly_oldest(now) {
            self.drop_before(first_kept);
        } else {
            return false;
        }
        true
    }

    fn awaits_carry(&self, now: i64) -> Option<i64> {
        let mut sources = self.periods.iter().filter(|(number, period)| {
            carries(&self.settings)
                && !period.predates_carry
                && !self.periods.contains_key(&(*number + 1))
                && self.calendar().end(**number) <= now + 600
                && !self.handed_on(**number).is_empty()
        });
        sources.next().map(|(number, _)| number + 1)
    }

    fn ends_since_closing(&self, number: i64) -> bool {
        self.closes_since.is_some_and(|since| since < self.calendar().end(number))
    }

    fn announces(&self, number: i64) -> bool {
        self.ends_since_closing(number) && self.calendar().runs_in(number)
    }

    fn newly_late(&self, now: i64) -> Option<i64> {
        self.settings["late_after"].as_i64()?;
        let mut candidates = self.first_timely.max(self.first_open)..=self.calendar().at(now);
        candidates.find(|number| self.is_late(*number, now) && !self.is_due(*number, now))
    }

    fn begin_review(&mut self, number: i64) {
        if self.announces(number) {
            self.webhooks.push((self.calendar().label(number), REVIEW));
            self.happened.insert("a period is reviewed");
        }
        self.first_timely = number + 1;
    }

    fn close_next(&mut self, now: i64) {
        let number = self.first_open;
        if self.announces(number) {
            self.announced.insert(number);
        }
        let closes_at = self.calendar().end(number) + self.settings["close_after"].as_i64().unwrap();
        let has_result = self.periods.contains_key(&number) || self.ends_since_closing(number);
        if has_result && !self.settings["keep_periods"].is_null() {
            self.delays.insert(number, now - closes_at.max(self.graces_since));
        }
        self.close(number, &self.ledger.clone(), 1);
        (self.first_open, self.is_unsettled) = (number + 1, true);
        self.seal();
    }

    /// Makes a period final, for the first time or again.
    pub(super) fn close(&mut self, number: i64, ledger: &Ledger, version: u32) {
        if self.announced.contains(&number) {
            self.webhooks.push((self.calendar().label(number), version));
        }
        if self.periods.contains_key(&number) {
            let scores = self.scores_from(number, ledger);
            let handed_on = scores.iter().map(|score| (score.user.clone(), score.points())).collect();
            let handed_on = self.open(number).handed_on.take().unwrap_or(handed_on);
            self.open(number).results = Some(Results { version, scores, handed_on });
        }
    }

    fn newly_oldest(&mut self, now: i64) -> Option<i64> {
        let kept = self.settings["keep_periods"].as_i64()?;
        let oldest_at = |time| self.calendar().ago(kept - 1, time);
        let mut oldest = oldest_at(now).min(self.calendar().at(now - 60));
        let mut overdue = self.delays.iter().filter(|(number, _)| (self.first_kept..oldest).contains(number));
        if let Some((held, _)) = overdue.find(|(number, delay)| **number >= oldest_at(now - **delay)) {
            oldest = *held;
            self.happened.insert("a late close delays a drop");
        }
        Some(self.closes_since.map_or(oldest, |_| oldest.min(self.first_open)))
            .filter(|oldest| *oldest > self.first_kept)
    }

    fn drop_before(&mut self, first_kept: i64) {
        let with_leagues = self.periods.range(..first_kept).filter(|(_, period)| top_level(&period.rules) > 0);
        let users = Vec::from_iter(with_leagues.flat_map(|(_, period)| period.seats.keys().cloned()));
        for user in users {
            self.retained.insert(user.clone(), self.last_seat(first_kept, &user).unwrap());
        }
        if self.periods.contains_key(&first_kept) {
            let carried =
                self.scores(first_kept).into_iter().filter(|score| !score.is_erased && !score.carried.is_zero());
            self.open(first_kept).kept_carry = carried.map(|score| (score.user, score.carried)).collect();
        }
        (self.periods, self.first_kept) = (self.periods.split_off(&first_kept), first_kept);
    }
}
