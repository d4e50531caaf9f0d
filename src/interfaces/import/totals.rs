//! Rows that are totals: of a user and kind, in a period or at a time.
//!
//! A total is one event, whose id ends in a number that rises with each import. It replaces those before it by voiding
//! them, so it works under every policy. It is stored first, so that running an interrupted import again finishes it.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, value::RawValue};

use super::repeats;
use crate::{
    engine::{Actor, Engine, Receipt, StoredEvent},
    error::{Error, Result},
    rules::{event::Event, pruning::gone},
};

/// Starts the id of a total.
pub const TOTAL: &str = "total:";

/// Gives totals their ids, so that one which has not changed is a duplicate. They are those of the period with this
/// label, or else of their own times. Returns them, the events that they outdate, and how many were left out since
/// their period is in review, where the void would count and the new total would not.
pub async fn replacing(
    engine: &Engine,
    rows: Vec<Event>,
    label: Option<&str>,
) -> Result<(Vec<Event>, Vec<StoredEvent>, usize)> {
    // A period's totals are found by its label, since boards in other zones start it at other times.
    let prefix_of = |row: &Event| match label {
        Some(label) => format!("{TOTAL}{label}:"),
        None => format!("{TOTAL}@{}:", row.occurred_at.timestamp_micros()),
    };
    let user_ids = Vec::from_iter(BTreeSet::from_iter(rows.iter().map(|row| row.user_id.as_str())));
    let prefixes = Vec::from_iter(BTreeSet::from_iter(rows.iter().map(prefix_of)));
    let mut stored = HashMap::<_, Vec<_>>::new();
    for event in engine.totals(&user_ids, &prefixes).await? {
        stored.entry((event.user_id.clone(), event.kind.clone())).or_default().push(event);
    }

    let guests = engine.merged_guests(&user_ids).await?;
    let (boards, now) = (engine.boards().await?, engine.clock.now());
    let (mut totals, mut outdated, mut held_back) = (Vec::new(), Vec::new(), 0);
    for mut total in rows {
        let (prefix, all) = (prefix_of(&total), stored.entry((total.user_id.clone(), total.kind.clone())).or_default());
        let mut earlier = Vec::from_iter(all.extract_if(.., |old| old.event_id.starts_with(&prefix)));
        // Dated totals come again with every export, and a guest's has moved to their account.
        let stays_void = label.is_none() || guests.contains(&total.user_id);
        // It differs from user to user, or merging two would take their totals for one event.
        let stem = format!("{prefix}{}:", hex::encode(&repeats::key(&[&total.user_id])[..6]));
        total.event_id = id_for(&total, &stem, &earlier, stays_void);
        let is_new = earlier.iter().all(|old| old.event_id != total.event_id);
        earlier.retain(|old| old.voided_at.is_none() && old.event_id != total.event_id);
        // A total that has not changed cannot have taken in those that merges have brought since. One of the user's own
        // among them shows that it has changed, in an import that was interrupted.
        if !is_new && !earlier.iter().any(|old| old.event_id.starts_with(&stem)) {
            earlier.clear();
        }
        if !earlier.is_empty() && boards.iter().any(|board| board.is_in_review_at(total.occurred_at, now)) {
            held_back += 1;
        } else {
            totals.push(total);
            outdated.extend(earlier);
        }
    }
    Ok((totals, outdated, held_back))
}

/// That of the last total if this one says the same, and else the next.
fn id_for(total: &Event, stem: &str, earlier: &[StoredEvent], stays_void: bool) -> String {
    let numbered = earlier.iter().filter_map(|old| Some((old.event_id.strip_prefix(stem)?.parse::<u64>().ok()?, old)));
    let parsed = |json: Option<&str>| serde_json::from_str::<Value>(json?).ok();
    let holds = |last: &StoredEvent| {
        (stays_void || last.voided_at.is_none())
            && (last.amount, last.occurred_at) == (total.amount, total.occurred_at)
            && parsed(last.metadata.as_deref().map(RawValue::get)) == parsed(total.metadata.as_deref())
    };
    let last = numbered.max_by_key(|(number, _)| *number);
    format!("{stem}{}", last.map_or(1, |(number, last)| number + u64::from(!holds(last))))
}

/// Voids what the totals of this receipt have replaced.
pub async fn void(engine: &Engine, outdated: Vec<StoredEvent>, receipt: &Receipt) -> Result<()> {
    // The ledger may have moved on since the file was checked, and then the old totals must stay.
    if receipt.ignored > 0
        && !outdated.is_empty()
        && let Some(time) = engine.ledger().await?.pruned_before
        && let Some(old) = outdated.iter().find(|old| old.occurred_at < time)
    {
        return Err(Error::Conflict(format!("a total is dated {:?}, and {}", old.occurred_at, gone(time))));
    }
    engine.void_all(Actor::Cli, &outdated).await
}
