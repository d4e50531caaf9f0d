//! Follows the change log, and remembers how far it had read when.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::{Mutex, RwLock};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::{catalog::Catalog, tick::Tick, updates::Updates};
use crate::{
    error::Result,
    store::{
        Change, Db, Snapshot, Xid,
        changes::{self, Position},
    },
};

const SHORTEST_WAIT: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_millis(150);
/// Half a minute of polls, or more.
const REMEMBERED_POLLS: usize = 600;

pub struct Follower {
    db: Db,
    catalog: Arc<Catalog>,
    position: tokio::sync::Mutex<Option<Position>>,
    /// Commits since the last poll that this instance has applied by itself.
    applied: Mutex<Vec<Xid>>,
    /// When each recent poll began, and what it saw. Newest first.
    polls: RwLock<VecDeque<(Tick, Snapshot)>>,
}

impl Follower {
    pub fn new(db: Db, catalog: Arc<Catalog>) -> Self {
        Self { db, catalog, position: None.into(), applied: Mutex::default(), polls: RwLock::default() }
    }

    /// Polls a few times a second, and sooner when `wake` says that there is news.
    pub async fn run(&self, wake: &Notify) {
        let mut failing = false;
        loop {
            sleep(SHORTEST_WAIT).await;
            let _ = timeout(LONGEST_WAIT - SHORTEST_WAIT, wake.notified()).await;
            let outcome = self.catch_up().await;
            match &outcome {
                Err(error) if !failing => tracing::warn!(error = error.with_cause(), "cannot follow the change log"),
                Ok(()) if failing => tracing::info!("following the change log again"),
                _ => {}
            }
            failing = outcome.is_err();
        }
    }

    pub fn pass_over(&self, applied: Xid) {
        self.applied.lock().push(applied);
    }

    /// Applies everything that has been committed so far.
    pub async fn catch_up(&self) -> Result<()> {
        let mut position = self.position.lock().await;
        let (started, applied) = (Tick::now(), std::mem::take(&mut *self.applied.lock()));
        let news = self.db.run(async |conn| changes::since(conn, position.as_ref(), &applied).await).await?;
        self.db.timeline.observe(news.position.snapshot.timeline());
        self.catalog.follow_timeline();
        match &news.changes {
            Some(changes) => self.apply(changes).await?,
            None => self.catalog.forget_all(),
        }
        self.catalog.freshness.confirm(started);

        let mut polls = self.polls.write();
        polls.truncate(if news.changes.is_some() { REMEMBERED_POLLS } else { 0 });
        polls.push_front((started, news.position.snapshot.clone()));
        *position = Some(news.position);
        Ok(())
    }

    /// Batches come last, so that none goes into a copy that its period's new rules have outdated.
    async fn apply(&self, changes: &[Change]) -> Result<()> {
        let (mut batches, mut others) = (Vec::new(), Vec::new());
        for change in changes {
            match change {
                Change::Batch(batch) => batches.push(batch),
                other => others.push(other),
            }
        }
        self.catalog.apply_all(&self.db, others).await?;
        let mut updates = Updates::of(&self.catalog, batches).await;
        if updates.has_newcomers() {
            self.db.run(async |conn| updates.look_up_newcomers(conn).await).await?;
        }
        updates.apply().await;
        Ok(())
    }

    /// The latest moment by which all commits are known to be in `snapshot`. This dates another
    /// process's progress without comparing any two machines' clocks.
    pub fn date(&self, snapshot: &Snapshot) -> Option<Tick> {
        self.polls.read().iter().find(|(_, seen)| snapshot.covers(seen)).map(|(started, _)| *started)
    }
}
