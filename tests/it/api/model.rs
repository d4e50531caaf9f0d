//! Random histories under every policy, compared with a naive reference that shares no code
//! with the product.

use std::collections::{BTreeMap, BTreeSet};

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::*;

const DAYS: std::ops::RangeInclusive<u32> = 21..=25;
const KINDS: [&str; 3] = ["view", "like", "order"];

struct Event {
    user: String,
    id: String,
    kind: &'static str,
    amount: i64,
    day: u32,
    hour: u32,
}

#[derive(Clone)]
struct Rules {
    policy: Value,
    carry_over: Value,
    groups: u32,
}

#[derive(Default)]
struct Model {
    ledger: Vec<Event>,
    hidden: BTreeSet<String>,
    erased: BTreeSet<String>,
    rules: BTreeMap<u32, Rules>,
}

fn decimal(number: &Value) -> BigDecimal {
    number.to_string().parse().unwrap()
}

fn measure(events: &[&Event], kind: &Value, of: &str) -> BigDecimal {
    let events = events.iter().filter(|event| kind == event.kind);
    let amounts = events.clone().map(|event| event.amount);
    match of {
        "sum" => amounts.sum::<i64>().into(),
        "count" => (amounts.count() as i64).into(),
        "max" => amounts.max().unwrap_or(0).into(),
        "last" => events.max_by_key(|event| (event.hour, &event.id)).map_or(0, |event| event.amount).into(),
        _ => amounts
            .filter(|amount| *amount >= 1)
            .map(|amount| format!("{:.9}", 1.0 + (amount as f64).ln()).parse::<BigDecimal>().unwrap())
            .sum(),
    }
}

fn own_points(policy: &Value, events: &[&Event]) -> BigDecimal {
    let Some(terms) = policy["terms"].as_array() else {
        return events.iter().map(|event| event.amount).sum::<i64>().into();
    };
    let visits = measure(events, &policy["base"], "count");
    let shaped = terms.iter().map(|term| {
        let x = measure(events, &term["kind"], term["of"].as_str().unwrap());
        decimal(&term["weight"])
            * match policy["type"].as_str().unwrap() {
                "linear" => x,
                "saturation" if x > BigDecimal::zero() => &x / (&x + decimal(&term["k"])),
                "conversion" if !visits.is_zero() => {
                    &visits / (&visits + decimal(&policy["k"])) * (x / &visits).min(1.into())
                }
                _ => BigDecimal::zero(),
            }
    });
    shaped.sum::<BigDecimal>().with_scale_round(50, RoundingMode::HalfUp).with_scale_round(6, RoundingMode::HalfUp)
}

impl Model {
    fn points(&self, day: u32) -> BTreeMap<String, BigDecimal> {
        let Some(rules) = self.rules.get(&day) else { return BTreeMap::new() };
        let mut points = self.points(day - 1);
        points.values_mut().for_each(|points| {
            *points = (&*points * decimal(&rules.carry_over)).with_scale_round(6, RoundingMode::Down)
        });
        points.retain(|_, carried| !carried.is_zero());
        let today: Vec<&Event> = self.ledger.iter().filter(|event| event.day == day).collect();
        for user in today.iter().map(|event| &event.user).collect::<BTreeSet<_>>() {
            let own: Vec<&Event> = today.iter().copied().filter(|event| event.user == *user).collect();
            *points.entry(user.clone()).or_default() += own_points(&rules.policy, &own);
        }
        points
    }

    fn ranking(&self, day: u32, group: u32) -> Vec<(u64, String, f64)> {
        let in_group =
            |user: &str| weekboard::group_of(user, &label(day), self.rules[&day].groups.try_into().unwrap()) == group;
        let members: Vec<_> =
            self.points(day).into_iter().filter(|(user, _)| in_group(user) && !self.hidden.contains(user)).collect();
        let rank = |points: &BigDecimal| members.iter().filter(|(_, other)| other > points).count() as u64 + 1;
        let mut ranking: Vec<_> = members
            .iter()
            .map(|(user, points)| (rank(points), user.clone(), points.to_string().parse().unwrap()))
            .collect();
        ranking.sort_by_key(|(rank, ..)| *rank);
        ranking
    }

    /// Returns whether the event is new.
    fn record(&mut self, event: Event) -> bool {
        let is_new = !self.erased.contains(&event.user)
            && !self.ledger.iter().any(|old| (&old.user, &old.id, old.kind) == (&event.user, &event.id, event.kind));
        self.ledger.extend(is_new.then_some(event));
        is_new
    }
}

fn label(day: u32) -> String {
    format!("2026-12-{day}")
}

