//! Works out which periods each event counts in, from a writer's copy of the rules.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::CHUNK;
use crate::{
    engine::periods,
    error::Result,
    rules::{Fault, event::Event, filter::Filter, period::Period},
    store::{
        Board, BoardPeriod,
        boards::{self, jobs, periods::by_labels},
        events::batch::{Basis, Batch},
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
    /// For the periods that have yet to open.
    filter: Filter,
    /// Whether a job may be about to make a period count events that it does not.
    is_refiltering: bool,
    /// The labels of periods that were looked for, and had not opened.
    unopened: HashSet<String>,
    /// By start, so that an instant finds its period without a calendar.
    periods: BTreeMap<Option<DateTime<Utc>>, BoardPeriod>,
    /// Events that occurred before this are late.
    late_before: Option<DateTime<Utc>>,
}

impl BoardPeriods {
    fn is_late(&self, event: &Event) -> bool {
        let is_due = Some(event.occurred_at) < self.late_before
            || self
                .period_of(event)
                .is_some_and(|period| period.results.is_some() || self.board.is_sealed(period.label()));
        is_due && self.takes(event)
    }

    fn takes(&self, event: &Event) -> bool {
        let filter = self.period_of(event).map_or(&self.filter, |period| &period.filter);
        self.board.settings.runs_at(event.occurred_at) && filter.takes(event)
    }

    fn counts(&self, event: &Event) -> bool {
        self.takes(event) && !self.is_late(event)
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

    /// An open period may have a filter of its own, so this learns those of events that would open none.
    async fn look_up(&mut self, conn: &mut PgConnection, events: &[&Event]) -> Result<()> {
        let calendar = self.board.settings.calendar();
        let unknown = events.iter().filter(|event| self.period_of(event).is_none() && !self.counts(event));
        let labels: HashSet<String> = unknown.map(|event| calendar.at(event.occurred_at).label).collect();
        let labels: Vec<String> =
            labels.into_iter().filter(|label| self.board.keeps(label) && !self.unopened.contains(label)).collect();
        if !labels.is_empty() {
            let found = by_labels(conn, self.board.id, &labels).await?;
            self.periods.extend(found.into_iter().map(|period| (period.bounds.starts_at, period)));
            self.unopened.extend(labels);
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
        let refiltering = jobs::refiltering_boards(conn).await?;
        let boards = boards::all(conn).await?.into_iter().map(|board| BoardPeriods {
            filter: board.settings.filter(),
            is_refiltering: refiltering.contains(&board.id),
            unopened: HashSet::new(),
            periods: BTreeMap::new(),
            late_before: None,
            board,
        });
        Ok(Self { basis, boards: boards.collect() })
    }

    /// Sets the moment at which the next batch is received.
    pub fn set_time(&mut self, now: DateTime<Utc>) {
        for entry in &mut self.boards {
            entry.late_before = entry.board.last_late(now).and_then(|period| period.ends_at);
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
        let (events, mut rows) = (events.iter().filter(|event| !self.basis.ignores(event)), 0);
        for entry in &self.boards {
            let (Board { name, .. }, periods) = (&entry.board, entry.periods_touched(events.clone()).len());
            if periods > CHUNK {
                let cause = format!("one request may touch at most {CHUNK} periods of the board {name}");
                return Err(Fault::new("occurred_at", cause));
            }
            rows += events.clone().filter(|event| entry.counts(event)).count() + periods * ROWS_PER_PERIOD;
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
            if entry.periods.len().max(entry.unopened.len()) > MAX_REMEMBERED_PERIODS {
                entry.periods.clear();
                entry.unopened.clear();
            }
            entry.look_up(conn, events).await?;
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

    /// The periods that an event waits for if a job holds them, each with whether it counts there. A rebuild may be
    /// about to make it count where it does not.
    pub fn periods_of<'a>(&'a self, event: &'a Event) -> impl Iterator<Item = (&'a BoardPeriod, bool)> {
        self.boards.iter().filter_map(|entry| {
            let (period, counts) = (entry.period_of(event)?, entry.counts(event));
            (counts || entry.is_refiltering && period.results.is_none()).then_some((period, counts))
        })
    }

    pub fn board_of(&self, period: &BoardPeriod) -> &str {
        self.boards.iter().find(|entry| entry.board.id == period.board_id).map_or("", |entry| &entry.board.name)
    }

    pub fn batch<'a>(&'a self, events: &[&'a Event]) -> Batch<'a> {
        let mut batch = Batch { events: events.to_vec(), ..Batch::default() };
        let mut indexes = HashMap::new();
        for event in events {
            let counts_in = self.periods_of(event).filter_map(|(period, counts)| {
                let index = indexes.entry(period.id).or_insert_with(|| {
                    batch.periods.push(period);
                    batch.periods.len() - 1
                });
                counts.then_some(*index)
            });
            batch.counts_in.push(counts_in.collect());
            let missed = self.boards.iter().filter(|entry| entry.is_late(event));
            batch.late_on.push(missed.map(|entry| entry.board.id).collect());
        }
        batch
    }
}
