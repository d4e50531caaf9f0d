//! Works out which periods each event counts in, from a writer's copy of the rules.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::CHUNK;
use crate::{
    engine::periods,
    error::Result,
    rules::{Fault, event::Event, period::Period},
    store::{
        RulesVersion,
        boards::{self, Board},
        changes,
        ledger::Batch,
        periods::BoardPeriod,
    },
};

const MAX_REMEMBERED_PERIODS: usize = 5_000;

/// Boards and periods as of one `rules_version`. The statement that stores a batch checks that
/// version under its locks, so an outdated copy costs a retry and never a wrong score.
pub struct Planner {
    pub version: RulesVersion,
    boards: Vec<BoardPeriods>,
}

struct BoardPeriods {
    board: Board,
    /// By start, so that an instant finds its period without a calendar.
    periods: BTreeMap<Option<DateTime<Utc>>, BoardPeriod>,
}

impl BoardPeriods {
    fn period_of(&self, event: &Event) -> Option<&BoardPeriod> {
        let (_, period) = self.periods.range(..=Some(event.occurred_at)).next_back()?;
        Some(period).filter(|period| period.bounds.contains(event.occurred_at))
    }

    /// The distinct periods that the events count in.
    fn periods_touched<'a>(&self, events: impl Iterator<Item = &'a Event>) -> Vec<Period> {
        let settings = &self.board.settings;
        let mut periods: BTreeMap<Option<DateTime<Utc>>, Period> = BTreeMap::new();
        for event in events.filter(|event| settings.counts(&event.kind)) {
            let nearest = periods.range(..=Some(event.occurred_at)).next_back();
            if !nearest.is_some_and(|(_, period)| period.contains(event.occurred_at)) {
                let period = settings.calendar().at(event.occurred_at);
                periods.insert(period.starts_at, period);
            }
        }
        periods.into_values().filter(|period| self.board.keeps(&period.label)).collect()
    }
}

impl Planner {
    pub async fn load(conn: &mut PgConnection) -> Result<Self> {
        // The version is read first, so whatever is read after it is at least as new.
        let version = changes::rules_version(conn).await?;
        let boards = boards::all(conn).await?.into_iter();
        Ok(Self { version, boards: boards.map(|board| BoardPeriods { board, periods: BTreeMap::new() }).collect() })
    }

    /// Refuses a submission that would open periods without end.
    pub fn check_spread(&self, events: &[Event]) -> Result<(), Fault> {
        let too_wide =
            |entry: &&BoardPeriods| events.len() > CHUNK && entry.periods_touched(events.iter()).len() > CHUNK;
        match self.boards.iter().find(too_wide) {
            None => Ok(()),
            Some(BoardPeriods { board, .. }) => Err(Fault::new(
                "occurred_at",
                format!("one request may touch at most {CHUNK} periods of the board {}", board.name),
            )),
        }
    }

    /// Learns every period that the events count in, opening those that are new.
    pub async fn open_periods(&mut self, conn: &mut PgConnection, events: &[&Event]) -> Result<()> {
        for entry in &mut self.boards {
            if entry.periods.len() > MAX_REMEMBERED_PERIODS {
                entry.periods.clear();
            }
            let unknown =
                entry.periods_touched(events.iter().copied().filter(|event| entry.period_of(event).is_none()));
            if !unknown.is_empty() {
                let openings = unknown.into_iter().map(Into::into).collect();
                let opened = periods::open(conn, entry.board.id, openings).await?;
                entry.periods.extend(opened.into_iter().map(|period| (period.bounds.starts_at, period)));
            }
        }
        Ok(())
    }

    pub fn periods_of<'a>(&'a self, event: &'a Event) -> impl Iterator<Item = &'a BoardPeriod> {
        let counting = self.boards.iter().filter(|entry| entry.board.settings.counts(&event.kind));
        counting.filter_map(|entry| entry.period_of(event))
    }

    pub fn batch<'a>(&'a self, events: &[&'a Event]) -> Batch<'a> {
        let mut batch = Batch { events: events.to_vec(), ..Batch::default() };
        let mut indexes = HashMap::new();
        for event in events {
            let counts_in = self.periods_of(event).map(|period| {
                *indexes.entry(period.id).or_insert_with(|| {
                    batch.periods.push(period);
                    batch.periods.len() - 1
                })
            });
            batch.counts_in.push(counts_in.collect());
        }
        batch
    }
}
