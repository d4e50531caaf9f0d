//! The first pass over the files, and what it learns for the second.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufReader, Read},
    os::unix::fs::FileExt,
};

use anyhow::{Context, anyhow, ensure};
use indicatif::ProgressBar;

use super::{
    arrivals::Arrivals,
    caps::{Cap, Caps},
    repeats::{self, Key, Repeats},
    rows::{Reading, Row},
    seating::{self, Taker},
    source::Source,
};
use crate::{
    engine::{Board, BoardId, Opening},
    rules::{
        event::{Event, Field},
        pruning::gone,
    },
};

/// Starts the id of a row that came without one.
pub(super) const DERIVED: &str = "import-";
/// Marks the tag of a row that came with an id.
const OWN_ID: u64 = 1 << 63;

pub struct Survey {
    pub rows: u64,
    /// How many of them are from before `pruned_before`.
    pub too_old: u64,
    /// For each field that has a default, how many rows lack it where that may be an oversight. Where no row has
    /// a place for it and no column is left over, that is the files' design.
    pub gaps: Vec<(Field, u64)>,
    /// Each file's columns that hold no field of an event.
    pub unused_columns: Vec<(String, Vec<String>)>,
    /// By board id: the periods that the rows fall in, and how many users each gets.
    pub openings: BTreeMap<BoardId, Vec<Opening>>,
    /// Those that would cut undated rows.
    pub exceeded_caps: Vec<Cap>,
    /// How many rows have the user, id and kind of an earlier one.
    pub repeated_ids: u64,
    /// The first board that seats users of these rows in the order of their arrival.
    pub(super) in_waves: Option<Board>,
    sources: Vec<Source>,
    pub(super) reading: Reading,
    /// Four bytes a row: how many rows with its id come before it, or without one how many identical rows in its file.
    twins: File,
}

impl Survey {
    pub(super) fn take(
        sources: Vec<Source>,
        reading: Reading,
        boards: &[Board],
        mut caps: Caps,
        progress: &ProgressBar,
    ) -> anyhow::Result<Self> {
        progress.set_length(sources.iter().map(|source| source.bytes).sum());
        let (mut identities, mut arrivals) = (Repeats::new()?, Arrivals::new(boards)?);
        let (mut rows, mut too_old, mut unused_columns) = (0, 0, Vec::new());
        let mut gaps = [Field::Amount, Field::Kind, Field::OccurredAt].map(|field| (field, 0, false));
        for (file_number, source) in sources.iter().enumerate() {
            let file_number = file_number.to_string();
            let mut note = |row: Row| {
                let Event { user_id, event_id, kind, occurred_at, .. } = &row.event;
                match row.has(Field::EventId) {
                    _ if reading.is_totals => {
                        identities.add(repeats::key(&[user_id, kind, &occurred_at.to_string()]), rows)?
                    }
                    true => identities.add(repeats::key(&[user_id, event_id, kind]), rows | OWN_ID)?,
                    false => {
                        identities.add(repeats::key(&[&file_number, &hex::encode(content(&row, &reading))]), rows)?
                    }
                }
                rows += 1;
                for (field, lacking, is_expected) in &mut gaps {
                    *lacking += u64::from(!row.has(*field));
                    *is_expected |= row.expects(*field);
                }
                if let Some(time) = reading.pruned_before.filter(|time| row.event.occurred_at < *time) {
                    let dated_at = row.event.occurred_at;
                    ensure!(row.has(Field::OccurredAt), "--period would date it {dated_at:?}, and {}", gone(time));
                    too_old += 1;
                    return Ok(());
                }
                if !row.has(Field::OccurredAt) {
                    caps.add(&row.event)?;
                }
                arrivals.add(&row.event)
            };
            let unused = reading.read(source, progress, &mut note);
            let unused = unused.with_context(|| format!("nothing was stored: {}", source.name))?;
            // Under a name that no guard knows, the amount or the time may be among them.
            for (field, _, is_expected) in &mut gaps {
                *is_expected |= *field != Field::Kind && !unused.is_empty() && reading.mapping.source(*field).is_none();
            }
            unused_columns.push((source.name.clone(), unused));
        }

        let (twins, mut repeated_ids, mut second_total) = (tempfile::tempfile()?, 0, None);
        twins.set_len(rows * 4)?;
        identities.count(|tag, before| {
            second_total = second_total.or((reading.is_totals && before > 0).then_some(tag));
            repeated_ids += u64::from(tag & OWN_ID != 0 && before > 0);
            if before == 0 { Ok(()) } else { twins.write_all_at(&before.to_le_bytes(), (tag & !OWN_ID) * 4) }
        })?;
        if let Some(row) = second_total {
            return Err(refuse_second_total(&sources, &reading, row));
        }
        let gaps = gaps.into_iter().filter(|(_, lacking, is_expected)| *lacking > 0 && *is_expected);
        let gaps = gaps.map(|(field, lacking, _)| (field, lacking)).collect();
        let (openings, exceeded_caps) = (arrivals.count()?, caps.exceeded()?);
        let in_waves =
            boards.iter().find(|board| board.settings.groups_per_wave.is_some() && openings.contains_key(&board.id));
        Ok(Self {
            in_waves: in_waves.cloned(),
            rows,
            too_old,
            gaps,
            unused_columns,
            openings,
            exceeded_caps,
            repeated_ids,
            sources,
            reading,
            twins,
        })
    }

