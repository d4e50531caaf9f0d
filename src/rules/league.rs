//! Leagues, and who goes up and down in them.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Fault, order::Direction, text::check_kind};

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
}

/// `leagues` come lowest first.
pub fn check(leagues: &[League], group_size: NonZeroU32) -> Result<(), Fault> {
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
        }
    }
    Ok(())
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Promoted,
    Demoted,
    Stays,
}

/// What a league does with a full group. Others get their share of it.
#[derive(Debug, Clone, Copy)]
pub struct Quota {
    promote: u64,
    demote: u64,
    group_size: u64,
    direction: Direction,
}

impl Quota {
    pub fn new(league: &League, group_size: NonZeroU32, direction: Direction) -> Self {
        Self {
            promote: league.promote.into(),
            demote: league.demote.into(),
            group_size: group_size.get().into(),
            direction,
        }
    }

    pub fn zones(self, players: usize) -> Zones {
        let promoted = (self.promote * players as u64).div_ceil(self.group_size) as usize;
        let demoted = (self.demote * players as u64 / self.group_size) as usize;
        Zones {
            promote_rank: (promoted > 0).then_some(promoted),
            demote_rank: (demoted > 0).then(|| players - demoted + 1),
            direction: self.direction,
        }
    }
}

/// The SQL function `_step` says the same.
#[derive(Debug, Clone, Copy, Default)]
pub struct Zones {
    promote_rank: Option<usize>,
    demote_rank: Option<usize>,
    direction: Direction,
}

impl Zones {
    pub fn outcome(self, rank: Option<usize>, points: f64) -> Outcome {
        // Nobody goes up for not playing.
        let may_rise = points > 0.0 || self.direction == Direction::Asc;
        match rank {
            Some(rank) if self.promote_rank.is_some_and(|last| rank <= last) && may_rise => Outcome::Promoted,
            Some(rank) if self.demote_rank.is_some_and(|first| rank >= first) => Outcome::Demoted,
            _ => Outcome::Stays,
        }
    }
}

/// A group's league as readers see it.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct LeagueStatus {
    pub name: String,
    /// From 0, the lowest.
    pub level: usize,
    /// The last rank that goes up, if it has points.
    #[schema(required)]
    pub promote_rank: Option<usize>,
    /// The first rank that goes down.
    #[schema(required)]
    pub demote_rank: Option<usize>,
    /// Whether the period before may yet move the user to another league.
    pub provisional: bool,
}

impl LeagueStatus {
    pub fn new(league: &League, level: usize, provisional: bool) -> Self {
        Self { name: league.name.clone(), level, promote_rank: None, demote_rank: None, provisional }
    }

    pub fn with(self, Zones { promote_rank, demote_rank, .. }: Zones) -> Self {
        Self { promote_rank, demote_rank, ..self }
    }
}
