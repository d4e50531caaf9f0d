//! Events from files, in two passes: the first checks every row and stores nothing, the second
//! stores. Memory does not grow with the files.

mod caps;
mod cells;
mod columns;
mod json;
mod repeats;
mod rows;
mod scale;
mod source;
mod survey;
mod table;
mod totals;

use std::{path::PathBuf, sync::Arc};

use anyhow::Context;
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use tokio::{sync::mpsc, task::spawn_blocking};

pub use self::{
    caps::{Cap, Caps},
    rows::Reading,
    scale::Scale,
    survey::Survey,
};
use self::{source::Source, survey::DERIVED, totals::Earlier};
use crate::{
    engine::{Board, CHUNK, Engine, Receipt, WRITERS},
    rules::event::Event,
};

#[derive(Debug, Default)]
pub struct Totals {
    pub accepted: usize,
    pub duplicates: usize,
    pub ignored: usize,
    pub late: usize,
    pub conflicts: usize,
    /// Undated rows that were added to those of an earlier import.
    pub additions: usize,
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
        let sources = paths.iter().map(|path| Source::open(path)).collect::<anyhow::Result<_>>()?;
        Survey::take(sources, reading, &boards, caps, &progress)
    };
    spawn_blocking(survey).await?
}

/// The second pass. Each chunk commits by itself, and a repeat is recognised by its ids, so an
/// interrupted import is finished by running it again.
pub async fn store(mut survey: Survey, engine: &Arc<Engine>, progress: &ProgressBar) -> anyhow::Result<Totals> {
    let _writers = engine.start_writers();
    for (board_id, openings) in std::mem::take(&mut survey.openings) {
        engine.prepare_periods(board_id, openings).await?;
    }

    // Chunks commit side by side, unless that could change which version of an event comes first.
    let in_flight = if survey.repeats_an_id || survey.reading.is_totals { 1 } else { WRITERS + 1 };
    let Reading { undated, is_totals, now, .. } = &survey.reading;
    let (undated, is_totals, started) = (undated.clone(), *is_totals, *now);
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

    let mut totals = Totals::default();
    let chunks = stream::poll_fn(|context| receiver.poll_recv(context));
    let store_chunk = async |chunk: Vec<Event>| -> crate::error::Result<_> {
        let additions = match &undated {
            Some((label, time)) if is_totals => {
                return Earlier::of(engine, &chunk, label, *time).await?.replace_with(engine, chunk).await;
            }
            // Rows with ids of their own are no totals, and asking the ledger would slow their import by a third.
            Some((label, time)) if chunk.iter().any(|row| row.event_id.starts_with(DERIVED)) => {
                Earlier::of(engine, &chunk, label, *time).await?.count_additions(&chunk, started)
            }
            _ => 0,
        };
        Ok((engine.submit_in_parts(Arc::new(chunk)).await?, additions))
    };
    let mut receipts = chunks.map(store_chunk).buffered(in_flight);
    while let Some((Receipt { accepted, duplicates, ignored, late, conflicts, .. }, additions)) = receipts
        .try_next()
        .await
        .context("the import stopped; run it again to finish it, and nothing will count twice")?
    {
        totals.accepted += accepted;
        totals.duplicates += duplicates;
        totals.ignored += ignored;
        totals.late += late;
        totals.additions += additions;
        totals.conflicts += conflicts.len();
        progress.inc((accepted + duplicates + ignored) as u64);
    }
    reader.await??;
    Ok(totals)
}
