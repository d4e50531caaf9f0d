//! Works out which periods hear each event, from a writer's copy of the rules.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::CHUNK;
use crate::{
    error::Result,
    rules::{Fault, event::Event, period::Span},
    store::{
        boards::{self, Board},
        changes,
        ledger::Batch,
        periods::{self, Opening, Period},
    },
};

const MAX_REMEMBERED_PERIODS: usize = 5_000;

/// Boards and periods as of one `rules_version`. The statement that stores a batch checks that
/// version under its locks, so an outdated copy costs a retry and never a wrong score.
pub struct Rules {
    pub version: i32,
    boards: Vec<BoardRules>,
}

struct BoardRules {
    board: Board,
    /// By start, so that an instant finds its period without a calendar.
    periods: BTreeMap<Option<DateTime<Utc>>, Period>,
}

impl BoardRules {
    fn period_of(&self, event: &Event) -> Option<&Period> {
        let (_, period) = self.periods.range(..=Some(event.occurred_at)).next_back()?;
        Some(period).filter(|period| period.span.contains(event.occurred_at))
    }

    /// The distinct periods that the events count in.
    fn spans<'a>(&self, events: impl Iterator<Item = &'a Event>) -> Vec<Span> {
        let settings = &self.board.settings;
        let mut spans: BTreeMap<Option<DateTime<Utc>>, Span> = BTreeMap::new();
        for event in events.filter(|event| settings.hears(&event.kind)) {
            let nearest = spans.range(..=Some(event.occurred_at)).next_back();
            if !nearest.is_some_and(|(_, span)| span.contains(event.occurred_at)) {
                let span = settings.calendar().at(event.occurred_at);
                spans.insert(span.starts_at, span);
            }
        }
        spans.into_values().filter(|span| self.board.keeps(&span.label)).collect()
    }
}

impl Rules {
    pub async fn load(conn: &mut PgConnection) -> Result<Self> {
        // The version is read first, so whatever is read after it is at least as new.
        let version = changes::rules_version(conn).await?;
        let boards = boards::all(conn).await?.into_iter();
        Ok(Self { version, boards: boards.map(|board| BoardRules { board, periods: BTreeMap::new() }).collect() })
    }

    /// Refuses a submission that would open periods without end.
    pub fn check_spread(&self, events: &[Event]) -> Result<(), Fault> {
        let too_wide = |rules: &&BoardRules| events.len() > CHUNK && rules.spans(events.iter()).len() > CHUNK;
        match self.boards.iter().find(too_wide) {
            None => Ok(()),
            Some(BoardRules { board, .. }) => Err(Fault::new(
                "occurred_at",
                format!("one request may touch at most {CHUNK} periods of the board {}", board.name),
            )),
        }
    }

    /// Learns every period that the events count in, opening those that are new.
    pub async fn open_periods(&mut self, conn: &mut PgConnection, events: &[&Event]) -> Result<()> {
        for rules in &mut self.boards {
            if rules.periods.len() > MAX_REMEMBERED_PERIODS {
                rules.periods.clear();
            }
            let unknown = rules.spans(events.iter().copied().filter(|event| rules.period_of(event).is_none()));
            if !unknown.is_empty() {
                let openings: Vec<Opening> = unknown.into_iter().map(|span| Opening { span, arriving: 0 }).collect();
                let opened = periods::open(conn, rules.board.id, openings).await?;
                rules.periods.extend(opened.into_iter().map(|period| (period.span.starts_at, period)));
            }
        }
        Ok(())
    }

    pub fn periods_of<'a>(&'a self, event: &'a Event) -> impl Iterator<Item = &'a Period> {
        let hearing = self.boards.iter().filter(|rules| rules.board.settings.hears(&event.kind));
        hearing.filter_map(|rules| rules.period_of(event))
    }

    pub fn batch<'a>(&'a self, events: &[&'a Event]) -> Batch<'a> {
        let mut batch = Batch { events: events.to_vec(), ..Batch::default() };
        let mut places = HashMap::new();
        for event in events {
            let heard_in = self.periods_of(event).map(|period| {
                *places.entry(period.id).or_insert_with(|| {
                    batch.periods.push(period);
                    batch.periods.len() - 1
                })
            });
            batch.heard_in.push(heard_in.collect());
        }
        batch
    }
}
