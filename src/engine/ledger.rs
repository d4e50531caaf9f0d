//! Reading and setting how long the ledger keeps events.

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::json;
use sqlx::PgConnection;
use utoipa::ToSchema;

use super::{Engine, Span};
use crate::{
    error::Result,
    rules::pruning::{by_the_clock, check_keep_days},
    store::{
        Actor, Board,
        boards::{self, spans},
        locks,
        pruning::{self, Pruning},
        users::Subject,
    },
};

#[derive(Serialize, ToSchema)]
pub struct Ledger {
    /// How many days events are kept for; null for ever.
    #[schema(required)]
    pub keep_days: Option<u32>,
    /// Events that occurred before this are deleted, and ignored when they are sent. Null until `keep_days` is first set.
    #[schema(required)]
    pub pruned_before: Option<DateTime<Utc>>,
}

#[derive(Serialize, ToSchema)]
pub struct LedgerChange {
    #[serde(flatten)]
    pub ledger: Ledger,
    /// How many events would be deleted. Only a dry run counts them.
    #[schema(required)]
    pub events: Option<i64>,
    /// The periods that are sealed by this change, for each board that has any.
    pub seals: Vec<Seals>,
}

#[derive(Serialize, ToSchema)]
pub struct Seals {
    pub board: String,
    #[serde(flatten)]
    pub span: Span,
}

impl From<Pruning> for Ledger {
    fn from(pruning: Pruning) -> Self {
        Self { keep_days: pruning.keep_days(), pruned_before: pruning.pruned_before }
    }
}

impl Engine {
    pub async fn ledger(&self) -> Result<Ledger> {
        self.pools.reads.run(pruning::read).await.map(Ledger::from)
    }

    /// Moves `pruned_before` at once, however far that is.
    pub async fn keep_events(&self, actor: Actor, keep_days: Option<u32>, dry_run: bool) -> Result<LedgerChange> {
        keep_days.map_or(Ok(()), check_keep_days)?;
        // Counting takes a while, so it comes before the lock that events wait for.
        let pool = if dry_run { &self.pools.bulk } else { &self.pools.admin };
        let foreseeing = pool.run(async |conn| {
            let now = self.clock.agree(conn).await?;
            foresee(conn, keep_days, now, dry_run).await
        });
        let change = foreseeing.await?;
        if dry_run {
            return Ok(change);
        }
        let saving = self.write(&self.pools.admin, async |tx| {
            locks::intake(tx).await?;
            let before = Ledger::from(pruning::read(tx).await?);
            pruning::publish(tx, keep_days, change.ledger.pruned_before).await?;
            let after = Ledger::from(pruning::read(tx).await?);
            let detail = json!({"before": before, "after": after});
            self.audit(actor).record(tx, "ledger.changed", Subject::Ledger, detail).await.map(|()| after)
        });
        Ok(LedgerChange { ledger: saving.await?, ..change })
    }
}

async fn foresee(
    conn: &mut PgConnection,
    keep_days: Option<u32>,
    now: DateTime<Utc>,
    counts: bool,
) -> Result<LedgerChange> {
    let pruned_before = pruning::read(conn).await?.pruned_before.max(keep_days.map(|days| by_the_clock(days, now)));
    let mut seals = Vec::new();
    for board in boards::all(conn).await? {
        let then = Board { pruned_before, ..board.clone() }.with_seals();
        let span = spans::between(conn, &board, &board.sealed_through, &then.sealed_through).await?;
        seals.extend(span.map(|span| Seals { board: board.name, span }));
    }
    let events = match pruned_before {
        Some(before) if counts => Some(pruning::count_events(conn, before).await?),
        _ => counts.then_some(0),
    };
    Ok(LedgerChange { ledger: Ledger { keep_days, pruned_before }, events, seals })
}
