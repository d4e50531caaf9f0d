//! What an operator can set on a board.

use std::num::NonZeroU32;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    Fault, Number,
    closing::MAX_CLOSE_AFTER,
    division::{Division, GroupRange, MAX_GROUPS_PER_WAVE},
    group,
    league::{self, League},
    period::{Calendar, Window},
    policy::Policy,
    text::check_kind,
    zone::Zone,
};

const LATER_SETTINGS: &[&str] = &["close_after", "groups_per_wave", "leagues"];
const MAX_KINDS: usize = 100;
const MAX_EXPECTED_PLAYERS: u64 = 2_000_000_000;
const MAX_KEPT_PERIODS: u32 = 100_000;

/// A board's settings. Every field has a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BoardSettings {
    pub window: Window,
    /// An IANA zone name.
    #[schema(value_type = String, example = "Asia/Seoul")]
    pub timezone: Zone,
    /// The size that groups aim for; null ranks everyone together.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub group_size: Option<NonZeroU32>,
    /// A fixed number of groups, in place of `group_size`.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub total_groups: Option<NonZeroU32>,
    /// The fewest players to size a period for.
    pub expected_players: u64,
    pub auto_split: bool,
    /// The kinds of event that count; null for all.
    pub kinds: Option<Vec<String>>,
    pub policy: Policy,
    /// The share of a period's points that the next one starts with, from 0 to below 1.
    pub carry_over: Number,
    /// How many periods keep their scores, the current one included; null for all.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub keep_periods: Option<NonZeroU32>,
    /// Whether anyone may read the groups without a key.
    pub public: bool,
    /// Seconds after its end at which a period closes; null for never.
    pub close_after: Option<u32>,
    /// Hashes over waves of this many groups, which fill as users score; null hashes over the whole period.
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 1000)]
    pub groups_per_wave: Option<NonZeroU32>,
    /// Lowest first. Users meet only their own league.
    pub leagues: Option<Vec<League>>,
}

impl Default for BoardSettings {
    fn default() -> Self {
        Self {
            window: Window::Week,
            timezone: Zone::UTC,
            group_size: NonZeroU32::new(30),
            total_groups: None,
            expected_players: 0,
            auto_split: true,
            kinds: None,
            policy: Policy::default(),
            carry_over: Number(0.0),
            keep_periods: None,
            public: false,
            close_after: None,
            groups_per_wave: None,
            leagues: None,
        }
    }
}

impl BoardSettings {
    pub fn check(&self) -> Result<(), Fault> {
        for (field, count) in [("group_size", self.group_size), ("total_groups", self.total_groups)] {
            count.map_or(Ok(()), group::check_count).map_err(|cause| Fault::new(field, cause))?;
        }
        if self.expected_players > MAX_EXPECTED_PLAYERS {
            return Err(Fault::new("expected_players", format!("must be at most {MAX_EXPECTED_PLAYERS}")));
        }
        if self.keep_periods.is_some_and(|kept| kept.get() > MAX_KEPT_PERIODS) {
            return Err(Fault::new("keep_periods", format!("must be at most {MAX_KEPT_PERIODS}, or null")));
        }
        if let Some(kinds) = &self.kinds {
            if kinds.is_empty() || kinds.len() > MAX_KINDS {
                return Err(Fault::new("kinds", format!("must hold 1 to {MAX_KINDS} kinds, or be null for all")));
            }
            for (index, kind) in kinds.iter().enumerate() {
                check_kind(kind).map_err(|cause| Fault::new(format!("kinds[{index}]"), cause))?;
            }
        }
        self.check_division()?;
        self.check_closing()?;
        self.check_policy(&self.policy)?;
        check_carry_over(self.carry_over)
    }

    fn check_division(&self) -> Result<(), Fault> {
        let field = match (&self.leagues, self.groups_per_wave) {
            (_, Some(groups)) if groups.get() > MAX_GROUPS_PER_WAVE => {
                return Err(Fault::new("groups_per_wave", format!("must be 1 to {MAX_GROUPS_PER_WAVE}, or null")));
            }
            (Some(_), _) => "leagues",
            (None, Some(_)) => "groups_per_wave",
            (None, None) => return Ok(()),
        };
        let clash = |other: &str| Fault::new(field, format!("cannot be combined with {other}"));
        let group_size = self.group_size.ok_or_else(|| clash("a null group_size"))?;
        if self.total_groups.is_some() {
            return Err(clash("total_groups"));
        } else if self.carry_over.0 != 0.0 {
            return Err(clash("carry_over"));
        }
        let Some(leagues) = &self.leagues else { return Ok(()) };
        let longest_grace = self.window.shortest().ok_or_else(|| clash("the window all"))?.num_seconds() / 2;
        if self.close_after.is_none_or(|grace| i64::from(grace) > longest_grace) {
            let cause = format!("need a close_after of at most {longest_grace} seconds, which is half a period");
            return Err(Fault::new("leagues", cause));
        }
        league::check(leagues, group_size)
    }

    fn check_closing(&self) -> Result<(), Fault> {
        match self.close_after {
            Some(seconds) if seconds > MAX_CLOSE_AFTER => {
                Err(Fault::new("close_after", format!("must be at most {MAX_CLOSE_AFTER} seconds, which is 366 days")))
            }
            Some(_) if self.window == Window::All => {
                Err(Fault::new("close_after", "cannot be combined with the window all, which has no end"))
            }
            Some(_) if self.keep_periods == Some(NonZeroU32::MIN) => {
                Err(Fault::new("keep_periods", "must be at least 2 with close_after, or no final period could be read"))
            }
            _ => Ok(()),
        }
    }

