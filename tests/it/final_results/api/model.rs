//! Random histories of a closing board. The reference holds only what counts; a final day is a copy
//! of the reference's ranking, taken when the day closed.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::json;

use crate::{final_results::*, support::reference::*};

/// A day closes at 06:00 two days later, so at noon today and yesterday are open.
const CLOSE_AFTER: u32 = 30 * 3_600;
const FIRST_DAY: u32 = *DAYS.start();

type Key = (String, String, &'static str);

fn key(event: &Event) -> Key {
    (event.user.clone(), event.id.clone(), event.kind)
}

#[derive(Default)]
struct History {
    /// Here an erased user is one who is hidden for good, since a final day still needs their place.
    model: Model,
    today: u32,
    carries: bool,
    stored: BTreeSet<Key>,
    voided: BTreeSet<Key>,
    late: Vec<Event>,
    finals: BTreeMap<u32, Vec<Vec<Place>>>,
}

impl History {
    fn days(&self) -> std::ops::RangeInclusive<u32> {
        FIRST_DAY..=self.today.min(*DAYS.end())
    }

    fn groups(&self, day: u32) -> Vec<Vec<Place>> {
        (0..self.model.rules[&day].groups).map(|group| self.model.ranking(day, group)).collect()
    }

    fn close(&mut self, day: u32) {
        self.model.ledger.extend(self.late.extract_if(.., |event| event.day == day));
        self.model.ledger.retain(|event| event.day != day || !self.voided.contains(&key(event)));
        self.finals.insert(day, self.groups(day));
    }

    async fn send(&mut self, app: &Instance, rng: &mut Rng) {
        let (mut batch, mut accepted, mut late) = (Vec::new(), 0, 0);
        for _ in 0..rng.u8(1..25) {
            let event = Event::random(rng, self.days());
            if self.model.erased.contains(&event.user) {
                continue;
            }
            batch.push(event.json());
            if self.stored.insert(key(&event)) {
                let is_late = self.finals.contains_key(&event.day);
                (accepted, late) = (accepted + 1, late + u64::from(is_late));
                if is_late { &mut self.late } else { &mut self.model.ledger }.push(event);
            }
        }
        if !batch.is_empty() {
            let receipt = app.send(batch).await;
            assert_eq!((&receipt["accepted"], &receipt["late"]), (&json!(accepted), &json!(late)));
        }
    }

    async fn reopen(&mut self, app: &Instance, rng: &mut Rng, first: u32, last_final: u32) {
        let last = if self.carries { last_final } else { rng.u32(first..=last_final) };
        let mut order = reopening(&label(first), &label(last));
        if rng.bool() {
            let choice = rng.u64(..);
            order["policy"] = random_policy(rng, choice);
            self.model.rules.range_mut(first..=last).for_each(|(_, rules)| rules.policy = order["policy"].clone());
        }
        app.job("daily", "rebuilds", order).await;
        (first..=last).for_each(|day| self.close(day));
    }

    async fn act(&mut self, app: &Instance, rng: &mut Rng) {
        let (day, user) = (rng.u32(self.days()), rng.u8(..14).to_string());
        let is_present = !self.model.erased.contains(&user);
        match rng.u8(..20) {
            0 | 1 => {
                app.order_rebuild("daily", range(&label(day), &label(rng.u32(day..=*self.days().end())))).await;
            }
            2 | 3 if self.finals.contains_key(&day) => {
                self.reopen(app, rng, day, *self.finals.keys().last().unwrap()).await
            }
            4..=6 if is_present => {
                if self.model.hidden.remove(&user) {
                    unhide(app, &user).await;
                } else {
                    hide(app, &user).await;
                    self.model.hidden.insert(user);
                }
            }
            7 => {
                erase(app, &user).await;
                self.stored.retain(|key| key.0 != user);
                self.model.hidden.insert(user.clone());
                self.model.erased.insert(user);
            }
            8..=11 if !self.stored.is_empty() => {
                let (user, id, _) = rng.choice(&self.stored).unwrap().clone();
                void(app, &user, &id).await;
                self.voided.extend(self.stored.iter().filter(|key| key.0 == user && key.1 == id).cloned());
                self.model
                    .ledger
                    .retain(|event| self.finals.contains_key(&event.day) || !self.voided.contains(&key(event)));
            }
            _ => self.send(app, rng).await,
        }
    }

    async fn check(&self, world: &World, app: &Instance, day: u32, context: &str) {
        let (period, is_final) = (label(day), self.finals.contains_key(&day));
        let mut visible = Vec::new();
        for (group, mut places) in
            self.finals.get(&day).cloned().unwrap_or_else(|| self.groups(day)).into_iter().enumerate()
        {
            let ranking = app.get(&format!("/v1/boards/daily/groups/{group}?period={period}")).await.ok();
            let players = json!(places.len());
            places.retain(|(_, user, _)| !self.model.hidden.contains(user));
            let served: Vec<_> = ranking["entries"].as_array().unwrap().iter().map(place).collect();
            assert_eq!(served, places, "{context}: group {group}");
            assert_eq!(
                (&ranking["group"]["players"], &ranking["period"]["final"]),
                (&players, &json!(is_final)),
                "{context}"
            );
            if let Some(last) = places.last().filter(|_| is_final) {
                let history = app.get(&format!("/v1/boards/daily/history?user_id={}", last.1)).await.ok();
                let past = history["periods"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .find(|past| past["period"]["label"] == period)
                    .unwrap();
                assert_eq!((&place(&past["me"]), &past["group"]["players"]), (last, &players), "{context}: history");
            }
            visible.extend(places);
        }
        let exported: Vec<_> = standings(app, "daily", &format!("period={period}")).await.iter().map(place).collect();
        assert_eq!(exported, visible, "{context}: export");
        let view = format!(
            "SELECT coalesce(json_agg(s ORDER BY group_id, rank, user_id COLLATE \"C\"), '[]') FROM weekboard.standings s \
             WHERE board = 'daily' AND period = '{period}'"
        );
        let rows: Vec<serde_json::Value> = serde_json::from_str(&world.sql(&view).await).unwrap();
        assert_eq!(rows.iter().map(place).collect::<Vec<_>>(), visible, "{context}: view");
    }
}

async fn run_history(seed: u64, carry_over: f64) {
    let (mut rng, world) = (Rng::with_seed(seed), World::new().await);
    world.set_time(&format!("{}T12:00:00Z", label(FIRST_DAY)));
    let rules = Rules { policy: random_policy(&mut rng, seed), carry_over: json!(carry_over), groups: 2 };
    let one = world.instance(&[]).await;
    one.put_board("daily", json!({"window": "day", "total_groups": rules.groups, "policy": rules.policy, "carry_over": carry_over, "close_after": CLOSE_AFTER})).await;
    let instances = [one, world.instance(&[]).await];
    let model = Model { rules: DAYS.map(|day| (day, rules.clone())).collect(), ..Model::default() };
    let mut history = History { model, carries: carry_over > 0.0, ..History::default() };

    for today in FIRST_DAY..=DAYS.end() + 2 {
        let app = &instances[today as usize % 2];
        settle_at(&world, app, &format!("{}T12:00:00Z", label(today))).await;
        history.today = today;
        if DAYS.contains(&(today - 2)) {
            history.close(today - 2);
        }
        for _ in 0..12 {
            history.act(&instances[rng.usize(..2)], &mut rng).await;
        }
        app.settle().await;
        for day in history.days() {
            history.check(&world, app, day, &format!("seed {seed}, day {day} read on day {today}")).await;
        }
    }
    world.verify().await;
}

#[tokio::test]
async fn a_final_day_reads_the_same_but_for_gaps() {
    for seed in 0..4 {
        run_history(seed, 0.0).await;
    }
}

#[tokio::test]
async fn a_final_day_reads_the_same_with_carry_over() {
    for seed in 4..8 {
        run_history(seed, 0.5).await;
    }
}
