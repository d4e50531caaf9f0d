//! Numbers, times and rules as the pages say them.

use chrono::{DateTime, Utc};
use serde_json::value::RawValue;

use crate::{
    engine::BoardPeriod,
    rules::{
        closing::PeriodStatus,
        policy::{Formula, Policy, Term},
        zone::Zone,
    },
};

/// `1,234,567`.
pub fn thousands(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `group` for 1, else `groups`.
pub fn noun(number: impl ToString, singular: &str) -> String {
    format!("{singular}{}", if number.to_string() == "1" { "" } else { "s" })
}

/// `1 group`, `1,200 groups`.
pub fn count(number: impl ToString, singular: &str) -> String {
    let number = number.to_string();
    format!("{} {}", thousands(&number), noun(&number, singular))
}

pub fn time(zone: &Zone, time: &DateTime<Utc>) -> String {
    zone.local(*time).format("%-d %b %Y, %H:%M").to_string()
}

pub fn name_in(profile: Option<&RawValue>) -> Option<String> {
    let profile: serde_json::Value = serde_json::from_str(profile?.get()).ok()?;
    Some(profile.get("name")?.as_str()?.to_owned())
}

pub fn league(period: &BoardPeriod, level: Option<i16>) -> Option<&str> {
    Some(&period.division.as_ref()?.leagues.as_ref()?.get(level? as usize)?.name)
}

pub fn state(period: &PeriodStatus, now: DateTime<Utc>) -> &'static str {
    match period {
        PeriodStatus { is_final: true, .. } => "final",
        PeriodStatus { late_at: Some(late), closes_at, .. } if *late <= now && Some(now) < *closes_at => "in review",
        PeriodStatus { ends_at: Some(end), .. } if *end <= now => "ended",
        PeriodStatus { starts_at: Some(start), .. } if *start > now => "upcoming",
        _ => "live",
    }
}

/// `2 × sum of xp + 1 × count of quest`.
pub fn policy(policy: &Policy) -> String {
    let terms = Vec::from_iter(
        policy
            .terms()
            .iter()
            .map(|term| format!("{} × {} of {}{}", term.weight, measure(term), term.kind, limits(term))),
    );
    match (policy.formula, policy.base.as_ref().zip(policy.k)) {
        _ if policy.is_total() => "the sum of all amounts".to_owned(),
        (Formula::Linear, _) => terms.join(" + "),
        (_, Some((base, k))) => format!("conversion per {base} (k = {k}): {}", terms.join(" + ")),
        (_, None) => format!("{}: {}", policy.name(), terms.join(" + ")),
    }
}

pub fn measure(term: &Term) -> String {
    format!("{:?}", term.of).to_lowercase()
}

/// Its `k` and its daily cap.
pub fn limits(term: &Term) -> String {
    let cap = term.daily_cap.map(|cap| format!(" (at most {cap} a day)"));
    term.k.map(|k| format!(" (k = {k})")).into_iter().chain(cap).collect()
}
