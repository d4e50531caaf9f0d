//! Which settings go together.

use std::num::NonZeroU32;

use chrono::TimeDelta;

use super::BoardSettings;
use crate::rules::{
    Fault, Number,
    calendar_settings::{TimeOfDay, Weekday},
    closing::MAX_CLOSE_AFTER,
    division::MAX_GROUPS_PER_WAVE,
    group,
    idleness::MAX_IDLE_PERIODS,
    league,
    notification::MAX_NOTIFY_EVERY,
    period::Window,
    scoring::Scoring,
    text::{check_kind, excerpt},
};

const MAX_EXPECTED_PLAYERS: u64 = 2_000_000_000;
const MAX_KEPT_PERIODS: u32 = 100_000;
const MAX_REMINDERS: usize = 5;
const LONGEST_REMINDER: TimeDelta = TimeDelta::days(366);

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
        self.check_segments()?;
        self.check_idleness()?;
        self.check_closing()?;
        self.check_notifications()?;
        self.policy.to_sql().map_err(|fault| fault.within("policy"))?;
        check_carry_over(self.carry_over)?;
        Scoring { policy: &self.policy, order: self.order() }.check(&self.filter(), self.carry_over, self.window)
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
        league::check(leagues, group_size, self.direction)
    }

    fn check_segments(&self) -> Result<(), Fault> {
        let Some(name) = &self.segment_by else { return Ok(()) };
        let cause = match check_kind(name) {
            Err(cause) => cause,
            Ok(()) if self.total_groups.is_some() => "cannot be combined with total_groups".to_owned(),
            Ok(()) if self.carry_over.0 != 0.0 => "cannot be combined with carry_over".to_owned(),
            Ok(()) if self.group_size.is_some() && self.groups_per_wave.is_none() => {
                "needs groups_per_wave, for groups within each segment, or a null group_size, for one ranking each"
                    .to_owned()
            }
            Ok(()) => return Ok(()),
        };
        Err(Fault::new("segment_by", cause))
    }

    fn check_idleness(&self) -> Result<(), Fault> {
        match (self.demote_idle, &self.idle_floor) {
            (Some(_), _) if self.leagues.is_none() => Err(Fault::new("demote_idle", "needs leagues")),
            (Some(periods), _) if periods.get() > MAX_IDLE_PERIODS => {
                Err(Fault::new("demote_idle", format!("must be 1 to {MAX_IDLE_PERIODS}, or null")))
            }
            (_, Some(floor)) if self.level_of(floor).is_none() => {
                Err(Fault::new("idle_floor", format!("{:?} is not one of the board's leagues", excerpt(floor))))
            }
            _ => Ok(()),
        }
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

    fn check_notifications(&self) -> Result<(), Fault> {
        if self.notify_every.is_some_and(|seconds| seconds.get() > MAX_NOTIFY_EVERY) {
            return Err(Fault::new("notify_every", format!("must be 1 to {MAX_NOTIFY_EVERY} seconds, or null")));
        }
        let reminders = self.remind_before.as_deref().unwrap_or_default();
        if reminders.len() > MAX_REMINDERS {
            return Err(Fault::new("remind_before", format!("must hold at most {MAX_REMINDERS} numbers of seconds")));
        } else if !reminders.is_empty() && self.window == Window::All && self.ends_at.is_none() {
            let cause = "cannot be combined with the window all, which has no end without ends_at";
            return Err(Fault::new("remind_before", cause));
        }
        let longest = self.window.shortest().unwrap_or(LONGEST_REMINDER).num_seconds();
        for (index, seconds) in reminders.iter().enumerate() {
            let refuse = |cause: String| Err(Fault::new(format!("remind_before[{index}]"), cause));
            if !(1..=longest).contains(&i64::from(*seconds)) {
                return refuse(format!("must be 1 to {longest} seconds with the window {}", self.window.name()));
            } else if reminders[..index].contains(seconds) {
                return refuse(format!("{seconds} is in the list twice"));
            }
        }
        Ok(())
    }
}

pub fn check_carry_over(share: Number) -> Result<(), Fault> {
    if (0.0..1.0).contains(&share.0) { Ok(()) } else { Err(Fault::new("carry_over", "must be at least 0 and below 1")) }
}
