//! Work on past or present periods that an operator can order.

use std::{fmt, num::NonZeroU32};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::{
    Fault, Number,
    board::{BoardSettings, check_carry_over},
    filter::{Conditions, Filter},
    group,
    period::Period,
    policy::Policy,
    text::check_id,
};

const MAX_REBUILT_PERIODS: usize = 100_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    Rebuild(Rebuild),
    Regroup(Regroup),
}

/// What was ordered: exactly one of the two.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it describes a task to generators of clients, which make little of an enum")]
pub struct JobTask {
    #[schema(required = false)]
    rebuild: Rebuild,
    #[schema(required = false)]
    regroup: Regroup,
}

/// Scores a range of periods again from the ledger.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rebuild {
    /// The first period's label.
    #[schema(example = "2026-W50")]
    pub from: String,
    /// The last period's label.
    #[schema(example = "2026-W52")]
    pub to: String,
    /// Without it, each period keeps its policy.
    pub policy: Option<Policy>,
    /// Without it, each period keeps its carry-over.
    pub carry_over: Option<Number>,
    /// Without it, each period keeps its kinds; null counts all.
    #[serde(default, deserialize_with = "named", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<String>>)]
    pub kinds: Option<Option<Vec<String>>>,
    /// Without it, each period keeps its conditions; null lifts them.
    #[serde(rename = "where", default, deserialize_with = "named", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Conditions>)]
    pub conditions: Option<Option<Conditions>>,
    /// Lets it change final periods, which then close again under a new `results_version`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reopen: bool,
    /// With `reopen`: afterwards, moves the users of the running period whose league has come out otherwise.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub move_players: bool,
    /// Stops it before a final period that no longer comes out as this preview said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preview_id: Option<String>,
}

/// Tells a null from a field that is left out.
fn named<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Gives one period another number of groups.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Regroup {
    #[schema(example = "2026-W52")]
    pub period: String,
    #[schema(value_type = u32, minimum = 1)]
    pub total_groups: NonZeroU32,
    /// Lets it change final periods, which then close again under a new `results_version`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reopen: bool,
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rebuild(Rebuild { from, to, .. }) if from == to => write!(f, "Rebuild {from}"),
            Self::Rebuild(Rebuild { from, to, .. }) => write!(f, "Rebuild {from} to {to}"),
            Self::Regroup(Regroup { period, total_groups, .. }) => write!(f, "Regroup {period} into {total_groups}"),
        }
    }
}

impl Rebuild {
    pub fn names_filter(&self) -> bool {
        self.kinds.is_some() || self.conditions.is_some()
    }

    pub fn names_rules(&self) -> bool {
        self.policy.is_some() || self.carry_over.is_some() || self.names_filter()
    }

    /// The filter that it gives to a period that has `old`.
    pub fn filter(&self, old: &Filter) -> Filter {
        Filter {
            kinds: self.kinds.as_ref().unwrap_or(&old.kinds).clone(),
            conditions: self.conditions.as_ref().unwrap_or(&old.conditions).clone(),
        }
    }

    /// Whether it gives other rules to a period that has these.
    pub fn changes(&self, policy: &Policy, carry_over: Number, filter: &Filter) -> bool {
        self.policy.as_ref().is_some_and(|new| new != policy)
            || self.carry_over.is_some_and(|new| new != carry_over)
            || self.filter(filter) != *filter
    }
}

impl Task {
    pub fn reopens(&self) -> bool {
        match self {
            Self::Rebuild(Rebuild { reopen, .. }) | Self::Regroup(Regroup { reopen, .. }) => *reopen,
        }
    }

    pub fn moves_players(&self) -> bool {
        matches!(self, Self::Rebuild(order) if order.move_players)
    }

    pub fn refilters(&self) -> bool {
        matches!(self, Self::Rebuild(order) if order.names_filter())
    }

    /// The last period that it covers, as it was written.
    pub fn last(&self) -> &str {
        match self {
            Self::Rebuild(Rebuild { to: last, .. }) | Self::Regroup(Regroup { period: last, .. }) => last,
        }
    }

    /// Checks the task against a board and gives the periods that it covers, oldest first.
    pub fn periods(&self, board: &BoardSettings, now: DateTime<Utc>) -> Result<Vec<Period>, Fault> {
        let calendar = board.calendar();
        let resolve =
            |field: &str, period: &str| calendar.resolve(period, now).map_err(|cause| Fault::new(field, cause));
        match self {
            Self::Regroup(regroup) => {
                group::check_count(regroup.total_groups).map_err(|cause| Fault::new("total_groups", cause))?;
                Ok(vec![resolve("period", &regroup.period)?])
            }
            Self::Rebuild(rebuild) => {
                rebuild.policy.as_ref().map(Policy::to_sql).transpose().map_err(|fault| fault.within("policy"))?;
                rebuild.filter(&Filter::default()).check()?;
                rebuild.carry_over.map_or(Ok(()), check_carry_over)?;
                rebuild
                    .preview_id
                    .as_deref()
                    .map_or(Ok(()), check_id)
                    .map_err(|cause| Fault::new("preview_id", cause))?;
                if rebuild.move_players && !rebuild.reopen {
                    return Err(Fault::new("move_players", "needs reopen, since only a reopening changes an outcome"));
                }
                let (first, last) = (resolve("from", &rebuild.from)?, resolve("to", &rebuild.to)?);
                if last.label < first.label {
                    return Err(Fault::new("to", format!("{} is before {}", last.label, first.label)));
                }
                let range = calendar.onward(first).take_while(|period| period.label <= last.label);
                let periods: Vec<Period> = range.take(MAX_REBUILT_PERIODS + 1).collect();
                if periods.len() > MAX_REBUILT_PERIODS {
                    return Err(Fault::new("to", format!("one rebuild covers at most {MAX_REBUILT_PERIODS} periods")));
                }
                Ok(periods)
            }
        }
    }
}
