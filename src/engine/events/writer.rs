//! Takes what is waiting, commits it as one batch, and answers each submission.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use sqlx::PgConnection;

use super::{
    CHUNK, COMMIT_TIME_LIMIT, SLOW_COMMIT_TIME_LIMIT,
    planner::Planner,
    queue::{Lane, Outcome, Submission},
    receipt::{Fate, Receipt, fates, receipt},
};
use crate::{
    engine::{
        Engine,
        rankings::{Move, Tick},
    },
    error::{Error, Result},
    rules::event::Event,
    store::{
        ScoreKey, Session,
        changes::NewScore,
        events::batch::{self, Batch, Recorded, Seating},
    },
};

/// The most score rows that a quick writer takes on at once: well under a second's work.
const QUICK_ROWS: usize = 12_000;
/// How long a quick writer waits for a row: for a whole batch, and then for each of its submissions.
const BATCH_PATIENCE: Duration = Duration::from_millis(600);
const RETRY_PATIENCE: Duration = Duration::from_millis(5);
/// Rows that were held for long will hold up the next batches too, so for a while those wait less.
const CONTENDED_PATIENCE: Duration = Duration::from_millis(50);
const CONTENDED_FOR: Duration = Duration::from_secs(2);

pub struct Writer {
    engine: Arc<Engine>,
    lane: Lane,
    seating: Seating,
    planner: Option<Planner>,
    /// How many events make a batch, given how many boards there are.
    enough: usize,
    contended_until: Instant,
}

impl Writer {
    pub fn new(engine: Arc<Engine>, lane: Lane, seating: Seating) -> Self {
        Self { engine, lane, seating, planner: None, enough: 1, contended_until: Instant::now() }
    }

    pub async fn run(mut self) {
        let time_limit = if self.lane == Lane::Quick { COMMIT_TIME_LIMIT } else { SLOW_COMMIT_TIME_LIMIT };
        let mut session = self.engine.pools.writers.with_limit(time_limit).session();
        loop {
            let (mut waiting, _flight) = self.engine.queue.take_batch(self.lane, self.enough).await;
            self.keep_users_apart(&mut waiting);
            let is_contended = waiting.len() > 1 && Instant::now() < self.contended_until;
            let patience = if is_contended { CONTENDED_PATIENCE } else { BATCH_PATIENCE };
            match self.commit(&mut session, &mut waiting, patience).await {
                Err(error) if error.is_transient() || waiting.len() == 1 => fail(waiting, &error),
                // One request must neither fail its neighbours nor hold them up.
                _ => {
                    for submission in waiting {
                        let mut alone = vec![submission];
                        if let Err(error) = self.commit(&mut session, &mut alone, RETRY_PATIENCE).await {
                            fail(alone, &error);
                        }
                    }
                }
            }
        }
    }

    /// A batch changes a score once. So a submission that is to be told of that change shares its users with no other,
    /// and whichever came later waits for the next batch.
    fn keep_users_apart(&self, waiting: &mut Vec<Submission>) {
        if !waiting.iter().any(|submission| submission.wants_standings) {
            return;
        }
        let (mut is_exclusive, mut clashes) = (HashMap::new(), Vec::new());
        for Submission { events, wants_standings, .. } in waiting.iter() {
            let clash =
                |event: &Event| is_exclusive.get(&event.user_id).is_some_and(|taken| *taken || *wants_standings);
            clashes.push(events.iter().any(clash));
            if clashes.last() == Some(&false) {
                is_exclusive.extend(events.iter().map(|event| (&event.user_id, *wants_standings)));
            }
        }
        let mut clashes = clashes.into_iter();
        let later = waiting.extract_if(.., |_| clashes.next() == Some(true));
        later.for_each(|submission| self.engine.queue.put_back(self.lane, submission));
    }

    /// Answers or defers every submission, and removes it. It leaves those that must be tried one by one.
    async fn commit(&mut self, session: &mut Session, waiting: &mut Vec<Submission>, patience: Duration) -> Result<()> {
        let patience = (self.lane == Lane::Quick).then_some(patience);
        session
            .run(async |conn| {
                while !waiting.is_empty() && self.try_commit(conn, waiting, patience).await? {}
                Ok(())
            })
            .await
    }

    /// Leaves the submissions that are this writer's to store.
    fn sort_out(&self, planner: &Planner, waiting: &mut Vec<Submission>) {
        for submission in std::mem::take(waiting) {
            match (planner.work(&submission.events, QUICK_ROWS), self.lane) {
                (Err(fault), _) => submission.reply(Err(fault.into())),
                (Ok(rows), Lane::Quick) if rows > QUICK_ROWS || submission.is_abandoned() => {
                    self.engine.queue.defer(submission)
                }
                (Ok(_), Lane::Slow) if submission.is_abandoned() => {}
                (Ok(_), _) => waiting.push(submission),
            }
        }
    }

