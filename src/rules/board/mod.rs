//! What an operator can set on a board.

mod check;

use std::num::NonZeroU32;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::check::check_carry_over;
use super::{
    Number,
    calendar_settings::{self, TimeOfDay, Weekday},
    closing::Graces,
    division::{Division, GroupRange},
    event::MAX_LEAD,
    filter::{Conditions, Filter},
    group,
    idleness::Idleness,
    league::League,
    order::{Direction, Order, Ties},
    period::{Calendar, Period, Window},
    policy::Policy,
    zone::Zone,
};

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
    /// Whether deleting the board, setting or lowering `keep_periods`, and changing `segment_by` are refused.
    pub protected: bool,
    /// The name of an attribute. Users meet only those with the same value.
    #[schema(example = "region")]
    pub segment_by: Option<String>,
    /// A returning user goes down one league for every so many whole periods since their last seat.
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 10000)]
    pub demote_idle: Option<NonZeroU32>,
    /// The league below which idleness takes nobody; null for the lowest.
    pub idle_floor: Option<String>,
    /// Keeps a feed of overtakings, for which a group is compared at most once in so many seconds; null for no feed.
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 86400)]
    pub notify_every: Option<NonZeroU32>,
    /// Up to five numbers of seconds. The webhook `period.ending` is sent that long before each period ends.
    pub remind_before: Option<Vec<u32>>,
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
            segment_by: None,
            demote_idle: None,
            idle_floor: None,
            notify_every: None,
            remind_before: None,
        }
    }
}

impl BoardSettings {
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

    /// Whether any of the period lies within the season.
    pub fn runs_in(&self, period: &Period) -> bool {
        let start = period.starts_at.max(self.starts_at).unwrap_or_default();
        period.contains(start) && self.runs_at(start)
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
        let groups =
            self.leagues.iter().fold(groups, |groups, leagues| format!("{groups}, in {} leagues", leagues.len()));
        match &self.segment_by {
            Some(name) if self.group_size.is_none() => format!("one for each {name}"),
            Some(name) => format!("{groups}, by {name}"),
            None => groups,
        }
    }

    /// How a period that opens now is divided, if it has waves, leagues or segments.
    pub fn division(&self, period: &Period, previous_is_final: bool) -> Option<Division> {
        (self.groups_per_wave.is_some() || self.leagues.is_some() || self.segment_by.is_some()).then(|| Division {
            group_size: self.group_size,
            groups_per_wave: self.groups_per_wave,
            leagues: self.leagues.clone(),
            is_provisional: self.leagues.is_some() && !previous_is_final,
            segment_by: self.segment_by.clone(),
            idleness: self.idleness(period),
        })
    }

    /// For those who enter a period that opens now.
    pub fn idleness(&self, period: &Period) -> Option<Idleness> {
        let floor = self.idle_floor.as_ref().and_then(|name| self.level_of(name)).unwrap_or_default();
        Idleness::new(self.calendar(), period, self.demote_idle?, floor..self.leagues.as_ref()?.len())
    }

    fn level_of(&self, league: &str) -> Option<usize> {
        self.leagues.iter().flatten().position(|known| known.name == league)
    }

    /// The ranges that a period opens with, given the players in view for each league. Waves and segments open
    /// as they are needed.
    pub fn first_ranges(&self, players: &[u64]) -> Vec<GroupRange> {
        let opens_on_demand = self.groups_per_wave.is_some() || self.segment_by.is_some();
        let levels = if opens_on_demand { 0 } else { self.leagues.as_ref().map_or(1, Vec::len) };
        let mut next_group = 0;
        let range = |level| {
            let players = players.get(level).copied().unwrap_or_default();
            let total_groups = match self.group_size {
                Some(size) if level > 0 => group::groups_for(players, size),
                _ => self.groups_for(players),
            };
            next_group += total_groups.get();
            GroupRange { first_group: next_group - total_groups.get(), total_groups, level, segment: None }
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
        ]
        .into_iter()
        .find_map(|(field, same)| (!same).then_some(field))
    }
}
