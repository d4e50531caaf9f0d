//! Takes what is waiting, commits it as one batch, and answers each submission.

use std::{sync::Arc, time::Instant};

use sqlx::PgConnection;

use super::{
    planner::Planner,
    queue::{Outcome, Submission},
    receipt::{Receipt, fates, receipt},
};
use crate::{
    engine::Engine,
    error::{Error, Result},
    rules::event::Event,
    store::{
        changes::Change,
        ledger::{self, Batch, Recorded},
    },
};

pub struct Writer {
    engine: Arc<Engine>,
    planner: Option<Planner>,
}

impl Writer {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine, planner: None }
    }

    pub async fn run(mut self) {
        loop {
            let mut waiting = self.engine.queue.take_batch().await;
            match self.commit(&mut waiting).await {
                Ok(()) => {}
                // One request must not fail its neighbours.
                Err(error) if !error.is_transient() && waiting.len() > 1 => {
                    for submission in waiting {
                        let mut alone = vec![submission];
                        if let Err(error) = self.commit(&mut alone).await {
                            fail(alone, &error);
                        }
                    }
                }
                Err(error) => fail(waiting, &error),
            }
        }
    }

    /// Answers and removes every submission, unless it fails.
    async fn commit(&mut self, waiting: &mut Vec<Submission>) -> Result<()> {
        let db = self.engine.pools.writers.clone();
        db.run(async |conn| {
            while !waiting.is_empty() {
                self.try_commit(conn, waiting).await?;
            }
            Ok(())
        })
        .await
    }

    async fn try_commit(&mut self, conn: &mut PgConnection, waiting: &mut Vec<Submission>) -> Result<()> {
        let Engine { clock, metrics, rankings, .. } = &*self.engine;
        // Put back only if it proves current: after an error, the database may be another.
        let mut planner = match self.planner.take() {
            Some(planner) => planner,
            None => Planner::load(conn).await?,
        };
        for submission in waiting.iter() {
            planner.check_spread(&submission.events)?;
        }
        let mut events: Vec<&Event> = waiting.iter().flat_map(|submission| submission.events.iter()).collect();
        // The sort is stable, so of two versions of an event the first is kept.
        events.sort_by_key(|event| event.key());
        events.dedup_by_key(|event| event.key());
        planner.open_periods(conn, &events).await?;

        let batch = planner.batch(&events);
        let started = Instant::now();
        match ledger::record(conn, &batch, planner.version, clock.now()).await? {
            Recorded::Stale => return Ok(()),
            Recorded::Busy(period_ids) => {
                let is_locked = |submission: &mut Submission| {
                    let mut periods = submission.events.iter().flat_map(|event| planner.periods_of(event));
                    periods.any(|period| period_ids.contains(&period.id))
                };
                waiting.extract_if(.., is_locked).for_each(|submission| submission.reply(Ok(Outcome::Locked)));
            }
            Recorded::Done { ignored, duplicates, xid } => {
                metrics.batch_seconds.observe(started.elapsed().as_secs_f64());
                metrics.batch_events.observe(events.len() as f64);
                rankings.committed_as(&touched(&batch), xid);
                let mut fates = fates(conn, &events, &ignored, &duplicates).await?;
                let receipts: Vec<Receipt> =
                    waiting.iter().map(|submission| receipt(&submission.events, &events, &mut fates)).collect();
                for (submission, receipt) in waiting.drain(..).zip(receipts) {
                    submission.reply(Ok(Outcome::Committed(receipt)));
                }
            }
        }
        self.planner = Some(planner);
        Ok(())
    }
}

fn fail(submissions: Vec<Submission>, error: &Error) {
    submissions.into_iter().for_each(|submission| submission.reply(Err(error.clone())));
}

/// Duplicates count as touched: their original may have come through another instance a moment
/// ago, and this one must show what it acknowledges.
fn touched(batch: &Batch<'_>) -> Change {
    let hits = batch
        .events
        .iter()
        .zip(&batch.counts_in)
        .flat_map(|(event, indexes)| indexes.iter().map(|index| (batch.periods[*index].id, event.user_id.clone())));
    let (period_ids, user_ids) = hits.unzip();
    Change::Scores { period_ids, user_ids }
}