    /// Passes on the events in the order in which they are to be stored.
    pub(super) fn replay(&self, mut sink: impl FnMut(Event) -> anyhow::Result<()>) -> anyhow::Result<()> {
        match &self.in_waves {
            Some(board) => seating::in_order(board, |take| self.read_again(take), sink),
            None => self.read_again(&mut |event, _| sink(event)),
        }
    }

    /// A row without an id gets one from its content and its number among identical rows, so that both of two twins
    /// count, and a sorted or extended file adds no repeat.
    fn read_again(&self, take: Taker<'_>) -> anyhow::Result<()> {
        let mut twins = BufReader::new(&self.twins);
        let mut identify = |mut row: Row| {
            let mut before = [0; 4];
            twins.read_exact(&mut before)?;
            if !row.has(Field::EventId) {
                row.event.event_id = format!(
                    "{DERIVED}{}-{}",
                    hex::encode(content(&row, &self.reading)),
                    u32::from_le_bytes(before) + 1
                );
            }
            let is_repeat = row.has(Field::EventId) && before != [0; 4];
            take(row.event, is_repeat)
        };
        for source in &self.sources {
            self.reading.read(source, &ProgressBar::hidden(), &mut identify).with_context(|| source.name.clone())?;
        }
        Ok(())
    }
}

/// Only a row's number is left of it, so the files are read again for its user.
fn refuse_second_total(sources: &[Source], reading: &Reading, mut rows_before: u64) -> anyhow::Error {
    let each = if reading.undated.is_some() { "kind" } else { "kind and time" };
    let mut stop = |row: Row| {
        let user_id = row.event.user_id;
        ensure!(rows_before > 0, "with --totals a user has one row for each {each}, and {user_id:?} has a second one");
        rows_before -= 1;
        Ok(())
    };
    let refusal = |source: &Source| {
        let outcome = reading.read(source, &ProgressBar::hidden(), &mut stop);
        outcome.with_context(|| format!("nothing was stored: {}", source.name)).err()
    };
    sources.iter().find_map(refusal).unwrap_or_else(|| anyhow!("nothing was stored: a file changed while it was read"))
}

/// Ids that are in ledgers depend on this: it must never change.
fn content(row: &Row, reading: &Reading) -> Key {
    let Event { user_id, kind, amount, occurred_at, metadata, .. } = &row.event;
    let when = match &reading.undated {
        Some((label, _)) if !row.has(Field::OccurredAt) => label.clone(),
        _ => occurred_at.timestamp_micros().to_string(),
    };
    repeats::key(&[user_id, kind, &amount.to_string(), &when, metadata.as_deref().unwrap_or_default()])
}
