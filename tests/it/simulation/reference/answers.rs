//! What the board must show. An answer has only the fields that the reference knows; null stands for none.

use std::collections::BTreeSet;

use bigdecimal::{BigDecimal, Zero};
use serde_json::{Value, json};

use super::{
    REVIEW, Reference,
    leagues::top_level,
    ranking::Standing,
    ranks_segments,
    seats::{Range, Segment},
};
use crate::support::with;

#[derive(Debug, Clone)]
pub enum Question {
    Ranking {
        period: i64,
        user: String,
    },
    Group {
        period: i64,
        id: u32,
    },
    Segment {
        period: i64,
        segment: &'static str,
    },
    History {
        user: String,
    },
    Export {
        period: i64,
    },
    /// All rows of the board, in the order that [`Question::VIEWS`] asks for.
    View(&'static str),
}

impl Question {
    /// Each with the columns to order it by.
    pub const VIEWS: [(&'static str, &'static str); 6] = [
        ("activity", r#"user_id, event_id, kind"#),
        ("periods", "period"),
        ("standings", "period, group_id, rank, user_id"),
        ("group_stats", "period, group_id"),
        ("tallies", "period, user_id, kind"),
        ("webhook_deliveries", "period, results_version"),
    ];
}

fn number(points: &BigDecimal) -> f64 {
    points.to_string().parse().unwrap()
}

fn players(standings: &[Standing], group: u32) -> impl Iterator<Item = &Standing> {
    standings.iter().filter(move |standing| standing.group == Some(group) && standing.rank.is_some())
}

impl Reference {
    pub fn answer(&self, question: &Question, now: i64) -> Value {
        match question {
            Question::Ranking { period, .. }
            | Question::Group { period, .. }
            | Question::Segment { period, .. }
            | Question::Export { period }
                if *period < self.first_kept =>
            {
                json!({"status": 410})
            }
            Question::Ranking { period, user } => self.ranking(*period, user),
            Question::Group { period, id } => self.group(*period, *id),
            Question::Segment { period, segment } => self.one_segment(*period, segment),
            Question::History { user } => self.history(user, now),
            Question::Export { period } => self.rows(*period, &self.standings(*period), false).into(),
            Question::View(name) => self.view(name).into(),
        }
    }

    fn entry(&self, period: i64, user: &str, standing: Option<&Standing>) -> Value {
        let outcome = ["demoted", "stays", "promoted"][(standing.map_or(0, |own| own.step) + 1) as usize];
        json!({
            "user_id": user,
            "rank": standing.filter(|own| own.is_shown).map(|own| own.rank),
            "points": standing.map_or(0.0, |own| number(&own.score.points())),
            "outcome": (top_level(self.rules(period)) > 0).then_some(outcome),
            "opted_out": self.absence(period, user).map(|_| true),
            "profile": self.ledger.names.get(user).map(|name| json!({"name": name})),
        })
    }

    /// All of a ranking but `me`.
    fn page(&self, period: i64, standings: &[Standing], level: usize, group: Option<(u32, Range)>) -> Value {
        let members = Vec::from_iter(group.iter().flat_map(|(id, _)| players(standings, *id)));
        let (promote_rank, demote_rank) = self.zones(period, level, members.len());
        let line = |is_above: &dyn Fn(Option<usize>) -> bool, minimum: Option<f64>| {
            let last = members.iter().rfind(|member| is_above(member.rank)).map(|last| number(&last.score.points()));
            last.into_iter().chain(minimum).reduce(f64::max)
        };
        let league = self.rules(period)["leagues"].get(level).map(|league| {
            json!({"name": league["name"], "level": level, "provisional": period > self.first_open,
                   "promote_rank": promote_rank, "demote_rank": demote_rank, "reason": null,
                   "promote_points": line(&|rank| rank <= promote_rank, league["promote_min"].as_f64().filter(|_| league["promote"] != 0)),
                   "stay_points": line(&|rank| rank < demote_rank, league["stay_min"].as_f64())})
        });
        let shown = members.iter().filter(|member| member.is_shown);
        let mut page = json!({
            "period": {"label": self.calendar().label(period), "final": period < self.first_open},
            "league": league,
            "entries": Vec::from_iter(shown.map(|member| self.entry(period, &member.score.user, Some(member)))),
        });
        // The groups of a period that has not opened are an estimate.
        if self.periods.contains_key(&period) {
            page["group"] = json!(group.map(|(id, Range { first_group, total_groups, segment, .. })| {
                json!({"id": id, "first_group": first_group, "total_groups": total_groups, "players": members.len(),
                       "segment": segment})
            }));
        }
        page
    }

    fn ranking(&self, period: i64, user: &str) -> Value {
        let standings = self.standings(period);
        let own = standings.iter().find(|standing| standing.score.user == user && !standing.score.is_erased);
        let opened = self.periods.get(&period);
        let (range, seat) = (own.and_then(|own| own.range), opened.and_then(|opened| opened.seats.get(user)));
        let (level, reason) = match range {
            Some(range) => (range.level, seat.map_or("", |seat| seat.reason)),
            None => self.due(period, user),
        };
        let range = range.or_else(|| self.known_range(period, &standings, level, self.segment(period, user)));
        let group = range.map(|range| (range.group_of(user, &self.calendar().label(period)), range));
        let mut page = self.page(period, &standings, level, group);
        page["league"].as_object_mut().map(|league| league.insert("reason".to_owned(), reason.into()));
        with(page, json!({"me": self.entry(period, user, own)}))
    }

