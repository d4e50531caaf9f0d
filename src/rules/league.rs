//! Leagues, and who goes up and down in them.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Fault, Number,
    order::{Direction, Order},
    text::check_kind,
};

const MAX_LEAGUES: usize = 50;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `name`")]
pub struct League {
    pub name: String,
    /// How many of a full group go up.
    #[serde(default)]
    pub promote: u32,
    /// How many of a full group go down.
    #[serde(default)]
    pub demote: u32,
    /// Nobody goes up with fewer points.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub promote_min: Option<Number>,
    /// Whoever has fewer points goes down, whatever their rank.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stay_min: Option<Number>,
}

/// `leagues` come lowest first.
pub fn check(leagues: &[League], group_size: NonZeroU32, direction: Direction) -> Result<(), Fault> {
    if !(2..=MAX_LEAGUES).contains(&leagues.len()) {
        return Err(Fault::new("leagues", format!("must hold 2 to {MAX_LEAGUES} leagues, lowest first")));
    }
    for (level, league) in leagues.iter().enumerate() {
        let refuse = |field: &str, cause: String| Err(Fault::new(format!("leagues[{level}].{field}"), cause));
        if let Err(cause) = check_kind(&league.name) {
            return refuse("name", cause);
        } else if leagues[..level].iter().any(|lower| lower.name == league.name) {
            return refuse("name", format!("{:?} is the name of another league", league.name));
        } else if u64::from(league.promote) + u64::from(league.demote) > group_size.get().into() {
            return refuse("promote", format!("and demote must together be at most group_size, which is {group_size}"));
        } else if level == 0 && league.demote > 0 {
            return refuse("demote", "must be 0 in the lowest league".to_owned());
        } else if level == leagues.len() - 1 && league.promote > 0 {
            return refuse("promote", "must be 0 in the top league".to_owned());
        } else if level == 0 && league.stay_min.is_some() {
            return refuse("stay_min", "has no meaning in the lowest league, from which nobody goes down".to_owned());
        } else if let Some((_, promote_min)) = league.stay_min.zip(league.promote_min).filter(|(stay, up)| stay > up) {
            return refuse("stay_min", format!("must be at most promote_min, which is {promote_min}"));
        }
        for (field, minimum) in [("promote_min", league.promote_min), ("stay_min", league.stay_min)] {
            if minimum.is_some() && direction == Direction::Asc {
                return refuse(
                    field,
                    "cannot be combined with the order asc, in which fewer points are better".to_owned(),
                );
            }
        }
    }
    Ok(())
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Promoted,
    Demoted,
    Stays,
}

impl Outcome {
    /// For a seat that has no rank. The SQL function `_step_without_rank` says which go down.
    pub fn without_rank(is_demoted: bool) -> Self {
        if is_demoted { Self::Demoted } else { Self::Stays }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Promoted => "promoted",
            Self::Demoted => "demoted",
            Self::Stays => "stays",
        }
    }

    /// As the SQL function `_step` numbers it.
    pub fn step(self) -> i16 {
        match self {
            Self::Promoted => 1,
            Self::Demoted => -1,
            Self::Stays => 0,
        }
    }

    pub fn of_step(step: i16) -> Self {
        match step {
            1.. => Self::Promoted,
            0 => Self::Stays,
            ..0 => Self::Demoted,
        }
    }
}

/// Why a user is in their league.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Reason {
    New,
    Promoted,
    Stayed,
    Demoted,
    Idle,
    Placed,
    Merged,
}

impl Reason {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// What a league does with a full group. Others get their share of it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Quota {
    promote: u64,
    demote: u64,
    promote_min: Option<f64>,
    stay_min: Option<f64>,
    group_size: u64,
    direction: Direction,
}

impl Quota {
    pub fn new(league: &League, group_size: NonZeroU32, direction: Direction) -> Self {
        Self {
            promote: league.promote.into(),
            demote: league.demote.into(),
            promote_min: league.promote_min.map(|points| points.0),
            stay_min: league.stay_min.map(|points| points.0),
            group_size: group_size.get().into(),
            direction,
        }
    }

