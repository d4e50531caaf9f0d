//! Random events, voids, hidings and merges under every order, tie rule and filter, against the naive reference.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{contests::*, support::reference::*};

const COURSES: [&str; 3] = ["es", "fr", "ko"];

/// An event's course follows from its id, so that all versions of it agree.
fn course(event: &Event) -> &'static str {
    COURSES[event.id.parse::<usize>().unwrap() % COURSES.len()]
}

struct Contest {
    settings: Value,
    /// Holds only the events that count.
    model: Model,
    /// All that were stored, with whether each is void.
    stored: Vec<(Event, bool)>,
}

impl Contest {
    fn new(seed: u64, rng: &mut Rng) -> Self {
        let mut settings =
            json!({"window": "day", "total_groups": 2, "ties": if seed % 4 == 3 { "shared" } else { "earliest" }});
        settings = with(
            settings,
            match seed % 3 {
                0 => {
                    json!({"order": "asc", "kinds": ["view"], "carry_over": 0, "policy": term("view", any(rng, &["min", "max", "last"]))})
                }
                _ => json!({"policy": random_policy(rng, seed / 2), "carry_over": any(rng, &[0.0, 0.5])}),
            },
        );
        if seed.is_multiple_of(2) {
            settings["where"] = json!({"course": ["es", "ko"]});
        }
        let rules = Rules { policy: settings["policy"].clone(), carry_over: settings["carry_over"].clone(), groups: 2 };
        let model = Model {
            rules: DAYS.map(|day| (day, rules.clone())).collect(),
            is_ascending: settings["order"] == "asc",
            earliest_wins: settings["ties"] == "earliest",
            ..Model::default()
        };
        Self { settings, model, stored: Vec::new() }
    }

    /// Returns whether it is new.
    fn store(&mut self, event: Event) -> bool {
        let is_new =
            !self.stored.iter().any(|(old, _)| (&old.user, &old.id, old.kind) == (&event.user, &event.id, event.kind));
        self.stored.extend(is_new.then_some((event, false)));
        is_new
    }

    async fn act(&mut self, app: &Instance, rng: &mut Rng) {
        // Guests have higher numbers than their accounts, so no merge is undone.
        let (user, guest) = (rng.u8(..7).to_string(), rng.u8(7..14).to_string());
        match rng.u8(..10) {
            0 => {
                let of_guest = self.stored.iter_mut().filter(|(event, is_void)| event.user == guest && !is_void);
                let copies: Vec<Event> = of_guest
                    .map(|(event, is_void)| {
                        *is_void = true;
                        Event { user: user.clone(), ..event.clone() }
                    })
                    .collect();
                let (offered, moved) =
                    (copies.len(), copies.into_iter().filter(|copy| self.store(copy.clone())).count());
                let merged = app.call("POST", &format!("/v1/users/{user}/merges"), json!({"from": guest})).await.ok();
                assert_eq!(merged, json!({"moved": moved, "duplicates": offered - moved}));
                if self.model.hidden.contains(&guest) {
                    self.model.hidden.insert(user);
                }
            }
            1 => {
                let user = if rng.bool() { user } else { guest };
                let method = if self.model.hidden.remove(&user) { "DELETE" } else { "PUT" };
                app.call(method, &format!("/v1/users/{user}/hidden"), "").await.ok();
                self.model.hidden.extend((method == "PUT").then_some(user));
            }
            2 if let Some((Event { user, id, .. }, _)) = rng.choice(&self.stored).cloned() => {
                app.call("DELETE", &format!("/v1/users/{user}/events/{id}"), "").await.ok();
                self.stored.iter_mut().for_each(|(event, is_void)| *is_void |= event.user == user && event.id == id);
            }
            _ => {
                // Few amounts, so that there are ties to break.
                let events = Vec::from_iter(
                    (0..rng.u8(1..20)).map(|_| Event { amount: rng.i64(-1..3), ..Event::random(rng, DAYS) }),
                );
                app.send(events.iter().map(|event| with(event.json(), json!({"metadata": {"course": course(event)}}))))
                    .await;
                events.into_iter().for_each(|event| _ = self.store(event));
            }
        }
    }

    async fn check(&mut self, app: &Instance, context: &str) {
        let takes = |list: &Value, value: &str| list.as_array().is_none_or(|list| list.contains(&json!(value)));
        let counts = |event: &Event| {
            takes(&self.settings["kinds"], event.kind) && takes(&self.settings["where"]["course"], course(event))
        };
        self.model.ledger = self
            .stored
            .iter()
            .filter(|(event, is_void)| !is_void && counts(event))
            .map(|(event, _)| event.clone())
            .collect();
        let mut past = BTreeSet::new();
        for day in DAYS {
            let mut all = Vec::new();
            for group in 0..2 {
                let ranking = app.get(&format!("/v1/boards/daily/groups/{group}?period={}", label(day))).await.ok();
                let served = Vec::from_iter(ranking["entries"].as_array().unwrap().iter().map(place));
                assert_eq!(served, self.model.ranking(day, group), "{context}, day {day}");
                all.extend(served);
            }
            let export = app.get(&format!("/v1/boards/daily/standings?period={}", label(day))).await.text;
            assert_eq!(
                Vec::from_iter(export.lines().map(|line| place(&serde_json::from_str(line).unwrap()))),
                all,
                "{context}"
            );
            past.extend(
                all.into_iter().filter(|place| place.1 == "3" && day < *DAYS.end()).map(|place| (label(day), place.0)),
            );
        }
        let history = app.get("/v1/boards/daily/history?user_id=3").await.ok();
        let ranked = history["periods"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|past| Some((past["period"]["label"].as_str()?.to_owned(), past["me"]["rank"].as_u64()?)));
        assert_eq!(BTreeSet::from_iter(ranked), past, "{context}");
    }
}

#[tokio::test]
async fn every_contest_equals_the_reference() {
    for seed in 0..12 {
        let (mut rng, (world, app)) = (Rng::with_seed(seed), World::start().await);
        let mut contest = Contest::new(seed, &mut rng);
        app.put_board("daily", contest.settings.clone()).await;
        for checkpoint in 0..3 {
            for _ in 0..12 {
                contest.act(&app, &mut rng).await;
            }
            app.settle().await;
            contest.check(&app, &format!("seed {seed}, checkpoint {checkpoint}, {}", contest.settings)).await;
        }
        world.verify().await;
    }
}
