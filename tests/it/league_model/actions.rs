//! The things that can happen, each done to both the board and the reference.

use serde_json::json;

use super::{
    game::{Game, USERS, label, timestamp},
    reference::{Event, LEAGUES},
};

impl Game {
    pub async fn act(&mut self) {
        self.tick();
        let (today, first_open) = (self.today, self.reference.first_open);
        match self.rng.u8(..50) {
            0 | 1 => self.hide_or_unhide().await,
            2 => self.erase().await,
            3..=6 => self.void().await,
            7 | 8 => self.place().await,
            9 => self.rebuild().await,
            10 => self.reopen().await,
            11 | 12 => self.repeat_an_event().await,
            13..=18 => {
                let day = self.rng.usize(today.saturating_sub(4)..=today);
                self.score(day).await;
            }
            // Yesterday in the grace, and otherwise today.
            19..=34 => self.score(first_open).await,
            _ => self.score(today).await,
        }
    }

    /// Early players take provisional leagues, and then yesterday's last events upset some of them.
    pub async fn upset_early_players(&mut self) {
        for day in [[self.today; 8], [self.today - 1; 8]].concat() {
            self.tick();
            self.score(day).await;
        }
    }

    /// Some play daily, and some so seldom that their last place has been dropped.
    fn any_user(&mut self) -> String {
        self.rng.u8(..USERS).min(self.rng.u8(..USERS)).to_string()
    }

    fn recent_event(&mut self) -> Option<usize> {
        let count = self.reference.ledger.len();
        self.rng.choice(count.saturating_sub(30)..count)
    }

    async fn send(&self, event: &Event) -> serde_json::Value {
        let occurred_at = timestamp(event.day, event.second);
        let event =
            json!({"user_id": event.user, "event_id": event.id, "amount": event.amount, "occurred_at": occurred_at});
        self.app.send([event]).await
    }

    async fn score(&mut self, day: usize) {
        // Few amounts and few times, so that both tie often.
        let (user, amount) = (self.any_user(), self.rng.i64(-1..6));
        let second = if day == self.today { self.second } else { self.rng.u32(20..23) * 3_600 };
        if self.erased_at.get(&user).is_some_and(|erased_at| (day, second) <= *erased_at) {
            return;
        }
        let id = timestamp(self.today, self.second);
        let event = Event { user: user.clone(), id, amount, day, second, is_voided: false };
        self.note(format!("{user} scores {amount} at {}", timestamp(day, second)));
        let (receipt, is_late) = (self.send(&event).await, self.reference.is_final(day));
        assert_eq!(receipt["accepted"], 1, "{receipt}");
        self.reference.ledger.push(event);
        if self.kept_days().contains(&day) {
            assert_eq!(receipt["late"], u8::from(is_late), "{receipt}");
        }
        if !is_late {
            if self.reference.last_place(day + 1, &user).is_some_and(|(last, _)| !self.kept_days().contains(&last)) {
                self.note(format!("{user} is back from a dropped day"));
            }
            self.reference.count(day);
            self.check_ranking(day, &user).await;
        }
    }

    /// Dated now, so that it would take a place if it were mistaken for a new one.
    async fn repeat_an_event(&mut self) {
        let Some(index) = self.recent_event() else { return };
        let event = Event { day: self.today, second: self.second, ..self.reference.ledger[index].clone() };
        self.note(format!("{} repeats {}", event.user, event.id));
        assert_eq!(self.send(&event).await["duplicates"], 1);
    }

    async fn void(&mut self) {
        let Some(index) = self.recent_event() else { return };
        self.reference.ledger[index].is_voided = true;
        let Event { user, id, day, .. } = self.reference.ledger[index].clone();
        self.note(format!("{user} has {id} voided"));
        self.app.call("DELETE", &format!("/v1/users/{user}/events/{id}"), "").await.ok();
        if !self.reference.is_final(day) {
            self.reference.count(day);
            self.check_ranking(day, &user).await;
        }
    }

    async fn hide_or_unhide(&mut self) {
        // Mostly one who is hidden comes back, or there would soon be nobody left.
        match self.rng.choice(&self.reference.hidden).cloned().filter(|_| self.rng.u8(..3) > 0) {
            Some(user) => self.unhide(&user).await,
            None => {
                let user = self.any_user();
                self.note(format!("{user} is hidden"));
                self.app.call("PUT", &format!("/v1/users/{user}/hidden"), "").await.ok();
                self.reference.hidden.insert(user);
            }
        }
    }

    async fn unhide(&mut self, user: &str) {
        self.note(format!("{user} is put back"));
        self.app.call("DELETE", &format!("/v1/users/{user}/hidden"), "").await.ok();
        self.reference.hidden.remove(user);
    }

    /// The id may come back, as a newcomer.
    async fn erase(&mut self) {
        let user = self.any_user();
        self.note(format!("{user} is erased"));
        self.app.call("DELETE", &format!("/v1/users/{user}"), "").await.ok();
        self.reference.erase(&user);
        if self.reference.hidden.contains(&user) {
            self.unhide(&user).await;
        }
        self.erased_at.insert(user, (self.today, self.second));
    }

    async fn place(&mut self) {
        let (user, level) = (self.any_user(), self.rng.usize(..LEAGUES.len()));
        self.note(format!("{user} is placed in {}", LEAGUES[level].name));
        let placements = json!([{"user_id": user, "league": LEAGUES[level].name}]);
        assert_eq!(self.app.call("POST", "/v1/boards/daily/placements", placements).await.ok()["placed"], 1);
        self.reference.placements.insert(user, level);
    }

    /// It changes nothing.
    async fn rebuild(&mut self) {
        let first = self.rng.usize(self.kept_days());
        let last = self.rng.usize(first..=self.today);
        self.note(format!("{} to {} are rebuilt", label(first), label(last)));
        self.app.job("daily", "rebuilds", json!({"from": label(first), "to": label(last)})).await;
    }

    async fn reopen(&mut self) {
        let Some(first) = self.rng.choice(*self.kept_days().start()..self.reference.first_open) else { return };
        let last = self.rng.usize(first..self.reference.first_open);
        self.note(format!("{} to {} are reopened", label(first), label(last)));
        self.app.job("daily", "rebuilds", json!({"from": label(first), "to": label(last), "reopen": true})).await;
        for day in first..=last {
            self.reference.close(day);
            self.check_rankings(day).await;
        }
    }
}
