//! Events from files, in two passes: the first checks every row and stores nothing, the second
//! stores. Memory does not grow with the files.

mod additions;
mod amounts;
mod arrivals;
mod caps;
mod cells;
mod columns;
mod json;
mod lists;
mod members;
mod repeats;
mod rows;
mod seating;
mod source;
mod survey;
mod table;
mod totals;
mod workbook;

use std::{path::PathBuf, sync::Arc};

use anyhow::Context;
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use tokio::{sync::mpsc, task::spawn_blocking};

pub use self::{
    additions::Additions,
    amounts::{Amounts, Scale},
    caps::{Cap, Caps},
    lists::{List, Members},
    rows::Reading,
    source::Layout,
    survey::Survey,
    totals::TOTAL,
};
use self::{additions::Sample, source::Source};
use crate::{
    engine::{Board, CHUNK, Engine, Receipt, Seating, WRITERS},
    rules::event::Event,
};

#[derive(Debug, Default)]
pub struct Totals {
    pub accepted: usize,
    pub duplicates: usize,
    pub ignored: usize,
    pub late: usize,
    pub conflicts: usize,
    /// Totals that were left as they were, since their period is in review.
    pub held_back: usize,
    pub additions: Additions,
}

/// The first pass.
pub async fn check(
    paths: Vec<PathBuf>,
    reading: Reading,
    boards: Vec<Board>,
    caps: Caps,
    progress: ProgressBar,
) -> anyhow::Result<Survey> {
    let survey = move || {
        let sources = paths.iter().map(|path| Source::open(path, &reading.layout)).collect::<anyhow::Result<_>>()?;
        Survey::take(sources, reading, &boards, caps, &progress)
    };
    spawn_blocking(survey).await?
}

/// The second pass. Each chunk commits by itself, and a repeat is recognised by its ids, so an
/// interrupted import is finished by running it again.
pub async fn store(mut survey: Survey, engine: &Arc<Engine>, progress: &ProgressBar) -> anyhow::Result<Totals> {
    let _writers = engine.start_writers(Seating::ByHash);
    for (board_id, openings) in std::mem::take(&mut survey.openings) {
        engine.prepare_periods(board_id, openings).await?;
    }

    // Chunks commit side by side, unless that could change which version of an event, or which newcomer, comes first.
    let is_ordered = survey.repeated_ids > 0 || survey.reading.is_totals || survey.in_waves.is_some();
    let in_flight = if is_ordered { 1 } else { WRITERS + 1 };
    let Reading { undated, is_totals, now, .. } = &survey.reading;
    let (label, is_totals, started) = (undated.clone().map(|(label, _)| label), *is_totals, *now);
    let (sender, mut receiver) = mpsc::channel::<Vec<Event>>(1);
    let reader = spawn_blocking(move || {
        let mut chunk = Vec::with_capacity(CHUNK);
        survey.replay(|event| {
            chunk.push(event);
            if chunk.len() == CHUNK {
                sender.blocking_send(std::mem::replace(&mut chunk, Vec::with_capacity(CHUNK)))?;
            }
            Ok(())
        })?;
        anyhow::Ok(sender.blocking_send(chunk)?)
    });

    let (mut totals, mut sample) = (Totals::default(), Sample::default());
    let chunks = stream::poll_fn(|context| receiver.poll_recv(context));
    let store_chunk = async |chunk: Vec<Event>| -> crate::error::Result<_> {
        let (events, outdated, held_back) = match is_totals {
            true => totals::replacing(engine, chunk, label.as_deref()).await?,
            false => (chunk, Vec::new(), 0),
        };
        let events = Arc::new(events);
        let receipt = engine.submit_in_parts(events.clone()).await?;
        totals::void(engine, outdated, &receipt).await?;
        Ok((receipt, events, held_back))
    };
    let mut receipts = chunks.map(store_chunk).buffered(in_flight);
    while let Some((Receipt { accepted, duplicates, ignored, late, conflicts, .. }, events, held_back)) = receipts
        .try_next()
        .await
        .context("the import stopped; run it again to finish it, and nothing will count twice")?
    {
        totals.accepted += accepted;
        totals.duplicates += duplicates;
        totals.ignored += ignored;
        totals.late += late;
        totals.held_back += held_back;
        if accepted > 0 {
            sample.add(&events);
        }
        totals.conflicts += conflicts.len();
        progress.inc((accepted + duplicates + ignored + held_back) as u64);
    }
    reader.await??;
    Ok(Totals { additions: sample.count(engine, started).await?, ..totals })
}
