//! The order in which rows are stored where a board seats its newcomers as they come. In the order of a file that is
//! sorted by points, the strongest would all share a group.

use std::io::{self, Read, Write};

use chrono::{DateTime, Utc};
use extsort::{ExternalSorter, Sortable};
use serde::{Deserialize, Serialize};

use crate::{
    engine::Board,
    rules::{event::Event, group::hash_of},
};

const ROWS_IN_MEMORY: usize = 200_000;

/// Rows are sorted by these fields, in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Arrival {
    /// A later version of an event stays behind the first, whatever their times.
    is_repeat: bool,
    occurred_at: DateTime<Utc>,
    hash: u128,
    row: u64,
    event: (String, String, String, i64, Option<String>),
}

impl Sortable for Arrival {
    fn encode<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        Ok(serde_json::to_writer(writer, self)?)
    }

    fn decode<R: Read>(reader: &mut R) -> io::Result<Self> {
        Ok(Self::deserialize(&mut serde_json::Deserializer::from_reader(reader))?)
    }
}

/// Takes each event, and whether an earlier row had its key.
pub type Taker<'a> = &'a mut dyn FnMut(Event, bool) -> anyhow::Result<()>;

/// Passes what `read` gives to `sink`, by time and then by the user's hash in the board's period.
pub fn in_order(
    board: &Board,
    read: impl FnOnce(Taker<'_>) -> anyhow::Result<()>,
    mut sink: impl FnMut(Event) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (mut sorter, mut row) = (ExternalSorter::new().with_segment_size(ROWS_IN_MEMORY).pushed(), 0);
    read(&mut |Event { user_id, event_id, kind, amount, occurred_at, metadata }, is_repeat| {
        let hash = hash_of(&user_id, &board.settings.calendar().at(occurred_at).label);
        row += 1;
        Ok(sorter.push(Arrival {
            is_repeat,
            occurred_at,
            hash,
            row,
            event: (user_id, event_id, kind, amount, metadata),
        })?)
    })?;
    for arrival in sorter.done()? {
        let Arrival { occurred_at, event: (user_id, event_id, kind, amount, metadata), .. } = arrival?;
        sink(Event { user_id, event_id, kind, amount, occurred_at, metadata })?;
    }
    Ok(())
}