    /// `points` are those of all of a group's players, in any order.
    pub fn zones(self, mut points: Vec<f64>) -> Zones {
        let order = Order { direction: self.direction, ..Order::default() };
        points.sort_unstable_by(|a, b| order.sort_points(*a).total_cmp(&order.sort_points(*b)));
        let zones = self.zones_by_rank(points.len());
        // Whoever shares a rank with the last of so many has the same points.
        let line = |count: Option<usize>, minimum: Option<f64>| {
            let last = count.and_then(|count| count.checked_sub(1)).map(|position| points[position]);
            last.into_iter().chain(minimum).reduce(f64::max).map(Number)
        };
        Zones {
            promote_points: line(zones.promote_rank, self.promote_min.filter(|_| self.promote > 0)),
            stay_points: line(zones.demote_rank.map(|first| first - 1), self.stay_min),
            ..zones
        }
    }

    /// Without the points of the two lines, which no outcome depends on.
    pub fn zones_by_rank(self, players: usize) -> Zones {
        let promoted = (self.promote * players as u64).div_ceil(self.group_size) as usize;
        let demoted = (self.demote * players as u64 / self.group_size) as usize;
        Zones {
            promote_rank: (promoted > 0).then_some(promoted),
            demote_rank: (demoted > 0).then(|| players - demoted + 1),
            quota: self,
            ..Zones::default()
        }
    }
}

/// The SQL function `_step` says the same, and the view `group_stats` of the two lines.
#[derive(Debug, Clone, Copy, Default)]
pub struct Zones {
    promote_rank: Option<usize>,
    demote_rank: Option<usize>,
    promote_points: Option<Number>,
    stay_points: Option<Number>,
    quota: Quota,
}

impl Zones {
    pub fn outcome(&self, rank: usize, points: f64) -> Outcome {
        let is_below = |minimum: Option<f64>| minimum.is_some_and(|minimum| points < minimum);
        // Nobody goes up for not playing.
        let may_rise = (points > 0.0 || self.quota.direction == Direction::Asc) && !is_below(self.quota.promote_min);
        if is_below(self.quota.stay_min) {
            Outcome::Demoted
        } else if self.promote_rank.is_some_and(|last| rank <= last) && may_rise {
            Outcome::Promoted
        } else if self.demote_rank.is_some_and(|first| rank >= first) {
            Outcome::Demoted
        } else {
            Outcome::Stays
        }
    }
}

/// A group's league as readers see it.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct LeagueStatus {
    pub name: String,
    /// From 0, the lowest.
    pub level: usize,
    /// The last rank that goes up, if it has points, and at least `promote_min`.
    #[schema(required)]
    pub promote_rank: Option<usize>,
    /// The first rank that goes down.
    #[schema(required)]
    pub demote_rank: Option<usize>,
    /// Whether the period before may yet move the user to another league.
    pub provisional: bool,
    /// The points of the last player within `promote_rank`, or `promote_min` if that is higher.
    #[schema(required)]
    pub promote_points: Option<Number>,
    /// The points of the last player above `demote_rank`, or `stay_min` if that is higher.
    #[schema(required)]
    pub stay_points: Option<Number>,
    /// Why the caller is in it; null without a caller, and for a seat that an earlier release gave.
    #[schema(required)]
    pub reason: Option<Reason>,
}

impl LeagueStatus {
    pub fn new(league: &League, level: usize, provisional: bool) -> Self {
        let (promote_rank, demote_rank, promote_points, stay_points, reason) = Default::default();
        let name = league.name.clone();
        Self { name, level, promote_rank, demote_rank, provisional, promote_points, stay_points, reason }
    }

    pub fn with(self, zones: Zones, reason: Option<Reason>) -> Self {
        let Zones { promote_rank, demote_rank, promote_points, stay_points, .. } = zones;
        Self { promote_rank, demote_rank, promote_points, stay_points, reason, ..self }
    }
}
