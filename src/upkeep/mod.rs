//! Background work: jobs, splits, carry-over and retention.
//!
//! All of it is done in steps. A step is one transaction that holds its board's lock, finds in
//! the database what is to be done, and does a bounded part of it. So any number of instances
//! can take steps, none is done twice, and a crash loses only the step under way.

mod carry;
mod jobs;
mod split;

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use sqlx::{PgConnection, PgTransaction};

use crate::{
    clock::Clock,
    error::Result,
    metrics::Metrics,
    store::{
        self, Db, begin,
        boards::{self, Board},
        changes, locks, retention,
    },
};

const REST: Duration = Duration::from_millis(500);
const PRUNE_EVERY: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Upkeep {
    pub db: Db,
    pub clock: Clock,
}

impl Upkeep {
    pub async fn run(self, metrics: Arc<Metrics>) {
        let working = async {
            loop {
                if let Err(error) = self.settle().await {
                    metrics.upkeep_failures.inc();
                    tracing::warn!(error = error.with_cause(), "background work failed, and will be tried again");
                }
                tokio::time::sleep(REST).await;
            }
        };
        // Apart from the rest, so that the log stays small through a long job.
        let pruning = async {
            loop {
                if let Err(error) = self.db.run(changes::prune).await {
                    tracing::debug!(error = error.with_cause(), "the change log was not pruned");
                }
                tokio::time::sleep(PRUNE_EVERY).await;
            }
        };
        tokio::join!(working, pruning);
    }

    /// Works until nothing is left to do.
    pub async fn settle(&self) -> Result<()> {
        while self.round().await? {}
        Ok(())
    }

    /// Takes one step of each kind on each board. Returns whether there was anything to do.
    pub async fn round(&self) -> Result<bool> {
        let now = self.clock.now();
        let round = async |conn: &mut PgConnection| {
            let (mut worked, mut failure) = (false, None);
            for board in boards::all(conn).await? {
                // One board's trouble must not stop the work on the others.
                match tend(conn, &board, now).await {
                    Ok(step_taken) => worked |= step_taken,
                    Err(error) => failure = Some(error),
                }
            }
            store::jobs::fail_those_of_deleted_boards(conn, now).await?;
            worked |= retention::sweep(conn).await?;
            failure.filter(|_| !worked).map_or(Ok(worked), Err)
        };
        self.db.run(round).await
    }
}

async fn tend(conn: &mut PgConnection, board: &Board, now: DateTime<Utc>) -> Result<bool> {
    let worked = jobs::step(conn, board, now).await? | split::step(conn, board, now).await?;
    Ok(worked | carry::step(conn, board, now).await? | expire(conn, board, now).await?)
}

/// Drops the periods that `keep_periods` no longer covers, once they have handed their carry on.
async fn expire(conn: &mut PgConnection, board: &Board, now: DateTime<Utc>) -> Result<bool> {
    let due = |board: &Board| board.settings.oldest_kept(now).filter(|oldest| *oldest > board.kept_from);
    if due(board).is_none() {
        return Ok(false);
    }
    let Some((mut tx, board)) = take_turn(conn, board).await? else { return Ok(false) };
    let Some(oldest) = due(&board) else { return Ok(false) };
    if store::carry::next_source(&mut tx, &board, now).await?.is_some_and(|source| source.span.label < oldest) {
        return Ok(false);
    }
    retention::keep_from(&mut tx, &board, &oldest).await?;
    tx.commit().await?;
    Ok(true)
}

/// Begins a step: waits for the board's lock, then reads the board again, unless it is gone.
async fn take_turn<'c>(conn: &'c mut PgConnection, board: &Board) -> Result<Option<(PgTransaction<'c>, Board)>> {
    let mut tx = begin(conn).await?;
    locks::board(&mut tx, board.id).await?;
    Ok(boards::by_id(&mut tx, board.id).await?.map(|board| (tx, board)))
}
