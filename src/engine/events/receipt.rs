//! Telling each submission of a batch what became of its events.

use serde::Serialize;
use sqlx::PgConnection;
use utoipa::ToSchema;

use crate::{
    engine::rankings::Overtaking,
    error::Result,
    rules::event::Event,
    store::events::{
        batch::{Basis, Batch},
        ledger,
    },
};

/// What became of a request's events.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Receipt {
    /// New events, now committed.
    pub accepted: usize,
    /// Events that had been counted before.
    pub duplicates: usize,
    /// Events from before their user's erasure, or before the ledger's `pruned_before`.
    pub ignored: usize,
    /// How many of the accepted events missed a period, because that had closed.
    pub late: usize,
    /// The indexes of duplicates whose amount differs from the one that counts.
    pub conflicts: Vec<usize>,
    /// Only with `return=standings`: one for each user and period in which new events counted. Null if they
    /// could not be read after the commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Overtaking>>)]
    pub standings: Option<Option<Vec<Overtaking>>>,
}

impl Receipt {
    /// The receipt for these events followed by those of `next`.
    pub(super) fn and(mut self, next: Self) -> Self {
        let events = self.accepted + self.duplicates + self.ignored;
        self.conflicts.extend(next.conflicts.iter().map(|index| events + index));
        self.accepted += next.accepted;
        self.duplicates += next.duplicates;
        self.ignored += next.ignored;
        self.late += next.late;
        self
    }
}

#[derive(Clone, Copy)]
pub enum Fate {
    Accepted { is_late: bool },
    Ignored,
    Duplicate { stored_amount: Option<i64> },
}

pub async fn fates(
    conn: &mut PgConnection,
    batch: &Batch<'_>,
    ignored: &[usize],
    duplicates: &[usize],
) -> Result<Vec<Fate>> {
    let mut fates = Vec::from_iter(batch.late_on.iter().map(|boards| Fate::Accepted { is_late: !boards.is_empty() }));
    for index in ignored {
        fates[*index] = Fate::Ignored;
    }
    if !duplicates.is_empty() {
        let repeated: Vec<&Event> = duplicates.iter().map(|index| batch.events[*index]).collect();
        for (index, stored_amount) in duplicates.iter().zip(ledger::stored_amounts(conn, &repeated).await?) {
            // It has no amount if the first version has been erased or pruned since the batch met it.
            fates[*index] = Fate::Duplicate { stored_amount };
        }
    }
    Ok(fates)
}

/// Counts a submission's events. Once an event is counted as accepted, its repeats are duplicates.
pub fn receipt(submitted: &[Event], basis: &Basis, batch: &[&Event], fates: &mut [Fate]) -> Receipt {
    let mut receipt = Receipt::default();
    for (index, event) in submitted.iter().enumerate() {
        if basis.ignores(event) {
            receipt.ignored += 1;
            continue;
        }
        let fate = &mut fates[batch.partition_point(|other| other.key() < event.key())];
        match *fate {
            Fate::Accepted { is_late } => {
                receipt.late += usize::from(is_late);
                receipt.accepted += 1;
                *fate = Fate::Duplicate { stored_amount: Some(event.amount) };
            }
            Fate::Ignored => receipt.ignored += 1,
            Fate::Duplicate { stored_amount } => {
                receipt.duplicates += 1;
                receipt.conflicts.extend(stored_amount.is_some_and(|amount| amount != event.amount).then_some(index));
            }
        }
    }
    receipt
}
