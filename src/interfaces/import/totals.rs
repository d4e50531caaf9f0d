//! Undated rows, beside what earlier imports gave the same users in the same period.
//!
//! A total is one event, whose id ends in a number that rises with each import. It replaces those before it by voiding
//! them, so it works under every policy. It is stored first, so that running an interrupted import again finishes it.

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, Utc};

use super::survey::DERIVED;
use crate::{
    engine::{Actor, Engine, Receipt, StoredEvent},
    error::Result,
    rules::event::Event,
};

const TOTAL: &str = "total-";

type ByUserAndKind = HashMap<(String, String), Vec<StoredEvent>>;

async fn stored_at(engine: &Engine, events: &[Event], time: DateTime<Utc>) -> Result<ByUserAndKind> {
    let mut stored = ByUserAndKind::new();
    for event in engine.events_at(&Vec::from_iter(events.iter().map(|event| event.user_id.as_str())), time).await? {
        stored.entry((event.user_id.clone(), event.kind.clone())).or_default().push(event);
    }
    Ok(stored)
}

fn own<'a>(stored: &'a ByUserAndKind, event: &Event) -> &'a [StoredEvent] {
    stored.get(&(event.user_id.clone(), event.kind.clone())).map_or(&[], Vec::as_slice)
}

/// A total that has not changed counts as a duplicate.
pub async fn replace(engine: &Engine, mut totals: Vec<Event>, label: &str, time: DateTime<Utc>) -> Result<Receipt> {
    let (stored, prefix) = (stored_at(engine, &totals, time).await?, format!("{TOTAL}{label}-"));
    let mut outdated = Vec::new();
    for total in &mut totals {
        let number = |old: &StoredEvent| old.event_id.strip_prefix(&prefix)?.parse::<u64>().ok();
        let earlier = Vec::from_iter(own(&stored, total).iter().filter_map(|old| Some((number(old)?, old))));
        let number = match earlier.iter().max_by_key(|(number, _)| number) {
            Some((number, last)) if last.voided_at.is_none() && last.amount == total.amount => *number,
            last => last.map_or(1, |(number, _)| number + 1),
        };
        total.event_id = format!("{prefix}{number}");
        outdated.extend(
            earlier.into_iter().filter(|(older, old)| *older < number && old.voided_at.is_none()).map(|(_, old)| old),
        );
    }
    let receipt = engine.submit_in_parts(Arc::new(totals)).await?;
    engine.void_all(Actor::Cli, &outdated).await.map(|()| receipt)
}

/// How many of these rows are about to be added to an undated one of an import that began before `started`.
pub async fn count_additions(
    engine: &Engine,
    events: &[Event],
    time: DateTime<Utc>,
    started: DateTime<Utc>,
) -> Result<usize> {
    let is_undated = |event: &&Event| event.occurred_at == time && event.event_id.starts_with(DERIVED);
    if !events.iter().any(|event| is_undated(&event)) {
        return Ok(0);
    }
    let stored = stored_at(engine, events, time).await?;
    let is_earlier_import = |old: &StoredEvent| {
        old.received_at < started
            && old.voided_at.is_none()
            && [DERIVED, TOTAL].iter().any(|start| old.event_id.starts_with(start))
    };
    let adds = |event: &&Event| {
        own(&stored, event).iter().all(|old| old.event_id != event.event_id)
            && own(&stored, event).iter().any(is_earlier_import)
    };
    Ok(events.iter().filter(is_undated).filter(adds).count())
}