    /// The range that can be told without a seat: none in waves, nor for a segment that has no players.
    fn known_range(&self, period: i64, standings: &[Standing], level: usize, segment: Segment) -> Option<Range> {
        let opened = self.periods.get(&period).filter(|opened| opened.rules["groups_per_wave"].is_null())?;
        let range = opened.ranges.iter().find(|range| (range.level, range.segment) == (level, segment))?;
        Some(*range).filter(|_| !ranks_segments(&opened.rules) || players(standings, range.first_group).count() > 0)
    }

    fn one_segment(&self, period: i64, segment: &'static str) -> Value {
        if !ranks_segments(self.rules(period)) {
            return json!({"status": 404});
        }
        let standings = self.standings(period);
        let range = self.known_range(period, &standings, 0, Some(segment));
        self.page(period, &standings, 0, range.map(|range| (range.first_group, range)))
    }

    fn group(&self, period: i64, id: u32) -> Value {
        let Some(opened) = self.periods.get(&period) else { return json!({}) };
        match opened
            .ranges
            .iter()
            .find(|range| (range.first_group..range.first_group + range.total_groups).contains(&id))
        {
            Some(range) => self.page(period, &self.standings(period), range.level, Some((id, *range))),
            None => json!({"status": 404}),
        }
    }

    fn history(&self, user: &str, now: i64) -> Value {
        let has_scored = |period: &i64| {
            let mut seated = self.standings(*period).into_iter().filter(|own| own.range.is_some());
            seated.any(|Standing { score, .. }| score.user == user && !score.is_erased && !score.is_empty())
        };
        let ended = self.periods.keys().rev().copied().filter(|period| self.calendar().end(*period) <= now);
        let past = ended.filter(has_scored).map(|period| with(self.ranking(period, user), json!({"entries": null})));
        json!({"periods": Vec::from_iter(past)})
    }

    fn rows(&self, period: i64, standings: &[Standing], has_parts: bool) -> Vec<Value> {
        let row = |standing @ Standing { score, range, group, .. }: &Standing| {
            let Range { level, segment, .. } = range.unwrap();
            let league = &self.rules(period)["leagues"][level]["name"];
            let mut row = json!({"period": self.calendar().label(period), "group_id": group, "league": league, "segment": segment});
            if has_parts {
                row = with(row, json!({"own_points": number(&score.own), "carried_points": number(&score.carried)}));
            }
            with(with(self.entry(period, &score.user, Some(standing)), row), json!({"profile": null}))
        };
        standings.iter().filter(|standing| standing.is_shown).map(row).collect()
    }

    fn view(&self, name: &str) -> Vec<Value> {
        match name {
            "activity" => Vec::from_iter(self.ledger.events.iter().map(|((user, id, kind), stored)| {
                json!({"user_id": user, "event_id": id, "kind": kind, "amount": stored.event.amount, "is_void": stored.is_void})
            })),
            "webhook_deliveries" => {
                let mut messages = self.webhooks.clone();
                messages.sort();
                Vec::from_iter(messages.iter().map(|(label, version)| json!({"period": label, "results_version": (*version != REVIEW).then_some(version)})))
            }
            _ => self.periods.keys().flat_map(|period| self.view_of_period(name, *period)).collect(),
        }
    }

    fn view_of_period(&self, name: &str, period: i64) -> Vec<Value> {
        let (label, opened) = (self.calendar().label(period), &self.periods[&period]);
        if name == "periods" {
            return vec![json!({
                "period": label, "policy": opened.rules["policy"], "carry_over": opened.rules["carry_over"],
                "ties": opened.rules["ties"], "segment_by": opened.rules["segment_by"],
                "total_groups": opened.ranges.iter().map(|range| range.total_groups).sum::<u32>(),
                "results_version": opened.results.as_ref().map(|results| results.version),
            })];
        }
        let mut standings = self.standings(period);
        if name == "standings" {
            return self.rows(period, &standings, true);
        } else if name == "group_stats" {
            let groups =
                BTreeSet::from_iter(standings.iter().filter(|own| own.rank.is_some()).filter_map(|own| own.group));
            let stats = |group: u32| {
                let shown =
                    Vec::from_iter(players(&standings, group).filter(|own| own.is_shown).map(|own| own.score.points()));
                let range = players(&standings, group).next().unwrap().range.unwrap();
                let league = &self.page(period, &standings, range.level, Some((group, range)))["league"];
                json!({
                    "period": label, "group_id": group, "players": players(&standings, group).count(),
                    "segment": range.segment, "promote_points": league["promote_points"], "stay_points": league["stay_points"],
                    "top_points": shown.first().map(number),
                    "total_points": number(&shown.iter().fold(BigDecimal::zero(), |sum, points| sum + points)),
                })
            };
            return groups.into_iter().map(stats).collect();
        }
        standings.sort_by_key(|standing| standing.score.user.clone());
        let tallies = standings.iter().filter(|standing| standing.is_shown).flat_map(|Standing { score, .. }| {
            score.tally.iter().map(|(kind, (events, total))| {
                json!({"period": label, "user_id": score.user, "kind": kind, "events": events, "total": total})
            })
        });
        tallies.collect()
    }
}
