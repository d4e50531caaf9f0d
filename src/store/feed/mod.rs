//! The feed of overtakings. All but its readers hold the feed's lock.

pub mod comparisons;
pub mod items;
pub mod queue;

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::{FromRow, PgConnection};

use super::{
    BoardId, BoardPeriod, Change, Sql,
    changes::{self, Position},
    sql_file,
};
use crate::error::Result;

/// How often the position is stored while nothing changes, so that it does not look like a gap.
const RENEW_EVERY: TimeDelta = TimeDelta::seconds(5);

/// A feed that watches a period.
#[derive(FromRow)]
pub struct Feed {
    pub board_id: BoardId,
    pub label: String,
    generation: i32,
    pub notify_every: i32,
    /// The groups from this one on may have changed unseen.
    pub next_group: Option<i32>,
}

impl Feed {
    /// Whether the period's ranks can be compared with those that this feed has stored.
    pub fn watches(&self, period: &BoardPeriod) -> bool {
        self.label == period.label() && self.generation == period.generation
    }
}

impl Sql {
    fn feed(self, feed: &Feed) -> Self {
        let bound = self.bind("board_id", feed.board_id).bind("label", &feed.label);
        bound.bind("generation", feed.generation).bind("notify_every", feed.notify_every)
    }
}

/// The queue swings between empty and full within seconds, and a plan from when it was empty would read all of it for
/// each group. The other tables grow as fast when a feed is turned on.
pub async fn prefer_indexes(tx: &mut PgConnection) -> Result<()> {
    Sql::new("SET LOCAL enable_seqscan = off").run(tx).await
}

pub async fn watching(conn: &mut PgConnection) -> Result<Vec<Feed>> {
    let query =
        "SELECT board_id, label, generation, notify_every, next_group FROM weekboard.feeds WHERE label IS NOT NULL";
    Sql::new(query).rows(conn).await
}

/// Has the board's feed start over, with all of this period's groups.
pub async fn watch(tx: &mut PgConnection, period: &BoardPeriod, notify_every: i32) -> Result<Feed> {
    let (board_id, label, generation) = (period.board_id, period.label().to_owned(), period.generation);
    let feed = Feed { board_id, label, generation, notify_every, next_group: Some(0) };
    sql_file!("feed/watch_period").feed(&feed).run(tx).await.map(|()| feed)
}

pub async fn stop_watching(tx: &mut PgConnection, feed: &Feed) -> Result<()> {
    sql_file!("feed/stop_watching").feed(feed).run(tx).await
}

/// What has changed since the last call, on any instance; `None` if that cannot be known.
pub async fn read_log(tx: &mut PgConnection) -> Result<Option<Vec<Change>>> {
    let stored: Option<(String, _)> =
        Sql::new("SELECT snapshot, taken_at FROM weekboard.feed_position").optional(tx).await?;
    let last = stored.and_then(|(snapshot, taken_at)| Some(Position { snapshot: snapshot.parse().ok()?, taken_at }));
    let news = changes::since(tx, last.as_ref(), &[]).await?;
    let Position { snapshot, taken_at } = news.position;
    let is_recent = last.is_some_and(|last| taken_at - last.taken_at < RENEW_EVERY);
    if !is_recent || news.changes.as_ref().is_none_or(|changes| !changes.is_empty()) {
        let store = "INSERT INTO weekboard.feed_position (snapshot, taken_at) VALUES (:snapshot, :taken_at) \
                     ON CONFLICT (only_row) DO UPDATE SET snapshot = excluded.snapshot, taken_at = excluded.taken_at";
        Sql::new(store).bind("snapshot", snapshot.to_string()).bind("taken_at", taken_at).run(tx).await?;
    }
    Ok(news.changes)
}

#[derive(FromRow)]
pub struct Work {
    pub board_id: BoardId,
    pub is_watching: bool,
    pub has_due_groups: bool,
    pub has_leftovers: bool,
}

/// What each feed has to do. Items from before `kept_since` are left over.
pub async fn work(conn: &mut PgConnection, now: DateTime<Utc>, kept_since: DateTime<Utc>) -> Result<Vec<Work>> {
    sql_file!("feed/find_work").bind("now", now).bind("kept_since", kept_since).rows(conn).await
}

/// By how many seconds the oldest change that has not been compared is older than its board's `notify_every`.
pub async fn lag(conn: &mut PgConnection, now: DateTime<Utc>) -> Result<f64> {
    sql_file!("feed/measure_lag").bind("now", now).bind("seconds", RENEW_EVERY.as_seconds_f64()).value(conn).await
}
