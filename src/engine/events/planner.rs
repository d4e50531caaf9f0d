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
        boards::{self, Board},
        ledger::{Basis, Batch},
        periods::BoardPeriod,
    },
};

const MAX_REMEMBERED_PERIODS: usize = 5_000;
/// The most that one submission may ask for, in score rows.
const MAX_ROWS: usize = 500_000;
/// Opening a period costs about as much as writing so many.
const ROWS_PER_PERIOD: usize = 20;

/// Boards and periods as of one `rules_version`. The statement that stores a batch checks that
/// version under its locks, so an outdated copy costs a retry and never a wrong score.
pub struct Planner {
    pub basis: Basis,
    boards: Vec<BoardPeriods>,
}

struct BoardPeriods {
    board: Board,
    /// By start, so that an instant finds its period without a calendar.
    periods: BTreeMap<Option<DateTime<Utc>>, BoardPeriod>,
    /// Events that occurred before this are late.
    shut_until: Option<DateTime<Utc>>,
}

impl BoardPeriods {
    fn is_late(&self, event: &Event) -> bool {
        let is_shut = Some(event.occurred_at) < self.shut_until
            || self.period_of(event).is_some_and(|period| period.results.is_some());
        is_shut && self.board.settings.counts(&event.kind)
    }

    fn counts(&self, event: &Event) -> bool {
        self.board.settings.counts(&event.kind) && !self.is_late(event)
    }

    fn period_of(&self, event: &Event) -> Option<&BoardPeriod> {
        let (_, period) = self.periods.range(..=Some(event.occurred_at)).next_back()?;
        Some(period).filter(|period| period.bounds.contains(event.occurred_at))
    }

    async fn open(&mut self, conn: &mut PgConnection, unknown: Vec<Period>) -> Result<()> {
        if !unknown.is_empty() {
            let opened = periods::open(conn, self.board.id, unknown.into_iter().map(Into::into).collect()).await?;
            self.periods.extend(opened.into_iter().map(|period| (period.bounds.starts_at, period)));
        }
        Ok(())
    }

    /// The distinct periods that the events count in.
    fn periods_touched<'a>(&self, events: impl Iterator<Item = &'a Event>) -> Vec<Period> {
        let settings = &self.board.settings;
        let mut periods: BTreeMap<Option<DateTime<Utc>>, Period> = BTreeMap::new();
        for event in events.filter(|event| self.counts(event)) {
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
        let basis = Basis::read(conn).await?;
        let boards = boards::all(conn).await?.into_iter();
        Ok(Self {
            basis,
            boards: boards.map(|board| BoardPeriods { board, periods: BTreeMap::new(), shut_until: None }).collect(),
        })
    }

    /// Sets the moment at which the next batch is received.
    pub fn set_time(&mut self, now: DateTime<Utc>) {
        for entry in &mut self.boards {
            entry.shut_until = entry.board.last_shut(now).and_then(|period| period.ends_at);
        }
    }

    pub fn boards(&self) -> usize {
        self.boards.len()
    }

    /// The score rows that a submission stands for, or a bound on them if that is within `little`.
    /// Refuses one that asks for too much.
    pub fn work(&self, events: &[Event], little: usize) -> Result<usize, Fault> {
        let at_most = events.len() * self.boards.len() * (1 + ROWS_PER_PERIOD);
        if at_most <= little && events.len() <= CHUNK {
            return Ok(at_most);
        }
        let mut rows = 0;
        for entry in &self.boards {
            let (Board { name, .. }, periods) = (&entry.board, entry.periods_touched(events.iter()).len());
            if periods > CHUNK {
                let cause = format!("one request may touch at most {CHUNK} periods of the board {name}");
                return Err(Fault::new("occurred_at", cause));
            }
            rows += events.iter().filter(|event| entry.counts(event)).count() + periods * ROWS_PER_PERIOD;
            if rows > MAX_ROWS {
                let cause = format!(
                    "one request may score at most {MAX_ROWS} times, counting each event once a board \
                     and each period as {ROWS_PER_PERIOD}; send fewer events at once"
                );
                return Err(Fault::new("", cause));
            }
        }
        Ok(rows)
    }

    /// Learns every period that the events count in, opening those that are new.
    pub async fn open_periods(&mut self, conn: &mut PgConnection, events: &[&Event]) -> Result<()> {
        for entry in &mut self.boards {
            if entry.periods.len() > MAX_REMEMBERED_PERIODS {
                entry.periods.clear();
            }
            let unknown =
                entry.periods_touched(events.iter().copied().filter(|event| entry.period_of(event).is_none()));
            if unknown.is_empty() {
                continue;
            }
            entry.open(conn, unknown).await?;
            let neighbours = events.iter().filter(|event| entry.period_of(event).is_none()).filter_map(|event| {
                let label = entry.counts(event).then(|| entry.board.settings.calendar().at(event.occurred_at).label)?;
                let stored = entry.periods.values().find(|period| period.label() == label)?;
                periods::neighbour_at(&entry.board, &stored.bounds, event.occurred_at)
            });
            let neighbours = neighbours.filter(|period| entry.board.keeps(&period.label)).collect();
            entry.open(conn, neighbours).await?;
        }
        Ok(())
    }

    pub fn periods_of<'a>(&'a self, event: &'a Event) -> impl Iterator<Item = &'a BoardPeriod> {
        let counting = self.boards.iter().filter(|entry| entry.counts(event));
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
            batch
                .late_on
                .push(self.boards.iter().filter(|entry| entry.is_late(event)).map(|entry| entry.board.id).collect());
        }
        batch
    }
}
