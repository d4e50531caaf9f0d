//! What an operator can set on a board.

use std::num::NonZeroU32;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    Fault, Number,
    closing::MAX_CLOSE_AFTER,
    group,
    period::{Calendar, Window},
    policy::Policy,
    text::check_kind,
    zone::Zone,
};

const LATER_SETTINGS: &[&str] = &["close_after"];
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
        self.check_closing()?;
        self.check_policy(&self.policy)?;
        check_carry_over(self.carry_over)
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
        match (self.total_groups, self.group_size) {
            (Some(total), _) => format!("{total} fixed"),
            (None, Some(size)) => format!("of about {size}"),
            (None, None) => "none".to_owned(),
        }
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
        [("window", self.window == old.window), ("timezone", self.timezone == old.timezone), ("kinds", same_kinds)]
            .into_iter()
            .find_map(|(field, same)| (!same).then_some(field))
    }
}

pub fn check_carry_over(share: Number) -> Result<(), Fault> {
    if (0.0..1.0).contains(&share.0) { Ok(()) } else { Err(Fault::new("carry_over", "must be at least 0 and below 1")) }
}
