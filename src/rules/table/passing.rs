//! Whom a user has passed.

use super::{Score, Table};
use crate::rules::league::Outcome;

/// A user's score before a request, unless it is their first, and after it.
pub struct Move {
    pub before: Option<Score>,
    pub now: Score,
}

pub struct Passing {
    pub rank_before: Option<usize>,
    pub rank: usize,
    /// These are `None` without leagues.
    pub outcome_before: Option<Outcome>,
    pub outcome: Option<Outcome>,
    /// The nearest rivals who rank behind now and did not before, each with their rank now.
    pub passed: Vec<(usize, Score)>,
}

impl Table {
    /// What a request did to one user, or `None` if they are hidden here. `moves` has all of its users in the period, whose
    /// scores count as the request found and left them, whatever this table holds.
    pub fn passing(&self, own: &Move, moves: &[Move], limit: usize) -> Option<Passing> {
        let positions = moves.iter().map(|one| (self.position_of(&one.now.user_id), one));
        let moved = Vec::from_iter(positions.filter(|(at, one)| at.is_some() || one.now.user_id == own.now.user_id));
        let is_ahead = |a: &Score, b: &Score| self.order.compare(a, b).is_lt();
        let rank = |score: &Score, when: fn(&Move) -> Option<&Score>| {
            let listed = self.ahead(&self.ranked, score);
            let outdated = moved.iter().filter(|(at, _)| at.is_some_and(|at| at < listed)).count();
            1 + listed - outdated
                + moved.iter().filter(|(_, one)| when(one).is_some_and(|it| is_ahead(it, score))).count()
        };
        let mut passed = Vec::new();
        if let Some(before) = &own.before {
            let first_behind = |score| self.ranked.partition_point(|rival| !is_ahead(score, rival));
            let idle =
                (first_behind(&own.now)..first_behind(before)).filter(|at| moved.iter().all(|one| one.0 != Some(*at)));
            passed.extend(idle.take(limit).map(|at| self.ranked[at].clone()));
            passed.extend(moved.iter().filter_map(|(at, one)| {
                let is_passed = !is_ahead(before, one.before.as_ref()?) && is_ahead(&own.now, &one.now);
                at.filter(|_| is_passed).map(|at| Score { profile: self.ranked[at].profile.clone(), ..one.now.clone() })
            }));
            self.order.sort(&mut passed);
        }
        let rank_before = own.before.as_ref().map(|before| rank(before, |one| one.before.as_ref()));
        let rank_now = rank(&own.now, |one| Some(&one.now));
        let players = self.ranked.len() + moved.iter().filter(|(at, _)| at.is_none()).count();
        let players_before = players - moved.iter().filter(|(_, one)| one.before.is_none()).count();
        let outcome = |players, rank, score: &Score| {
            self.league.as_ref().map(|league| league.0.zones_by_rank(players).outcome(rank, score.points))
        };
        self.hidden_score(&own.now.user_id).is_none().then(|| Passing {
            rank_before,
            rank: rank_now,
            outcome_before: rank_before
                .zip(own.before.as_ref())
                .and_then(|(rank, was)| outcome(players_before, rank, was)),
            outcome: outcome(players, rank_now, &own.now),
            passed: Vec::from_iter(
                passed.into_iter().take(limit).map(|rival| (rank(&rival, |one| Some(&one.now)), rival)),
            ),
        })
    }
}
