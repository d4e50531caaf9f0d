//! The one way out for rankings, with the caches that keep it fast and the log that keeps them fresh.

mod follower;
mod groups;
mod known;
mod live;
mod ranking;
mod snapshots;
mod tick;
mod tracked;

use std::{sync::Arc, time::Duration};

use sqlx::postgres::PgConnectOptions;
use tokio::sync::{Notify, watch};

pub use self::ranking::{Answer, Group, Question, Ranking, Subject};
use self::{
    follower::Follower,
    groups::{GroupCache, Groups},
    known::Known,
    ranking::Scores,
    snapshots::Snapshots,
};
use crate::{
    clock::Clock,
    error::{Error, Result},
    metrics::Metrics,
    projection::Redis,
    store::{
        Db,
        boards::Board,
        changes::{Change, Xid},
        scores,
    },
};

const CONNECTIONS: u32 = 8;
const SNAPSHOT_CONNECTIONS: u32 = 2;
pub const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Where to put a subscription to the group. It is made before the read, so that no change can fall in between.
type Watcher<'a> = Option<&'a mut Option<watch::Receiver<()>>>;

pub struct Rankings {
    groups: Groups,
    clock: Clock,
}

impl Rankings {
    pub fn new(
        database: &PgConnectOptions,
        clock: Clock,
        metrics: Arc<Metrics>,
        redis: Option<Arc<Redis>>,
        cache_bytes: u64,
    ) -> Self {
        let db = Db::new(database, CONNECTIONS, TIME_LIMIT);
        let known = Arc::new(Known::new(db.clone()));
        let follower = Arc::new(Follower::new(Db::new(database, 1, TIME_LIMIT / 2), known.clone()));
        let snapshots = Snapshots::new(Db::new(database, SNAPSHOT_CONNECTIONS, TIME_LIMIT * 12), cache_bytes * 2);
        Self {
            groups: Groups { db, known, follower, redis, metrics, snapshots, cache: GroupCache::new(cache_bytes) },
            clock,
        }
    }

    /// Keeps the caches fresh, for as long as it is polled.
    pub async fn follow(&self) {
        let never = Notify::new();
        let wake = self.groups.redis.as_ref().map_or(&never, |redis| &redis.news);
        let tidying = async {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                self.groups.snapshots.tidy();
            }
        };
        tokio::join!(self.groups.follower.run(wake), tidying);
    }

    /// Makes the next read show everything that any process has committed so far.
    pub async fn catch_up(&self) -> Result<()> {
        Db::within(TIME_LIMIT, self.groups.follower.catch_up()).await
    }

    /// Makes the next read show a change that this instance has just committed.
    pub fn committed(&self, change: &Change) {
        self.groups.known.apply(change);
        if let Some(redis) = &self.groups.redis {
            redis.announce();
        }
    }

    /// The same for a known transaction, whose row in the change log then need not expire its groups again.
    pub fn committed_as(&self, change: &Change, xid: Option<Xid>) {
        self.committed(change);
        self.groups.follower.pass_over(xid);
    }

    /// The pool for short reads.
    pub fn db(&self) -> &Db {
        &self.groups.db
    }

    pub async fn board(&self, name: &str) -> Result<Arc<Board>> {
        Db::within(TIME_LIMIT, self.groups.known.board(name)).await
    }

    pub async fn answer<'q>(&self, question: &'q Question) -> Result<Answer<'q>> {
        Db::within(TIME_LIMIT, self.answer_and_watch(question, None)).await
    }

    /// Whether the change log is being followed, which also shows that PostgreSQL answers.
    pub fn is_following(&self) -> bool {
        self.groups.known.lag() < known::MAX_LAG
    }

    /// Brings up to date the metrics that are read rather than counted.
    pub async fn measure(&self) {
        let Groups { metrics, known, follower, redis, cache, snapshots, .. } = &self.groups;
        metrics.cache_bytes.set(cache.bytes() as i64);
        metrics.snapshot_bytes.set(snapshots.bytes() as i64);
        metrics.change_log_lag.set(known.lag().as_secs_f64());
        if let Some(redis) = redis {
            let as_of = redis.position().await.and_then(|position| follower.date(&position));
            metrics.redis_lag.set(as_of.map_or(f64::INFINITY, |as_of| as_of.age().as_secs_f64()));
        }
    }

    async fn answer_and_watch<'q>(&self, question: &'q Question, mut watcher: Watcher<'_>) -> Result<Answer<'q>> {
        loop {
            match self.try_answer(question, watcher.as_deref_mut()).await {
                Err(Error::Revised) => {}
                answer => return answer,
            }
        }
    }

    async fn try_answer<'q>(&self, question: &'q Question, watcher: Watcher<'_>) -> Result<Answer<'q>> {
        let now = self.clock.now();
        let board = self.groups.known.board(&question.board).await?;
        let span = board.span(&question.period, now)?;
        let tracked = self.groups.known.period(&board, &span, span.contains(now)).await?;
        let unopened;
        let period = match &tracked {
            Some(tracked) => &tracked.period,
            None => {
                unopened = self.groups.known.unopened(&board, &span).await?;
                &unopened
            }
        };

        let total_groups = period.total_groups.get();
        let group_id = match &question.subject {
            Subject::User(caller) | Subject::Friends { caller, .. } => period.group_of(caller),
            Subject::Group(id) if *id < total_groups => *id,
            Subject::Group(id) => {
                return Err(Error::NotFound(format!("{} has groups 0 to {}, not {id}", span.label, total_groups - 1)));
            }
        };
        let (scores, up_to_date) = match (&tracked, &question.subject) {
            (None, _) => (Scores::Whole(Arc::default()), true),
            (Some(_), Subject::Friends { caller, friends }) => {
                let user_ids: Vec<&str> = friends.iter().chain([caller]).map(String::as_str).collect();
                let rows = self.db().run(async |conn| scores::of_users(conn, period.id, &user_ids).await).await?;
                (Scores::Whole(Arc::new(rows.rank())), true)
            }
            (Some(tracked), subject) => {
                if let Some(watcher) = watcher {
                    *watcher = Some(tracked.watch(group_id));
                }
                let found = self.groups.get(tracked, group_id, subject.caller(), question.paging).await;
                if let Err(Error::Revised) = found {
                    // The change log has yet to say so.
                    self.groups.known.apply(&Change::Periods(vec![period.id]));
                }
                found?
            }
        };
        Ok(Answer { question, board, span, group_id, total_groups, scores, up_to_date })
    }
}
