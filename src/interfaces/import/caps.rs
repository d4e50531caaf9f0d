//! Finds the undated rows that a daily cap would cut, since they are all dated to one day.

use std::io;

use chrono::{DateTime, Utc};

use super::repeats::{self, Repeats};
use crate::{
    engine::{Board, Engine},
    error::Result,
    rules::{event::Event, filter::Filter, tally::Measure},
};

/// A capped term of a period that undated rows fall in.
pub struct Cap {
    pub board: String,
    pub kind: String,
    pub most: u64,
    /// How many users' rows add up to more.
    pub users_over: u64,
    of: Measure,
    filter: Filter,
}

#[derive(Default)]
pub struct Caps {
    caps: Vec<Cap>,
    /// What each row adds, under a key that ends in its cap's index.
    additions: Option<Repeats>,
}

impl Caps {
    pub async fn at(engine: &Engine, boards: &[Board], time: DateTime<Utc>) -> Result<Self> {
        let mut caps = Vec::new();
        for board in boards.iter().filter(|board| board.settings.runs_at(time)) {
            let label = board.settings.calendar().at(time).label;
            if !board.keeps(&label) {
                continue;
            }
            let (_, period) = engine.period(&board.name, &label).await?;
            caps.extend(period.policy.terms().iter().filter_map(|term| {
                let (board, kind, filter) = (board.name.clone(), term.kind.clone(), period.filter.clone());
                Some(Cap { board, kind, most: term.daily_cap?.get(), users_over: 0, of: term.of, filter })
            }));
        }
        Ok(Self { caps, additions: None })
    }

    pub(super) fn add(&mut self, event: &Event) -> io::Result<()> {
        let counts = |(_, cap): &(u16, &Cap)| cap.kind == event.kind && cap.filter.takes(event);
        for (index, cap) in (0..).zip(&self.caps).filter(counts) {
            let mut key = repeats::key(&[&event.user_id]);
            key[14..].copy_from_slice(&index.to_le_bytes());
            let additions = match &mut self.additions {
                Some(additions) => additions,
                none => none.insert(Repeats::new()?),
            };
            additions.add(key, if cap.of == Measure::Count { 1 } else { event.amount.cast_unsigned() })?;
        }
        Ok(())
    }

    /// Those that would cut anybody's rows.
    pub(super) fn exceeded(self) -> io::Result<Vec<Cap>> {
        let Self { mut caps, additions: Some(additions) } = self else { return Ok(Vec::new()) };
        additions.sum(|[.., low, high], total| {
            let cap = &mut caps[usize::from(u16::from_le_bytes([low, high]))];
            cap.users_over += u64::from(total > i128::from(cap.most));
        })?;
        Ok(caps.into_iter().filter(|cap| cap.users_over > 0).collect())
    }
}
