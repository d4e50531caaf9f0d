//! Background work that belongs to no board.

use std::time::Duration;

use sqlx::PgConnection;
use tokio::time::sleep;

use super::backoff;
use crate::{
    engine::Engine,
    store::{changes::Pruner, schema::indexes},
};

const EVERY: Duration = Duration::from_secs(1);
const ROUNDS_PER_PRUNING: u64 = 5;

impl Engine {
    /// Watches for a later release, and keeps the change log small.
    pub(super) async fn keep_house(&self) {
        let mut pruner = Pruner::default();
        for round in 0_u64.. {
            let chores = async |conn: &mut PgConnection| {
                self.review_compatibility(conn).await?;
                let prunes = round.is_multiple_of(ROUNDS_PER_PRUNING) && self.clock.check().is_ok();
                if prunes { pruner.prune(conn).await } else { Ok(()) }
            };
            match self.look(chores).await {
                Err(error) if !error.is_transient() => {
                    tracing::warn!(error = error.with_cause(), "housekeeping failed")
                }
                _ => {}
            }
            sleep(EVERY).await;
        }
    }

    /// Builds the indexes that a migration has left out, and later those for deleting old events.
    pub(super) async fn keep_indexes(&self) {
        loop {
            self.build_indexes().await;
            while !self.look(indexes::are_due_for_pruning).await.unwrap_or(false) {
                sleep(EVERY).await;
            }
        }
    }

    /// Ends once every index is there, whichever instance has built it.
    async fn build_indexes(&self) {
        for tries in 1.. {
            let may_write = self.clock.check().is_ok();
            match if may_write { indexes::build_missing(&self.pools.background).await } else { Ok(false) } {
                Ok(true) => return,
                Ok(false) => {}
                Err(error) => {
                    self.metrics.upkeep_failures.inc();
                    tracing::warn!(error = error.with_cause(), "an index was not built, and will be tried again");
                }
            }
            sleep(backoff::delay(tries)).await;
        }
    }
}