    /// Returns whether those that are left may be tried together again.
    async fn try_commit(
        &mut self,
        conn: &mut PgConnection,
        waiting: &mut Vec<Submission>,
        patience: Option<Duration>,
    ) -> Result<bool> {
        let Engine { clock, metrics, rankings, queue, pools, .. } = &*self.engine;
        // Put back only if it proves current.
        let mut planner = match self.planner.take() {
            Some(planner) => planner,
            None => {
                let planner = Planner::load(conn).await?;
                pools.writers.timeline.observe(&planner.basis.timeline);
                // A period may have got a new id, and readers must not go on with the old one past this batch.
                rankings.catch_up().await?;
                planner
            }
        };
        let now = clock.now();
        clock.check()?;
        planner.set_time(now);
        self.enough = (QUICK_ROWS / 2 / planner.boards().max(1)).min(CHUNK);
        self.sort_out(&planner, waiting);
        if waiting.is_empty() {
            return Ok(false);
        }
        let mut events: Vec<&Event> = waiting.iter().flat_map(|submission| submission.events.iter()).collect();
        events.retain(|event| !planner.basis.ignores(event));
        // The sort is stable, so of two versions of an event the first is kept.
        events.sort_by_key(|event| event.key());
        events.dedup_by_key(|event| event.key());
        planner.open_periods(conn, &events).await?;

        let keeps_previous = waiting.iter().any(|submission| submission.wants_standings);
        let batch = Batch { keeps_previous, seating: self.seating, ..planner.batch(&events) };
        let (started, mut together) = (Tick::now(), true);
        match batch::record(conn, &batch, &planner.basis, patience, now).await? {
            Recorded::Stale => return Ok(true),
            Recorded::TooSlow if waiting.len() > 1 => {
                (together, self.contended_until) = (false, Instant::now() + CONTENDED_FOR)
            }
            Recorded::TooSlow => waiting.drain(..).for_each(|submission| queue.defer(submission)),
            Recorded::Busy { periods, users } => {
                let is_held = |event: &Event| {
                    users.contains(&event.user_id)
                        || planner.periods_of(event).any(|(period, _)| periods.contains(&period.id))
                };
                let locked = waiting.extract_if(.., |submission| submission.events.iter().any(is_held));
                locked.for_each(|submission| submission.reply(Ok(Outcome::Locked)));
            }
            Recorded::Done { ignored, duplicates, scored, worked } => {
                let took = started.age();
                queue.note_commit(took > 2 * worked);
                metrics.batch_seconds.observe(took.as_secs_f64());
                metrics.batch_events.observe(events.len() as f64);
                if let Some(scored) = &scored {
                    rankings.scored(conn, &batch.periods, scored).await?;
                }
                rankings.expire(scores_of(&batch, &duplicates));
                // Only the change log names the groups of duplicates in divided periods.
                if !duplicates.is_empty() && batch.periods.iter().any(|period| period.division.is_some()) {
                    rankings.catch_up().await?;
                }
                let mut fates = fates(conn, &batch, &ignored, &duplicates).await?;
                unscored(&batch, &fates).for_each(|event| metrics.count_unscored(&event.kind));
                let receipts: Vec<Receipt> = waiting
                    .iter()
                    .map(|submission| receipt(&submission.events, &planner.basis, &events, &mut fates))
                    .collect();
                let scores = scored.map(|scored| scored.scores).unwrap_or_default();
                let moves: Vec<_> =
                    waiting.iter().map(|submission| moves(submission, &planner, &batch, &scores)).collect();
                for (submission, (receipt, moves)) in waiting.drain(..).zip(receipts.into_iter().zip(moves)) {
                    submission.reply(Ok(Outcome::Committed(receipt, moves)));
                }
            }
        }
        self.planner = Some(planner);
        Ok(together)
    }
}

fn fail(submissions: Vec<Submission>, error: &Error) {
    submissions.into_iter().for_each(|submission| submission.reply(Err(error.clone())));
}

/// The original of a duplicate may have come through another instance a moment ago, and this one must show what it
/// acknowledges.
fn scores_of(batch: &Batch<'_>, duplicates: &[usize]) -> Vec<ScoreKey> {
    let key = |period_id, event: &Event| ScoreKey { period_id, user_id: event.user_id.clone(), group_id: None };
    duplicates.iter().flat_map(|&at| batch.periods_of(at).map(move |period| key(period.id, batch.events[at]))).collect()
}

/// New events that were in time, and that no policy read.
fn unscored<'a>(batch: &'a Batch<'_>, fates: &'a [Fate]) -> impl Iterator<Item = &'a Event> {
    let is_unscored = |(index, event): &(usize, &&Event)| {
        matches!(fates[*index], Fate::Accepted { is_late: false })
            && !batch.periods_of(*index).any(|period| period.policy.reads(&event.kind))
    };
    batch.events.iter().enumerate().filter(is_unscored).map(|(_, event)| *event)
}

fn moves(submission: &Submission, planner: &Planner, batch: &Batch<'_>, scores: &[NewScore]) -> Vec<Move> {
    if !submission.wants_standings {
        return Vec::new();
    }
    let own = scores.iter().filter(|score| submission.events.iter().any(|event| event.user_id == score.key.user_id));
    let moves = own.filter_map(|score| {
        let period = batch.periods.iter().find(|period| period.id == score.key.period_id)?;
        let (board, label) = (planner.board_of(period).to_owned(), period.label().to_owned());
        Some(Move { board, label, score: score.clone() })
    });
    moves.collect()
}
