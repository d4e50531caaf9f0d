//! Policies and filters, computed from the events each time.

use std::collections::BTreeMap;

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use serde_json::{Value, json};

use super::{calendar::Calendar, ledger::Event};

pub fn decimal(number: &Value) -> BigDecimal {
    number.to_string().parse().unwrap_or_default()
}

pub fn takes(rules: &Value, event: &Event) -> bool {
    let is_among = |list: &Value, value: &str| list.as_array().is_none_or(|list| list.iter().any(|item| item == value));
    is_among(&rules["kinds"], event.kind) && is_among(&rules["where"]["course"], event.course)
}

fn measure(events: &[&Event], kind: &Value, of: &str) -> BigDecimal {
    let events = events.iter().filter(|event| kind == event.kind);
    let amounts = events.clone().map(|event| event.amount);
    match of {
        "sum" => amounts.sum::<i64>().into(),
        "count" => (amounts.count() as i64).into(),
        "max" => amounts.max().unwrap_or(0).into(),
        "min" => amounts.min().unwrap_or(0).into(),
        "last" => events.max_by_key(|event| (event.at, &event.id)).map_or(0, |event| event.amount).into(),
        _ => amounts
            .filter(|amount| *amount >= 1)
            .map(|amount| format!("{:.9}", 1.0 + (amount as f64).ln()).parse::<BigDecimal>().unwrap())
            .sum(),
    }
}

/// A term's events, by day.
fn days<'a>(rules: &Value, term: &Value, events: &[&'a Event]) -> BTreeMap<i64, Vec<&'a Event>> {
    let mut days = BTreeMap::<_, Vec<_>>::new();
    for event in events.iter().filter(|event| term["kind"] == event.kind) {
        days.entry(Calendar(rules).day_at(event.at)).or_default().push(*event);
    }
    days
}

pub fn own_points(rules: &Value, events: &[&Event]) -> BigDecimal {
    let policy = &rules["policy"];
    let Some(terms) = policy["terms"].as_array() else {
        return events.iter().map(|event| event.amount).sum::<i64>().into();
    };
    let visits = measure(events, &policy["base"], "count");
    let shaped = terms.iter().map(|term| {
        let of = |events: &[&Event]| measure(events, &term["kind"], term["of"].as_str().unwrap());
        let x = match term["daily_cap"].as_i64() {
            Some(cap) => days(rules, term, events).values().map(|day| of(day).min(cap.into())).sum(),
            None => of(events),
        };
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

/// When a term, or without a kind the sum of all, took its value.
fn took_value(events: &[&Event], kind: &Value, of: &str) -> Option<i64> {
    let events = Vec::from_iter(events.iter().copied().filter(|event| kind.is_null() || kind == event.kind));
    let times = |wanted: &dyn Fn(i64) -> bool| {
        Vec::from_iter(events.iter().filter(|event| wanted(event.amount)).map(|event| event.at)).into_iter()
    };
    match of {
        "max" | "min" => times(&|amount| measure(&events, kind, of) == amount).min(),
        "count" | "last" => times(&|_| true).max(),
        "sum" => times(&|amount| amount != 0).max().or(times(&|_| true).min()),
        _ => times(&|amount| amount >= 1).max().or(times(&|_| true).min()),
    }
}

pub fn reached_at(rules: &Value, events: &[&Event]) -> Option<i64> {
    let policy = &rules["policy"];
    let mut terms = policy["terms"].as_array().cloned().unwrap_or(vec![json!({"of": "sum"})]);
    terms.extend(policy.get("base").map(|base| json!({"kind": base, "of": "count"})));
    let reached = |term: &Value| match term["daily_cap"].is_null() {
        true => took_value(events, &term["kind"], term["of"].as_str().unwrap()),
        false => days(rules, term, events).pop_last()?.1.iter().map(|event| event.at).min(),
    };
    terms.iter().filter_map(reached).max()
}
