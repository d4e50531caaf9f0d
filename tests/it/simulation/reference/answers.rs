//! What the board must show. An answer has only the fields that the reference knows; null stands for none.

use std::collections::BTreeSet;

use bigdecimal::{BigDecimal, Zero};
use serde_json::{Value, json};

use super::{
    REVIEW, Reference,
    leagues::{Range, top_level},
    ranking::Standing,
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
    standings.iter().filter(move |standing| standing.group == group && standing.rank.is_some())
}

impl Reference {
    pub fn answer(&self, question: &Question, now: i64) -> Value {
        match question {
            Question::Ranking { period, .. } | Question::Group { period, .. } | Question::Export { period }
                if *period < self.first_kept =>
            {
                json!({"status": 410})
            }
            Question::Ranking { period, user } => self.ranking(*period, user),
            Question::Group { period, id } => self.group(*period, *id),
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
            "profile": self.ledger.names.get(user).map(|name| json!({"name": name})),
        })
    }

    /// All of a ranking but `me`.
    fn page(&self, period: i64, standings: &[Standing], level: usize, group: Option<(u32, Range)>) -> Value {
        let members = Vec::from_iter(group.iter().flat_map(|(id, _)| players(standings, *id)));
        let (promote_rank, demote_rank) = self.zones(period, level, members.len());
        let league = self.rules(period)["leagues"].get(level).map(|league| {
            json!({"name": league["name"], "level": level, "provisional": period > self.first_open,
                   "promote_rank": promote_rank, "demote_rank": demote_rank})
        });
        let shown = members.iter().filter(|member| member.is_shown);
        let mut page = json!({
            "period": {"label": self.calendar().label(period), "final": period < self.first_open},
            "league": league,
            "entries": Vec::from_iter(shown.map(|member| self.entry(period, &member.score.user, Some(member)))),
        });
        // The groups of a period that has not opened are an estimate.
        if self.periods.contains_key(&period) {
            page["group"] = json!(group.map(|(id, Range { first_group, total_groups, .. })| {
                json!({"id": id, "first_group": first_group, "total_groups": total_groups, "players": members.len()})
            }));
        }
        page
    }

    fn ranking(&self, period: i64, user: &str) -> Value {
        let standings = self.standings(period);
        let own = standings.iter().find(|standing| standing.score.user == user && !standing.score.is_erased);
        let level = own.map_or_else(|| self.due(period, user), |own| own.range.level);
        let hashed = self.periods.get(&period).filter(|period| period.rules["groups_per_wave"].is_null());
        let range = own.map(|own| own.range).or(hashed.map(|period| period.ranges[level]));
        let group = range.map(|range| (range.group_of(user, &self.calendar().label(period)), range));
        with(self.page(period, &standings, level, group), json!({"me": self.entry(period, user, own)}))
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
            self.scores(*period).iter().any(|score| score.user == user && !score.is_erased && !score.is_empty())
        };
        let ended = self.periods.keys().rev().copied().filter(|period| self.calendar().end(*period) <= now);
        let past = ended.filter(has_scored).map(|period| with(self.ranking(period, user), json!({"entries": null})));
        json!({"periods": Vec::from_iter(past)})
    }

    fn rows(&self, period: i64, standings: &[Standing], has_parts: bool) -> Vec<Value> {
        let row = |standing @ Standing { score, range, group, .. }: &Standing| {
            let league = &self.rules(period)["leagues"][range.level]["name"];
            let mut row = json!({"period": self.calendar().label(period), "group_id": group, "league": league});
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
                "total_groups": opened.ranges.iter().map(|range| range.total_groups).sum::<u32>(),
                "results_version": opened.results.as_ref().map(|results| results.version),
            })];
        }
        let mut standings = self.standings(period);
        if name == "standings" {
            return self.rows(period, &standings, true);
        } else if name == "group_stats" {
            let groups = BTreeSet::from_iter(standings.iter().filter(|own| own.rank.is_some()).map(|own| own.group));
            let stats = |group: u32| {
                let shown =
                    Vec::from_iter(players(&standings, group).filter(|own| own.is_shown).map(|own| own.score.points()));
                json!({
                    "period": label, "group_id": group, "players": players(&standings, group).count(),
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