    /// The JSON to store. Later settings are left out while they have their defaults, because an instance of the
    /// first release refuses a board with a setting that it does not know.
    pub fn to_stored(&self) -> Value {
        let (mut stored, defaults) = (json!(self), json!(Self::default()));
        if let Some(fields) = stored.as_object_mut() {
            fields.retain(|name, value| !LATER_SETTINGS.contains(&name.as_str()) || *value != defaults[name]);
        }
        stored
    }

    /// Whether this board could score by `policy`.
    pub fn check_policy(&self, policy: &Policy) -> Result<(), Fault> {
        policy.to_sql().map_err(|fault| fault.within("policy"))?;
        let terms = policy.terms().iter().enumerate();
        terms
            .map(|(index, term)| (format!("policy.terms[{index}].kind"), &term.kind))
            .chain(policy.base.iter().map(|base| ("policy.base".to_owned(), base)))
            .find(|(_, kind)| !self.counts(kind))
            .map_or(Ok(()), |(field, kind)| Err(Fault::new(field, format!("{kind:?} is not among the board's kinds"))))
    }

    pub fn calendar(&self) -> Calendar {
        Calendar { window: self.window, zone: self.timezone }
    }

    pub fn counts(&self, kind: &str) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds.iter().any(|counted| counted == kind))
    }

    /// The group size to aim for, if the number of groups follows the number of players.
    pub fn target_size(&self) -> Option<NonZeroU32> {
        self.group_size.filter(|_| self.total_groups.is_none())
    }

    /// How it groups its users, in words.
    pub fn grouping(&self) -> String {
        let groups = match (self.total_groups, self.group_size, self.groups_per_wave) {
            (Some(total), ..) => format!("{total} fixed"),
            (None, Some(size), Some(NonZeroU32::MIN)) => format!("of {size}, in waves"),
            (None, Some(size), Some(_)) => format!("of about {size}, in waves"),
            (None, Some(size), None) => format!("of about {size}"),
            (None, None, _) => "none".to_owned(),
        };
        self.leagues.iter().fold(groups, |groups, leagues| format!("{groups}, in {} leagues", leagues.len()))
    }

    /// How a period that opens now is divided, if it has waves or leagues.
    pub fn division(&self, previous_is_final: bool) -> Option<Division> {
        let group_size = self.group_size.filter(|_| self.groups_per_wave.is_some() || self.leagues.is_some())?;
        let is_provisional = self.leagues.is_some() && !previous_is_final;
        Some(Division {
            group_size,
            groups_per_wave: self.groups_per_wave,
            leagues: self.leagues.clone(),
            is_provisional,
        })
    }

    /// The ranges that a period opens with, given the players in view for each league. Waves open as they are needed.
    pub fn first_ranges(&self, players: &[u64]) -> Vec<GroupRange> {
        let levels = if self.groups_per_wave.is_some() { 0 } else { self.leagues.as_ref().map_or(1, Vec::len) };
        let mut next_group = 0;
        let range = |level| {
            let players = players.get(level).copied().unwrap_or_default();
            let total_groups = match self.group_size {
                Some(size) if level > 0 => group::groups_for(players, size),
                _ => self.groups_for(players),
            };
            next_group += total_groups.get();
            GroupRange { first_group: next_group - total_groups.get(), total_groups, level }
        };
        (0..levels).map(range).collect()
    }

    /// The number of groups for a period that opens with `players` in view.
    pub fn groups_for(&self, players: u64) -> NonZeroU32 {
        let by_size = self.group_size.map(|size| group::groups_for(players.max(self.expected_players), size));
        self.total_groups.or(by_size).unwrap_or(NonZeroU32::MIN)
    }

    /// The label of the oldest period that `keep_periods` keeps.
    pub fn oldest_kept(&self, now: DateTime<Utc>) -> Option<String> {
        Some(self.calendar().ago(self.keep_periods?.get() - 1, now).label)
    }

    /// The first setting that differs in a way that existing scores could not follow.
    pub fn reshapes(&self, old: &Self) -> Option<&'static str> {
        let same_kinds = match (&self.kinds, &old.kinds) {
            (Some(new_kinds), Some(old_kinds)) => {
                new_kinds.iter().all(|kind| old.counts(kind)) && old_kinds.iter().all(|kind| self.counts(kind))
            }
            (new_kinds, old_kinds) => new_kinds == old_kinds,
        };
        let names =
            |settings: &Self| Vec::from_iter(settings.leagues.iter().flatten().map(|league| league.name.clone()));
        [
            ("the names and order of leagues", names(self).starts_with(&names(old))),
            ("window", self.window == old.window),
            ("timezone", self.timezone == old.timezone),
            ("kinds", same_kinds),
        ]
        .into_iter()
        .find_map(|(field, same)| (!same).then_some(field))
    }
}

pub fn check_carry_over(share: Number) -> Result<(), Fault> {
    if (0.0..1.0).contains(&share.0) { Ok(()) } else { Err(Fault::new("carry_over", "must be at least 0 and below 1")) }
}
