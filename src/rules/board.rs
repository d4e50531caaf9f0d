//! What an operator can set on a board.

use std::num::NonZeroU32;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Fault, Number,
    calendar_settings::{self, TimeOfDay, Weekday},
    closing::{Graces, MAX_CLOSE_AFTER},
    division::{Division, GroupRange, MAX_GROUPS_PER_WAVE},
    event::MAX_LEAD,
    filter::{Conditions, Filter},
    group,
    league::{self, League},
    order::{Direction, Order, Ties},
    period::{Calendar, Window},
    policy::Policy,
    scoring::Scoring,
    zone::Zone,
};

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
    pub week_starts: Weekday,
    /// The local time at which days, weeks and months turn.
    #[schema(value_type = String, example = "04:00")]
    pub day_starts: TimeOfDay,
    /// Only events from then on count. With the window `all`, it starts a season.
    #[serde(deserialize_with = "calendar_settings::bound")]
    pub starts_at: Option<DateTime<Utc>>,
    /// Only events before then count. With the window `all`, it ends a season.
    #[serde(deserialize_with = "calendar_settings::bound")]
    pub ends_at: Option<DateTime<Utc>>,
    #[serde(rename = "where")]
    pub conditions: Option<Conditions>,
    #[serde(rename = "order")]
    pub direction: Direction,
    pub ties: Ties,
    /// Seconds after its end from which a period takes no more events; at most `close_after`, which null means.
    pub late_after: Option<u32>,
    /// Whether deleting the board, and setting or lowering `keep_periods`, are refused.
    pub protected: bool,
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
            week_starts: Weekday::Monday,
            day_starts: TimeOfDay::default(),
            starts_at: None,
            ends_at: None,
            conditions: None,
            direction: Direction::Desc,
            ties: Ties::Shared,
            late_after: None,
            protected: false,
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
        self.filter().check()?;
        self.check_calendar()?;
        self.check_division()?;
        self.check_closing()?;
        self.policy.to_sql().map_err(|fault| fault.within("policy"))?;
        check_carry_over(self.carry_over)?;
        Scoring { policy: &self.policy, order: self.order() }.check(&self.filter(), self.carry_over)
    }

    fn check_calendar(&self) -> Result<(), Fault> {
        let meaningless =
            |field| Err(Fault::new(field, format!("has no meaning with the window {}", self.window.name())));
        if self.week_starts != Weekday::Monday && self.window != Window::Week {
            meaningless("week_starts")
        } else if self.day_starts != TimeOfDay::default() && matches!(self.window, Window::Hour | Window::All) {
            meaningless("day_starts")
        } else if self.starts_at.zip(self.ends_at).is_some_and(|(start, end)| end <= start) {
            Err(Fault::new("ends_at", "must be after starts_at"))
        } else if self.window == Window::All && self.ends_at.is_some() && self.carry_over.0 != 0.0 {
            Err(Fault::new("carry_over", "has no meaning in a season, which no period follows"))
        } else {
            Ok(())
        }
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
            None if self.late_after.is_some() => {
                Err(Fault::new("late_after", "needs a close_after, which ends the review"))
            }
            Some(seconds) if self.late_after > Some(seconds) => {
                Err(Fault::new("late_after", format!("must be at most close_after, which is {seconds}")))
            }
            Some(seconds) if seconds > MAX_CLOSE_AFTER => {
                Err(Fault::new("close_after", format!("must be at most {MAX_CLOSE_AFTER} seconds, which is 366 days")))
            }
            Some(_) if self.window == Window::All && self.ends_at.is_none() => Err(Fault::new(
                "close_after",
                "cannot be combined with the window all, which has no end without ends_at",
            )),
            Some(_) if self.keep_periods == Some(NonZeroU32::MIN) => {
                Err(Fault::new("keep_periods", "must be at least 2 with close_after, or no final period could be read"))
            }
            _ => Ok(()),
        }
    }

    pub fn calendar(&self) -> Calendar {
        Calendar {
            window: self.window,
            zone: self.timezone,
            week_starts: self.week_starts,
            day_starts: self.day_starts.0,
            season: (self.starts_at, self.ends_at),
        }
    }

    pub fn graces(&self) -> Graces {
        Graces { close_after: self.close_after, late_after: self.late_after }
    }

    pub fn filter(&self) -> Filter {
        Filter { kinds: self.kinds.clone(), conditions: self.conditions.clone() }
    }

    pub fn order(&self) -> Order {
        Order { direction: self.direction, ties: self.ties }
    }

    /// Whether an event of this moment can count.
    pub fn runs_at(&self, instant: DateTime<Utc>) -> bool {
        self.starts_at.is_none_or(|start| start <= instant) && self.ends_at.is_none_or(|end| instant < end)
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
        let (groups_per_wave, leagues) = (self.groups_per_wave, self.leagues.clone());
        Some(Division { group_size, groups_per_wave, leagues, is_provisional })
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

    /// Whether it would drop a period that `old` keeps.
    pub fn keeps_fewer_than(&self, old: &Self) -> bool {
        self.keep_periods.is_some_and(|kept| old.keep_periods.is_none_or(|was| kept < was))
    }

    /// The first setting that differs in a way that existing scores could not follow.
    pub fn reshapes(&self, old: &Self, now: DateTime<Utc>) -> Option<&'static str> {
        // No event can be dated so far ahead.
        let is_far = |settings: &Self| settings.ends_at.is_none_or(|end| end > now + MAX_LEAD);
        let names =
            |settings: &Self| Vec::from_iter(settings.leagues.iter().flatten().map(|league| league.name.clone()));
        [
            ("the names and order of leagues", names(self).starts_with(&names(old))),
            ("window", self.window == old.window),
            ("timezone", self.timezone == old.timezone),
            ("week_starts", self.week_starts == old.week_starts),
            ("day_starts", self.day_starts == old.day_starts),
            ("starts_at", self.starts_at == old.starts_at),
            (
                "ends_at, unless its old and new values are both over five minutes away,",
                self.ends_at == old.ends_at || is_far(self) && is_far(old),
            ),
            ("order", self.direction == old.direction),
            ("ties", self.ties == old.ties),
        ]
        .into_iter()
        .find_map(|(field, same)| (!same).then_some(field))
    }
}

pub fn check_carry_over(share: Number) -> Result<(), Fault> {
    if (0.0..1.0).contains(&share.0) { Ok(()) } else { Err(Fault::new("carry_over", "must be at least 0 and below 1")) }
}
