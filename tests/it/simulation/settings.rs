//! Random boards, with any lawful mix of settings.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    operation::LEAGUES,
    reference::calendar::{Calendar, DAY, HOUR, timestamp},
};
use crate::support::with;

pub const KINDS: [&str; 3] = ["view", "like", "order"];
pub const COURSES: [&str; 3] = ["es", "fr", "ko"];
pub const ATTRIBUTES: [&str; 2] = ["region", "class"];
pub const SEGMENTS: [&str; 2] = ["north", "south"];
/// Shortest first.
pub const WINDOWS: [&str; 5] = ["hour", "day", "week", "month", "all"];

pub fn any<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn one_in(rng: &mut Rng, chances: u8) -> bool {
    rng.u8(..chances) == 0
}

fn has_days(window: &Value) -> bool {
    window != "hour" && window != "all"
}

/// What cannot change once the board has scores.
pub fn calendar(rng: &mut Rng, window: &str) -> Value {
    json!({
        "window": window,
        "timezone": any(rng, &["UTC", "Asia/Seoul"]),
        "day_starts": if has_days(&window.into()) && one_in(rng, 3) { "04:00" } else { "00:00" },
        "week_starts": if window == "week" && one_in(rng, 3) { "sunday" } else { "monday" },
    })
}

/// A season, if it has one, lies within the next few periods of `pace`.
pub fn board(rng: &mut Rng, calendar: Value, pace: &Calendar<'_>, now: i64) -> Value {
    let bound = |rng: &mut Rng, ahead| timestamp(pace.start(pace.at(now) + ahead) + any(rng, &[0, 900]));
    let has_season = one_in(rng, if calendar["window"] == "all" { 2 } else { 8 });
    let fixed = json!({
        "starts_at": (has_season && rng.bool()).then(|| bound(rng, 1)),
        "ends_at": has_season.then(|| bound(rng, 4)),
        "remind_before": ((has_season || calendar["window"] != "all") && rng.bool()).then_some([300, 3_550]),
        "order": if one_in(rng, 6) { "asc" } else { "desc" },
    });
    let settings = with(calendar, fixed);
    with(with(settings.clone(), scoring(rng, &settings)), contest(rng, &settings))
}

/// A policy, and a filter that takes its kinds.
pub fn scoring(rng: &mut Rng, settings: &Value) -> Value {
    let is_ascending = settings["order"] == "asc";
    let kinds = &KINDS[..if is_ascending { 1 } else { any(rng, &[2, 3, 3]) }];
    let formula = any(rng, &["linear", "linear", "linear", "saturation", "conversion"]);
    let terms = (0..rng.u8(1..4)).map(|_| {
        let of = any(rng, &["sum", "sum", "count", "max", "last", "log", "min"]);
        let mut term = json!({"kind": any(rng, kinds), "of": of, "weight": any(rng, &[0.1, 0.7, 3.0, -0.25])});
        if has_days(&settings["window"]) && ["sum", "count"].contains(&of) && !one_in(rng, 3) {
            term["daily_cap"] = any(rng, &[1, 2, 6]).into();
        }
        if formula == "saturation" { with(term, json!({"k": any(rng, &[0.5, 3.0, 100.0])})) } else { term }
    });
    let terms = Vec::from_iter(terms);
    let policy = match formula {
        "linear" if !is_ascending && rng.bool() => json!({"type": "linear"}),
        "conversion" => json!({"type": formula, "base": "view", "k": 2, "terms": terms}),
        _ => json!({"type": formula, "terms": terms}),
    };
    let conditions = one_in(rng, 4).then(|| json!({"course": &COURSES[..2]}));
    json!({"policy": policy, "kinds": (kinds != KINDS).then_some(kinds), "where": conditions})
}

pub fn may_carry(settings: &Value) -> bool {
    settings["order"] != "asc" && settings["window"] != "all"
}

/// Ties, grouping, carry-over, closing, retention and the feed. Leagues that the board has stay.
pub fn contest(rng: &mut Rng, settings: &Value) -> Value {
    let (is_all, had_leagues) = (settings["window"] == "all", settings["leagues"].as_array().map_or(0, Vec::len));
    let has_leagues = had_leagues > 0 || !is_all && rng.bool();
    let has_waves = if has_leagues { !one_in(rng, 3) } else { one_in(rng, 4) };
    let ranks_segments = !has_leagues && !has_waves && one_in(rng, 3);
    let is_plain = !has_leagues && !has_waves && !ranks_segments;
    let has_minimums = settings["order"] != "asc";
    let (size, levels) = (rng.u8(3..6), had_leagues.max(rng.usize(2..=LEAGUES.len())));
    let leagues = (0..levels).map(|level| {
        let promote = if level + 1 < levels { rng.u8(1..3) } else { 0 };
        json!({
            "name": LEAGUES[level], "promote": promote, "demote": if level > 0 { rng.u8(1..=size - promote) } else { 0 },
            "promote_min": (has_minimums && one_in(rng, 4)).then(|| any(rng, &[2.0, 4.5])),
            "stay_min": (has_minimums && level > 0 && one_in(rng, 3)).then(|| any(rng, &[0.0, 0.5, 2.0])),
        })
    });
    let leagues = Some(Vec::from_iter(leagues)).filter(|_| has_leagues);

    let longest = if has_leagues {
        1_500
    } else if settings["window"] == "hour" {
        HOUR + 600
    } else {
        DAY + 600
    };
    let closes = has_leagues || rng.bool() && (!is_all || !settings["ends_at"].is_null());
    let close_after = closes.then(|| any(rng, &[0, 600, 600, longest]));
    json!({
        "leagues": leagues,
        "groups_per_wave": has_waves.then(|| any(rng, &[1, 1, 2])),
        "group_size": (!ranks_segments && (!is_plain || !one_in(rng, 5))).then_some(size),
        "segment_by": (ranks_segments || has_waves && rng.bool()).then(|| ATTRIBUTES[usize::from(one_in(rng, 4))]),
        "demote_idle": (has_leagues && !one_in(rng, 3)).then(|| any(rng, &[1, 1, 2])),
        "idle_floor": (has_leagues && one_in(rng, 4)).then_some(LEAGUES[1]),
        "ties": any(rng, &["shared", "earliest"]),
        "total_groups": (is_plain && one_in(rng, 3)).then(|| rng.u8(1..4)),
        "expected_players": any(rng, &[0, 0, 9]),
        "auto_split": !one_in(rng, 4),
        "carry_over": if is_plain && may_carry(settings) { any(rng, &[0.0, 0.333, 0.5]) } else { 0.0 },
        "close_after": close_after,
        "late_after": close_after.filter(|_| rng.bool()).map(|grace| any(rng, &[0, 60, 300]).min(grace)),
        "notify_every": (!one_in(rng, 6)).then(|| any(rng, &[1, 1, 1, 3, 60, DAY])),
        "keep_periods": rng.bool().then(|| rng.u8(1 + u8::from(closes)..5)),
    })
}
