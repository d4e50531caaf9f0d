//! From events to scores, and from scores to ranks and outcomes.

use std::collections::{BTreeMap, BTreeSet};

use bigdecimal::{BigDecimal, RoundingMode, Zero};

use super::{
    Points, Reference, carries,
    ledger::{Event, Ledger},
    scoring::{decimal, own_points, reached_at, takes},
    seats::Range,
};

#[derive(Clone, PartialEq)]
pub struct Score {
    pub user: String,
    pub own: BigDecimal,
    pub carried: BigDecimal,
    /// The number of events and the sum of their amounts, by kind.
    pub tally: BTreeMap<&'static str, (i64, i64)>,
    reached_at: i64,
    /// An index into the period's ranges; `None` without a seat.
    range: Option<usize>,
    /// If the user has opted out of the period: whether from its demotion zone.
    absence: Option<bool>,
    /// Now, or in a final period, at its close.
    was_hidden: bool,
    /// Then it is a gap in a final period, and means nothing to a new user of the same id.
    pub is_erased: bool,
}

/// How a score stands in its group.
pub struct Standing {
    pub score: Score,
    /// These are `None` without a seat.
    pub range: Option<Range>,
    pub group: Option<u32>,
    /// A gap has one too.
    pub rank: Option<usize>,
    pub is_shown: bool,
    /// 1 up, -1 down or 0.
    pub step: isize,
}

/// The last rank that goes up, and the first that goes down.
pub type Zones = (Option<usize>, Option<usize>);

impl Score {
    pub fn points(&self) -> BigDecimal {
        &self.own + &self.carried
    }

    /// A seat whose events have all been voided.
    pub fn is_empty(&self) -> bool {
        self.tally.is_empty() && self.carried.is_zero()
    }
}

impl Reference {
    /// The events that count in a period as it stands, or as a reopening finds it.
    pub(super) fn counted<'a>(&'a self, number: i64, ledger: &'a Ledger) -> Vec<&'a Event> {
        let (period, calendar) = (&self.periods[&number], self.calendar());
        let bounds = calendar.start(number)..calendar.end(number);
        let counted = ledger.events.values().filter(|stored| {
            number >= self.first_unsealed
                && bounds.contains(&stored.event.at)
                && calendar.runs_at(stored.event.at)
                && takes(&period.rules, &stored.event)
                && stored.received_at >= period.counts_from
                && !stored.is_void
                && (!stored.is_late || period.results.is_some())
        });
        counted.map(|stored| &stored.event).chain(&period.deleted).collect()
    }

    fn carry(&self, number: i64) -> Points {
        let period = &self.periods[&number];
        if !carries(&period.rules) {
            return Points::new();
        } else if number == self.first_kept {
            return period.kept_carry.clone();
        }
        let share = |points: BigDecimal| {
            (points * decimal(&period.rules["carry_over"])).with_scale_round(6, RoundingMode::Down)
        };
        let carried = self.handed_on(number - 1).into_iter().map(|(user, points)| (user, share(points)));
        carried.filter(|(_, points)| !points.is_zero()).collect()
    }

    pub(super) fn handed_on(&self, number: i64) -> Points {
        match self.periods.get(&number).map(|period| &period.results) {
            None => Points::new(),
            Some(Some(results)) => results.handed_on.clone(),
            Some(None) if let Some(points) = &self.periods[&number].handed_on => points.clone(),
            Some(None) => self.scores(number).into_iter().map(|score| (score.user.clone(), score.points())).collect(),
        }
    }

    pub(super) fn scores(&self, number: i64) -> Vec<Score> {
        match &self.periods[&number].results {
            Some(results) => results.scores.clone(),
            None => self.scores_from(number, &self.ledger),
        }
    }

