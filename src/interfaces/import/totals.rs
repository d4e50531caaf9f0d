//! Undated rows, beside what earlier imports gave the same users in the same period.
//!
//! A total is one event, whose id ends in a number that rises with each import. It replaces those before it by voiding
//! them, so it works under every policy. It is stored first, so that running an interrupted import again finishes it.

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, Utc};

use super::{repeats, survey::DERIVED};
use crate::{
    engine::{Actor, Engine, Receipt, StoredEvent},
    error::{Error, Result},
    rules::{event::Event, pruning::gone},
};

/// What imports have given some users for one period.
pub struct Earlier {
    by_user_and_kind: HashMap<(String, String), Vec<StoredEvent>>,
    /// How the id of a total for this period starts.
    prefix: String,
    time: DateTime<Utc>,
}

impl Earlier {
    /// Totals are found by their label, since boards in other zones start it at other times.
    pub async fn of(engine: &Engine, rows: &[Event], label: &str, time: DateTime<Utc>) -> Result<Self> {
        let (prefix, mut by_user_and_kind) = (format!("total:{label}:"), HashMap::<_, Vec<_>>::new());
        let user_ids =
            Vec::from_iter(rows.iter().filter(|row| row.occurred_at == time).map(|row| row.user_id.as_str()));
        for event in engine.events_at_or_named(&user_ids, time, &prefix).await? {
            if event.event_id.starts_with(DERIVED) || event.event_id.starts_with(&prefix) {
                by_user_and_kind.entry((event.user_id.clone(), event.kind.clone())).or_default().push(event);
            }
        }
        Ok(Self { by_user_and_kind, prefix, time })
    }

    fn beside(&self, row: &Event) -> impl Iterator<Item = &StoredEvent> {
        self.by_user_and_kind.get(&(row.user_id.clone(), row.kind.clone())).into_iter().flatten()
    }

    /// Stores the totals, of which one that has not changed counts as a duplicate. Also returns how many were
    /// added to rows that were imported as no total.
    pub async fn replace_with(&self, engine: &Engine, mut totals: Vec<Event>) -> Result<(Receipt, usize)> {
        let (mut outdated, mut additions) = (Vec::new(), 0);
        for total in &mut totals {
            total.event_id = self.id_for(total);
            let others = self.beside(total).filter(|old| old.voided_at.is_none() && old.event_id != total.event_id);
            let (older, plain): (Vec<_>, Vec<_>) = others.partition(|old| old.event_id.starts_with(&self.prefix));
            outdated.extend(older);
            additions += usize::from(!plain.is_empty());
        }
        let receipt = engine.submit_in_parts(Arc::new(totals)).await?;
        // The ledger may have moved on since the file was checked, and then the old totals must stay.
        if receipt.ignored > 0
            && let Some(time) = engine.ledger().await?.pruned_before.filter(|time| self.time < *time)
        {
            return Err(Error::Conflict(format!("the totals are dated {:?}, and {}", self.time, gone(time))));
        }
        engine.void_all(Actor::Cli, &outdated).await.map(|()| (receipt, additions))
    }

    /// It differs from user to user, or merging two would take their totals for one event.
    fn id_for(&self, total: &Event) -> String {
        let stem = format!("{}{}:", self.prefix, hex::encode(&repeats::key(&[&total.user_id])[..6]));
        let numbered =
            self.beside(total).filter_map(|old| Some((old.event_id.strip_prefix(&stem)?.parse::<u64>().ok()?, old)));
        let holds = |last: &StoredEvent| {
            last.voided_at.is_none() && (last.amount, last.occurred_at) == (total.amount, total.occurred_at)
        };
        let last = numbered.max_by_key(|(number, _)| *number);
        format!("{stem}{}", last.map_or(1, |(number, last)| number + u64::from(!holds(last))))
    }

    /// How many of these rows are about to be added to an undated one of an import that began before `started`.
    pub fn count_additions(&self, rows: &[Event], started: DateTime<Utc>) -> usize {
        let adds = |row: &&Event| {
            row.occurred_at == self.time
                && row.event_id.starts_with(DERIVED)
                && self.beside(row).all(|old| old.event_id != row.event_id)
                && self.beside(row).any(|old| old.received_at < started && old.voided_at.is_none())
        };
        rows.iter().filter(adds).count()
    }
}
