//! The streams of those whose segment has no group yet. The change log names groups alone, so one query for all of
//! them finds out which segments have opened. Waking them at every new group would cost a query each.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    error::Result,
    store::{Db, PeriodId, grouping::divisions},
};

#[derive(Default)]
pub struct AwaitedSegments {
    streams: Mutex<HashMap<Option<Arc<str>>, watch::Sender<()>>>,
    /// Groups open in the order of their ids, and those before this one have been seen.
    next_group: Mutex<u32>,
}

impl AwaitedSegments {
    /// Wakes when the segment's group opens.
    pub fn watch(&self, segment: Option<Arc<str>>) -> watch::Receiver<()> {
        self.streams.lock().entry(segment).or_default().subscribe()
    }

    pub fn has_streams(&self) -> bool {
        let mut streams = self.streams.lock();
        streams.retain(|_, streams| !streams.is_closed());
        !streams.is_empty()
    }

    pub async fn wake_opened(&self, db: &Db, period_id: PeriodId) -> Result<()> {
        let first = *self.next_group.lock();
        for range in db.run(async |conn| divisions::ranges_from(conn, period_id, first).await).await? {
            self.streams.lock().remove(&range.segment);
            *self.next_group.lock() = range.first_group + 1;
        }
        Ok(())
    }
}