    pub(super) fn scores_from(&self, number: i64, ledger: &Ledger) -> Vec<Score> {
        let (period, events, carry) = (&self.periods[&number], self.counted(number, ledger), self.carry(number));
        let users = BTreeSet::from_iter(events.iter().map(|event| &event.user).chain(carry.keys()));
        let score = |user: &String| {
            let own = Vec::from_iter(events.iter().copied().filter(|event| event.user == *user));
            let mut tally = BTreeMap::new();
            for event in &own {
                let (count, sum) = tally.entry(event.kind).or_insert((0, 0));
                (*count, *sum) = (*count + 1, *sum + event.amount);
            }
            Score {
                user: user.clone(),
                own: own_points(&period.rules, &own),
                carried: carry.get(user).cloned().unwrap_or_default(),
                reached_at: reached_at(&period.rules, &own).unwrap_or(self.calendar().start(number)),
                range: if period.is_divided() { period.seats.get(user).map(|seat| seat.range) } else { Some(0) },
                absence: self.absence(number, user),
                was_hidden: self.ledger.hidden.contains(user),
                is_erased: false,
                tally,
            }
        };
        users.union(&period.seats.keys().chain(&period.seatless).collect()).copied().map(score).collect()
    }

    pub(super) fn zones(&self, number: i64, level: usize, players: usize) -> Zones {
        let rules = self.rules(number);
        let quota = |name: &str| rules["leagues"][level][name].as_u64().unwrap_or(0) as usize * players;
        let size = rules["group_size"].as_u64().unwrap_or(1) as usize;
        let (up, down) = (quota("promote").div_ceil(size), quota("demote") / size);
        ((up > 0).then_some(up), (down > 0).then_some(players - down + 1))
    }

    /// By group, rank and user.
    pub(super) fn standings(&self, number: i64) -> Vec<Standing> {
        let Some(period) = self.periods.get(&number) else { return Vec::new() };
        let (scores, label) = (self.scores(number), self.calendar().label(number));
        let is_ascending = self.settings["order"] == "asc";
        let position = |score: &Score| {
            let tiebreak = (period.rules["ties"] == "earliest").then(|| (score.reached_at, score.user.clone()));
            (if is_ascending { score.points() } else { -score.points() }, tiebreak)
        };
        let group_of = |score: &Score| score.range.map(|range| period.ranges[range].group_of(&score.user, &label));
        let is_ranked = |score: &Score| !score.was_hidden && !score.is_empty() && score.absence.is_none();
        let ranked = scores.iter().filter(|score| is_ranked(score));
        let ranked = Vec::from_iter(ranked.map(|score| (group_of(score), position(score))));

        let standing = |score: Score| {
            let (group, range, own) =
                (group_of(&score), score.range.map(|range| period.ranges[range]), position(&score));
            let rivals = ranked.iter().filter(|rival| rival.0 == group);
            let rank = is_ranked(&score).then(|| rivals.clone().filter(|rival| rival.1 < own).count() + 1);
            let level = range.map_or(0, |range| range.level);
            let (league, (up, down)) = (&period.rules["leagues"][level], self.zones(number, level, rivals.count()));
            let is_below = |minimum: &str| !league[minimum].is_null() && score.points() < decimal(&league[minimum]);
            let step = match rank {
                None if score.was_hidden || level == 0 => 0,
                None if let Some(is_demoted) = score.absence => -isize::from(is_demoted),
                _ if is_below("stay_min") => -1,
                Some(_) if rank <= up && (is_ascending || score.points() > BigDecimal::zero()) => {
                    isize::from(!is_below("promote_min"))
                }
                Some(_) if down.is_some() && rank >= down => -1,
                _ => 0,
            };
            let is_shown = rank.is_some() && !score.is_erased && !self.ledger.hidden.contains(&score.user);
            Standing { score, range, group, rank, is_shown, step }
        };
        let mut standings = Vec::from_iter(scores.into_iter().map(standing));
        standings.sort_by_key(|standing| (standing.group, standing.rank, standing.score.user.clone()));
        standings
    }
}
