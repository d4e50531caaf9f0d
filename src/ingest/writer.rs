//! Takes what is waiting, commits it as one batch, and answers each submission.

use std::{sync::Arc, time::Instant};

use sqlx::PgConnection;
use tokio::sync::{Mutex, mpsc};

use super::{Answer, CHUNK, OnCommit, Receipt, Submission, plan::Rules};
use crate::{
    clock::Clock,
    error::Result,
    metrics::Metrics,
    rules::event::Event,
    store::{
        Db,
        changes::Change,
        ledger::{self, Batch, Recorded},
    },
};

pub struct Writer {
    db: Db,
    clock: Clock,
    metrics: Arc<Metrics>,
    on_commit: OnCommit,
    rules: Option<Rules>,
}

#[derive(Clone, Copy)]
enum Fate {
    Accepted,
    Ignored,
    Duplicate { stored_amount: i64 },
}

impl Writer {
    pub fn new(db: Db, clock: Clock, metrics: Arc<Metrics>, on_commit: OnCommit) -> Self {
        Self { db, clock, metrics, on_commit, rules: None }
    }

    pub async fn run(mut self, queue: Arc<Mutex<mpsc::UnboundedReceiver<Submission>>>) {
        while let Some(mut waiting) = take_batch(&queue).await {
            match self.commit(&mut waiting).await {
                Ok(()) => {}
                // One request must not fail its neighbours.
                Err(error) if !error.is_transient() && waiting.len() > 1 => {
                    for submission in waiting {
                        let mut alone = vec![submission];
                        if let Err(error) = self.commit(&mut alone).await {
                            answer_all(alone, || Err(error.clone()));
                        }
                    }
                }
                Err(error) => answer_all(waiting, || Err(error.clone())),
            }
        }
    }

    /// Answers and removes every submission, unless it fails.
    async fn commit(&mut self, waiting: &mut Vec<Submission>) -> Result<()> {
        let db = self.db.clone();
        db.run(async |conn| {
            while !waiting.is_empty() {
                self.try_commit(conn, waiting).await?;
            }
            Ok(())
        })
        .await
    }

    async fn try_commit(&mut self, conn: &mut PgConnection, waiting: &mut Vec<Submission>) -> Result<()> {
        // Put back only if they prove current: after an error, the database may be another.
        let mut rules = match self.rules.take() {
            Some(rules) => rules,
            None => Rules::load(conn).await?,
        };
        for submission in waiting.iter() {
            rules.check_spread(&submission.events)?;
        }
        let mut events: Vec<&Event> = waiting.iter().flat_map(|submission| submission.events.iter()).collect();
        // The sort is stable, so of two versions of an event the first is kept.
        events.sort_by_key(|event| event.key());
        events.dedup_by_key(|event| event.key());
        rules.open_periods(conn, &events).await?;

        let batch = rules.batch(&events);
        let started = Instant::now();
        match ledger::record(conn, &batch, rules.version, self.clock.now()).await? {
            Recorded::Stale => return Ok(()),
            Recorded::Busy(period_ids) => {
                let is_busy = |event| rules.periods_of(event).any(|period| period_ids.contains(&period.id));
                let locked: Vec<bool> =
                    waiting.iter().map(|submission| submission.events.iter().any(is_busy)).collect();
                let mut locked = locked.into_iter();
                answer_all(waiting.extract_if(.., |_| locked.next() == Some(true)), || Ok(Answer::Locked));
            }
            Recorded::Done { ignored, duplicates, xid } => {
                self.metrics.batch_seconds.observe(started.elapsed().as_secs_f64());
                self.metrics.batch_events.observe(events.len() as f64);
                (self.on_commit)(&touched(&batch), xid);
                let mut fates = fates(conn, &events, &ignored, &duplicates).await?;
                let receipts: Vec<Receipt> =
                    waiting.iter().map(|submission| receipt(&submission.events, &events, &mut fates)).collect();
                for (submission, receipt) in waiting.drain(..).zip(receipts) {
                    let _ = submission.reply.send(Ok(Answer::Committed(receipt)));
                }
            }
        }
        self.rules = Some(rules);
        Ok(())
    }
}

async fn take_batch(queue: &Mutex<mpsc::UnboundedReceiver<Submission>>) -> Option<Vec<Submission>> {
    let mut queue = queue.lock().await;
    let (mut batch, mut events) = (Vec::new(), 0);
    while events < CHUNK {
        let next = if batch.is_empty() { Some(queue.recv().await?) } else { queue.try_recv().ok() };
        let Some(submission) = next else { break };
        if !submission.reply.is_closed() {
            events += submission.events.len();
            batch.push(submission);
        }
    }
    Some(batch)
}

fn answer_all(submissions: impl IntoIterator<Item = Submission>, answer: impl Fn() -> Result<Answer>) {
    for submission in submissions {
        let _ = submission.reply.send(answer());
    }
}

/// Duplicates count as touched: their original may have come through another instance a moment
/// ago, and this one must show what it acknowledges.
fn touched(batch: &Batch<'_>) -> Change {
    let hits = batch
        .events
        .iter()
        .zip(&batch.heard_in)
        .flat_map(|(event, places)| places.iter().map(|place| (batch.periods[*place].id, event.user_id.clone())));
    let (period_ids, user_ids) = hits.unzip();
    Change::Scores { period_ids, user_ids }
}

async fn fates(conn: &mut PgConnection, events: &[&Event], ignored: &[i32], duplicates: &[i32]) -> Result<Vec<Fate>> {
    let mut fates = vec![Fate::Accepted; events.len()];
    for place in ignored {
        fates[*place as usize] = Fate::Ignored;
    }
    if !duplicates.is_empty() {
        let repeated: Vec<&Event> = duplicates.iter().map(|place| events[*place as usize]).collect();
        for (place, amount) in duplicates.iter().zip(ledger::stored_amounts(conn, &repeated).await?) {
            // No amount means that the user was erased in between.
            fates[*place as usize] = amount.map_or(Fate::Ignored, |stored_amount| Fate::Duplicate { stored_amount });
        }
    }
    Ok(fates)
}

/// Counts a submission's events. Once an event is counted as accepted, its repeats are duplicates.
fn receipt(submitted: &[Event], batch: &[&Event], fates: &mut [Fate]) -> Receipt {
    let mut receipt = Receipt::default();
    for (index, event) in submitted.iter().enumerate() {
        let fate = &mut fates[batch.partition_point(|other| other.key() < event.key())];
        match *fate {
            Fate::Accepted => {
                receipt.accepted += 1;
                *fate = Fate::Duplicate { stored_amount: event.amount };
            }
            Fate::Ignored => receipt.ignored += 1,
            Fate::Duplicate { stored_amount } => {
                receipt.duplicates += 1;
                receipt.conflicts.extend((stored_amount != event.amount).then_some(index));
            }
        }
    }
    receipt
}
