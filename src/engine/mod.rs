//! Every operation, once. Each owns its transaction and tells the caches what it committed.
//! The operations are methods of [`Engine`], in a file for each subject.

mod background;
mod boards;
mod clocks;
mod closing;
mod console;
mod corrections;
mod database;
mod effects;
mod events;
mod health;
mod history;
mod jobs;
mod leagues;
mod ledger;
mod loader;
mod notifications;
mod opt_outs;
mod periods;
mod pools;
mod previews;
mod rankings;
mod repair;
mod retention;
mod sealing;
mod standings;
mod supervisor;
mod timekeeper;
mod users;
mod verify;
mod webhooks;

use std::sync::Arc;

use anyhow::Context;

use self::{
    background::Standstill, events::Queue, health::Health, history::PageRequest, loader::Loader, pools::Pools,
    rankings::Rankings, timekeeper::Timekeeper,
};
pub use self::{
    boards::SavedBoard,
    clocks::{Advance, ClockStatus},
    console::{
        insights::{Overview, PeriodReport},
        support::{Person, UserReport},
    },
    database::{Database, Terms},
    effects::Effects,
    events::{CHUNK, Receipt, WRITERS},
    history::History,
    ledger::{Ledger, LedgerChange},
    notifications::NotificationPage,
    periods::Opening,
    rankings::{Group, LiveRanking, Ranking, RankingRequest, Subject},
    standings::{Standings, StandingsRequest},
    supervisor::Supervisor,
    users::EventPage,
    webhooks::Receiver,
};
#[cfg(feature = "kafka")]
pub use crate::store::events::dead_letters::DeadLetter;
pub use crate::store::{
    Actor, Board, BoardId, BoardPeriod, Difference, Job, JobId, JobState,
    boards::spans::Span,
    console::{
        insights::{GroupSummary, Outlier, SegmentSize, SizeCount, Winner},
        people::Namesakes,
        support::{Obstacle, Part, UserEvent},
    },
    events::batch::Seating,
    events::ledger::StoredEvent,
    results::{
        standings::{Columns, Standing, StandingsFilter},
        webhooks::Delivery,
    },
    users::{
        User,
        audit::{AuditEntry, AuditFilter},
        merges::Merged,
    },
};
use crate::{
    error::Result,
    metrics::Metrics,
    projection::{self, Redis},
    store::{Audit, Db, Transaction, schema},
};

/// What the process is, which decides how long it may wait and whether it may write.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Server,
    Command,
    Reader,
}

pub struct Engine {
    pub clock: Arc<Timekeeper>,
    pub metrics: Arc<Metrics>,
    role: Role,
    pools: Pools,
    queue: Queue,
    rankings: Arc<Rankings>,
    histories: Arc<Loader<PageRequest>>,
    health: Arc<Health>,
    /// Held by the one correction that waits in PostgreSQL for a busy period.
    queuing: tokio::sync::Mutex<()>,
    standstill: Standstill,
}

impl Engine {
    /// For a server: with caches, writers and background work, which run until the supervisor is dropped.
    pub async fn serve(
        database: &Database,
        cache_bytes: u64,
        redis_url: Option<&str>,
    ) -> anyhow::Result<(Arc<Self>, Supervisor)> {
        let connector = &database.connector;
        let pools = Pools::new(connector, Role::Server);
        let mut redis = None;
        if let Some(url) = redis_url {
            let fingerprint = pools.admin.run(schema::fingerprint).await?;
            redis = Some(Arc::new(Redis::new(url, &fingerprint).context("REDIS_URL is not a valid URL")?));
        }
        let engine = Self::new(database, pools, Role::Server, cache_bytes, redis.clone());
        engine.rankings.catch_up().await?;

        let mut supervisor = engine.start_writers(Seating::ById);
        supervisor.keep_running("follower", engine.rankings.clone(), |rankings| async move { rankings.follow().await });
        engine.start_background_work(&mut supervisor);
        if let Some(redis) = redis {
            supervisor.keep_running("redis", redis.clone(), |redis| async move { redis.stay_connected().await });
            let project = |(redis, connector)| async move { projection::project(&redis, &connector).await };
            supervisor.keep_running("projector", (redis, connector.clone()), project);
        }
        Ok((engine, supervisor))
    }

    /// For a command. Nothing runs in the background, and nothing is cached.
    pub fn for_command(database: &Database) -> Arc<Self> {
        let role = if database.connector.is_read_only { Role::Reader } else { Role::Command };
        Self::new(database, Pools::new(&database.connector, role), role, 0, None)
    }

    fn new(
        Database { connector, clock, .. }: &Database,
        pools: Pools,
        role: Role,
        cache_bytes: u64,
        redis: Option<Arc<Redis>>,
    ) -> Arc<Self> {
        let (metrics, clock) = (Arc::new(Metrics::default()), clock.clone());
        let rankings = Rankings::new(connector, &pools.reads, role, clock.clone(), metrics.clone(), redis, cache_bytes);
        let (rankings, health, queuing, standstill) =
            (Arc::new(rankings), Arc::default(), Default::default(), Default::default());
        let (queue, histories) = (Queue::new(), Loader::new(pools.history.clone()));
        Arc::new(Self { clock, metrics, role, pools, queue, rankings, histories, health, queuing, standstill })
    }

    fn audit(&self, actor: Actor) -> Audit {
        Audit { actor, at: self.clock.now() }
    }

    /// Runs `work` in a transaction, and makes this instance's next read show it.
    async fn write<T>(&self, db: &Db, work: impl AsyncFnOnce(&mut Transaction<'_>) -> Result<T>) -> Result<T> {
        self.write_or_try(db, false, work).await
    }

    /// The same, but a dry run is rolled back.
    async fn write_or_try<T>(
        &self,
        db: &Db,
        dry_run: bool,
        work: impl AsyncFnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        self.check_writable()?;
        let committing = db.run(async |conn| {
            let mut tx = Transaction::begin(conn).await?;
            let outcome = work(&mut tx).await?;
            Ok((outcome, if dry_run { tx.rollback().await.map(|()| Vec::new())? } else { tx.commit().await? }))
        });
        let (outcome, changes) = committing.await?;
        self.rankings.committed(&changes).await.map(|()| outcome)
    }
}
