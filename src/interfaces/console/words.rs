//! Numbers, times, names and rules as the pages say them.

use askama::Template;
use chrono::{DateTime, Utc};
use serde_json::value::RawValue;

use crate::{
    engine::{BoardPeriod, Job},
    rules::{
        Number,
        closing::PeriodStatus,
        league::{LeagueStatus, Reason},
        policy::{Formula, Policy, Term},
        zone::Zone,
    },
};

const NAME_END: usize = 20;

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

/// For what belongs to no board, and so to no zone.
pub fn utc(time: &DateTime<Utc>) -> String {
    time.format("%-d %b %Y, %H:%M:%S UTC").to_string()
}

pub fn name_in(profile: Option<&RawValue>) -> Option<String> {
    let profile: serde_json::Value = serde_json::from_str(profile?.get()).ok()?;
    Some(profile.get("name")?.as_str()?.to_owned())
}

/// A long name keeps both its ends, since two that start alike may differ only at the other.
pub fn shortened(name: &str) -> String {
    match Vec::from_iter(name.chars()) {
        all if all.len() <= 2 * NAME_END + 1 => name.to_owned(),
        all => all[..NAME_END].iter().chain(&['…']).chain(&all[all.len() - NAME_END..]).collect(),
    }
}

/// A user's name, if they have one, and their id.
#[derive(Template)]
#[template(path = "named.html")]
pub struct Named<'a> {
    user_id: &'a str,
    name: Option<String>,
}

impl<'a> Named<'a> {
    pub fn new(user_id: &'a str, name: Option<&str>) -> Self {
        Self { user_id, name: name.map(str::to_owned) }
    }

    pub fn by_profile(user_id: &'a str, profile: Option<&RawValue>) -> Self {
        Self { user_id, name: name_in(profile) }
    }
}

/// Why a user is in their league.
pub fn reason(league: &LeagueStatus) -> &'static str {
    match league.reason {
        Some(Reason::New) => "started here",
        Some(Reason::Promoted) => "was promoted to it",
        Some(Reason::Stayed) => "stayed in it",
        Some(Reason::Demoted) => "was demoted to it",
        Some(Reason::Idle) => "went down to it while idle",
        Some(Reason::Placed) => "was placed in it by hand",
        Some(Reason::Merged) => "got it from a merged guest",
        None => "no reason was recorded",
    }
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

/// The API calls a cancelled job failed.
pub fn job_state(job: &Job) -> String {
    if job.cancelled { "cancelled".to_owned() } else { job.state.name() }
}

/// Of a final period. One that closed without a score has no row to count them in.
pub fn results_version(period: &BoardPeriod) -> i32 {
    period.results.map_or(1, |results| results.version)
}

pub fn points(points: &f64) -> Number {
    Number(*points)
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
