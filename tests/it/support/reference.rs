//! A naive reference for scoring and ranking, which shares no code with the product.

use std::collections::{BTreeMap, BTreeSet};

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::with;

pub const DAYS: std::ops::RangeInclusive<u32> = 21..=25;
pub const KINDS: [&str; 3] = ["view", "like", "order"];

/// A rank, a user and their points.
pub type Place = (u64, String, f64);

#[derive(Clone)]
pub struct Event {
    pub user: String,
    pub id: String,
    pub kind: &'static str,
    pub amount: i64,
    pub day: u32,
    pub hour: u32,
}

#[derive(Clone)]
pub struct Rules {
    pub policy: Value,
    pub carry_over: Value,
    pub groups: u32,
}

#[derive(Default)]
pub struct Model {
    pub ledger: Vec<Event>,
    pub hidden: BTreeSet<String>,
    pub erased: BTreeSet<String>,
    pub rules: BTreeMap<u32, Rules>,
    pub is_ascending: bool,
    pub earliest_wins: bool,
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
        "min" => amounts.min().unwrap_or(0).into(),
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

/// The hour at which a term, or without a kind the sum of all, took its value.
fn took_value(events: &[&Event], kind: &Value, of: &str) -> Option<u32> {
    let events = Vec::from_iter(events.iter().copied().filter(|event| kind.is_null() || kind == event.kind));
    let hours = |wanted: &dyn Fn(i64) -> bool| {
        Vec::from_iter(events.iter().filter(|event| wanted(event.amount)).map(|event| event.hour))
    };
    let (first, last) = (|hours: Vec<u32>| hours.into_iter().min(), |hours: Vec<u32>| hours.into_iter().max());
    match of {
        "max" | "min" => first(hours(&|amount| measure(&events, kind, of) == amount)),
        "count" | "last" => last(hours(&|_| true)),
        "sum" => last(hours(&|amount| amount != 0)).or(first(hours(&|_| true))),
        _ => last(hours(&|amount| amount >= 1)).or(first(hours(&|_| true))),
    }
}

impl Model {
    fn reached_at(&self, day: u32, user: &str) -> u32 {
        let own = Vec::from_iter(self.ledger.iter().filter(|event| event.day == day && event.user == user));
        let policy = &self.rules[&day].policy;
        let mut terms = policy["terms"].as_array().cloned().unwrap_or(vec![json!({"of": "sum"})]);
        terms.extend(policy.get("base").map(|base| json!({"kind": base, "of": "count"})));
        terms.iter().filter_map(|term| took_value(&own, &term["kind"], term["of"].as_str().unwrap())).max().unwrap_or(0)
    }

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

    pub fn ranking(&self, day: u32, group: u32) -> Vec<Place> {
        let in_group =
            |user: &str| weekboard::group_of(user, &label(day), self.rules[&day].groups.try_into().unwrap()) == group;
        let members: Vec<_> =
            self.points(day).into_iter().filter(|(user, _)| in_group(user) && !self.hidden.contains(user)).collect();
        let position = |user: &String, points: &BigDecimal| {
            let tiebreak = self.earliest_wins.then(|| (self.reached_at(day, user), user.clone()));
            (if self.is_ascending { points.clone() } else { -points }, tiebreak)
        };
        let positions = Vec::from_iter(members.iter().map(|(user, points)| position(user, points)));
        let rank = |own| positions.iter().filter(|other| **other < own).count() as u64 + 1;
        let mut ranking: Vec<_> = members
            .iter()
            .map(|(user, points)| (rank(position(user, points)), user.clone(), points.to_string().parse().unwrap()))
            .collect();
        ranking.sort_by_key(|(rank, ..)| *rank);
        ranking
    }

    /// Returns whether the event is new.
    pub fn record(&mut self, event: Event) -> bool {
        let is_new = !self.erased.contains(&event.user)
            && !self.ledger.iter().any(|old| (&old.user, &old.id, old.kind) == (&event.user, &event.id, event.kind));
        self.ledger.extend(is_new.then_some(event));
        is_new
    }
}

pub fn label(day: u32) -> String {
    format!("2026-12-{day}")
}

pub fn any<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn random_policy(rng: &mut Rng, choice: u64) -> Value {
    let terms = (0..rng.u8(1..4)).map(|_| {
        let term = json!({"kind": any(rng, &KINDS), "of": any(rng, &["sum", "count", "max", "last", "log", "min"]), "weight": any(rng, &[0.1, 0.7, 3.0, -0.25])});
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

pub fn place(entry: &Value) -> Place {
    (entry["rank"].as_u64().unwrap(), entry["user_id"].as_str().unwrap().to_owned(), entry["points"].as_f64().unwrap())
}

impl Event {
    pub fn random(rng: &mut Rng, days: std::ops::RangeInclusive<u32>) -> Self {
        let (user, id) = (rng.u8(..14).to_string(), rng.u8(..25).to_string());
        Self { user, id, kind: any(rng, &KINDS), amount: rng.i64(-5..30), day: rng.u32(days), hour: rng.u32(..3) }
    }

    pub fn json(&self) -> Value {
        let occurred_at = format!("{}T0{}:00:00Z", label(self.day), self.hour);
        json!({"user_id": self.user, "event_id": self.id, "kind": self.kind, "amount": self.amount, "occurred_at": occurred_at})
    }
}