fn any<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn random_policy(rng: &mut Rng, choice: u64) -> Value {
    let terms = (0..rng.u8(1..4)).map(|_| {
        let term = json!({"kind": any(rng, &KINDS), "of": any(rng, &["sum", "count", "max", "last", "log"]), "weight": any(rng, &[0.1, 0.7, 3.0, -0.25])});
        if choice % 4 == 2 { with(term, json!({"k": any(rng, &[0.5, 3.0, 100.0])})) } else { term }
    });
    let terms: Vec<Value> = terms.collect();
    match choice % 4 {
        0 => json!({"type": "linear"}),
        1 => json!({"type": "linear", "terms": terms}),
        2 => json!({"type": "saturation", "terms": terms}),
        _ => json!({"type": "conversion", "base": "view", "k": 2, "terms": terms}),
    }
}

async fn send_events(app: &Instance, model: &mut Model, rng: &mut Rng) {
    let (mut batch, mut accepted) = (Vec::new(), 0);
    for _ in 0..rng.u8(1..25) {
        let (user, id) = (rng.u8(..14).to_string(), rng.u8(..25).to_string());
        let event =
            Event { user, id, kind: any(rng, &KINDS), amount: rng.i64(-5..30), day: rng.u32(DAYS), hour: rng.u32(..3) };
        let occurred_at = format!("{}T0{}:00:00Z", label(event.day), event.hour);
        batch.push(json!({"user_id": event.user, "event_id": event.id, "kind": event.kind, "amount": event.amount, "occurred_at": occurred_at}));
        accepted += u64::from(model.record(event));
    }
    assert_eq!(app.send(batch).await["accepted"], accepted);
}

async fn act(app: &Instance, model: &mut Model, rng: &mut Rng) {
    let (day, user) = (rng.u32(DAYS), rng.u8(..14).to_string());
    match rng.u8(..20) {
        0 | 1 => {
            let (last, choice) = (rng.u32(day..=*DAYS.end()), rng.u64(..));
            let (policy, carry_over) = (random_policy(rng, choice), json!(any(rng, &[0.0, 0.1, 0.333])));
            let order = json!({"from": label(day), "to": label(last), "policy": policy, "carry_over": carry_over});
            app.call("POST", "/v1/boards/daily/rebuilds", order).await.ok();
            for (_, rules) in model.rules.range_mut(day..=last) {
                (rules.policy, rules.carry_over) = (policy.clone(), carry_over.clone());
            }
        }
        2 | 3 => {
            let groups = rng.u32(1..5);
            app.call("POST", "/v1/boards/daily/regroups", json!({"period": label(day), "total_groups": groups}))
                .await
                .ok();
            model.rules.get_mut(&day).unwrap().groups = groups;
        }
        4 | 5 => {
            let hide = !model.hidden.remove(&user) && model.hidden.insert(user.clone());
            app.call(if hide { "PUT" } else { "DELETE" }, &format!("/v1/users/{user}/hidden"), "").await.ok();
        }
        6 => {
            app.call("DELETE", &format!("/v1/users/{user}"), "").await.ok();
            model.ledger.retain(|event| event.user != user);
            model.hidden.remove(&user);
            model.erased.insert(user);
        }
        _ => send_events(app, model, rng).await,
    }
}

#[tokio::test]
async fn every_settled_state_equals_the_reference() {
    for seed in 0..8 {
        let mut rng = Rng::with_seed(seed);
        let (world, one) = World::start().await;
        let rules = Rules {
            policy: random_policy(&mut rng, seed),
            carry_over: json!(if seed < 4 { 0.0 } else { 0.5 }),
            groups: 2,
        };
        one.put_board("daily", json!({"window": "day", "total_groups": rules.groups, "policy": rules.policy, "carry_over": rules.carry_over})).await;
        let instances = [one, world.instance(&[]).await];
        let mut model = Model { rules: DAYS.map(|day| (day, rules.clone())).collect(), ..Model::default() };

        for checkpoint in 0..5 {
            for _ in 0..12 {
                act(&instances[rng.usize(..2)], &mut model, &mut rng).await;
            }
            let app = &instances[checkpoint % 2];
            app.settle().await;
            for (day, group) in
                model.rules.iter().flat_map(|(day, rules)| (0..rules.groups).map(move |group| (*day, group)))
            {
                let ranking = app.get(&format!("/v1/boards/daily/groups/{group}?period={}", label(day))).await.ok();
                let entry = |entry: &Value| {
                    (
                        entry["rank"].as_u64().unwrap(),
                        entry["user_id"].as_str().unwrap().to_owned(),
                        entry["points"].as_f64().unwrap(),
                    )
                };
                let served: Vec<_> = ranking["entries"].as_array().unwrap().iter().map(entry).collect();
                assert_eq!(
                    served,
                    model.ranking(day, group),
                    "seed {seed}, checkpoint {checkpoint}, day {day}, group {group}"
                );
            }
        }
        world.verify().await;
    }
}
