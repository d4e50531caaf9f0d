//! The change log: how every instance learns what any process has committed.

use std::{collections::VecDeque, fmt, str::FromStr};

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgConnection;

use super::{PeriodId, RulesVersion, Sql, sql_file};
use crate::error::{Error, Result};

/// How long rows are kept.
const RETENTION: TimeDelta = TimeDelta::seconds(60);
/// A follower that was away for longer may have missed pruned rows.
const LONGEST_ABSENCE: TimeDelta = TimeDelta::seconds(30);

#[derive(Debug, Clone)]
pub enum Change {
    Scores(Vec<ScoreKey>),
    /// These users' profiles or visibility changed, in every period.
    Users(Vec<String>),
    /// These periods were rebuilt or regrouped.
    Periods(Vec<PeriodId>),
    /// A board changed.
    Boards,
}

/// Names a score row.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct ScoreKey {
    pub period_id: PeriodId,
    pub user_id: String,
    /// Given in divided periods, where it does not follow from the id, and for an erased user.
    pub group_id: Option<i32>,
}

/// What stands for an erased user in the log. No id has a tab.
pub fn alias(user_id: &str) -> String {
    format!("\t{:x}", fingerprint(user_id))
}

pub fn is_alias(user_id: &str) -> bool {
    user_id.starts_with('\t')
}

/// The same for an id and for its alias.
pub fn fingerprint(user_id: &str) -> u64 {
    let aliased = user_id.strip_prefix('\t').and_then(|digits| u64::from_str_radix(digits, 16).ok());
    aliased.unwrap_or_else(|| xxhash_rust::xxh3::xxh3_64(user_id.as_bytes()))
}

impl Change {
    pub(super) fn with_aliases(&self) -> Self {
        match self {
            Self::Scores(keys) => {
                Self::Scores(keys.iter().map(|key| ScoreKey { user_id: alias(&key.user_id), ..*key }).collect())
            }
            Self::Users(user_ids) => Self::Users(user_ids.iter().map(|user_id| alias(user_id)).collect()),
            other => other.clone(),
        }
    }

    /// From arrays that run side by side, of which the last may be empty.
    pub(super) fn of_scores(period_ids: Vec<PeriodId>, user_ids: Vec<String>, group_ids: Vec<Option<i32>>) -> Self {
        let mut group_ids = group_ids.into_iter();
        let key = |(period_id, user_id)| ScoreKey { period_id, user_id, group_id: group_ids.next().flatten() };
        Self::Scores(period_ids.into_iter().zip(user_ids).map(key).collect())
    }
}

/// A transaction's id, as text.
pub type Xid = String;

pub(super) async fn log(tx: &mut PgConnection, change: &Change) -> Result<()> {
    let (scope, (period_ids, user_ids, group_ids)): (_, (Vec<_>, Vec<_>, Vec<_>)) = match change {
        Change::Scores(keys) => {
            ("scores", keys.iter().map(|key| (key.period_id, &key.user_id, key.group_id)).collect())
        }
        Change::Users(user_ids) => ("users", (Vec::new(), user_ids.iter().collect(), Vec::new())),
        Change::Periods(period_ids) => ("periods", (period_ids.clone(), Vec::new(), Vec::new())),
        Change::Boards => ("boards", Default::default()),
    };
    let insert = "INSERT INTO weekboard.changes (scope, period_ids, user_ids, group_ids) \
                  VALUES (:scope, :period_ids, :user_ids, :group_ids)";
    let insert = Sql::new(insert).bind("scope", scope).bind("period_ids", period_ids).bind("user_ids", user_ids);
    insert.bind("group_ids", group_ids).run(tx).await
}

/// Makes every writer reload its rules. Call it last: the row stays locked until the commit.
pub(super) async fn bump_rules_version(tx: &mut PgConnection) -> Result<RulesVersion> {
    Sql::new("UPDATE weekboard.installation SET rules_version = rules_version + 1 RETURNING rules_version")
        .value(tx)
        .await
}

/// Deletes the rows that every follower has had the time to read. It remembers recent snapshots, oldest first.
#[derive(Default)]
pub struct Pruner(VecDeque<(DateTime<Utc>, String)>);

impl Pruner {
    pub async fn prune(&mut self, conn: &mut PgConnection) -> Result<()> {
        let (now, snapshot) = Sql::new("SELECT clock_timestamp(), pg_current_snapshot()::text").one(conn).await?;
        self.0.push_back((now, snapshot));
        let is_old = |(taken_at, _): &mut (DateTime<Utc>, _)| (now - *taken_at).abs() > LONGEST_ABSENCE;
        let old = std::iter::from_fn(|| self.0.pop_front_if(is_old)).last().map(|(_, snapshot)| snapshot);
        let delete = sql_file!("changes/prune_changes").bind("seconds", RETENTION.as_seconds_f64());
        delete.bind("snapshot", old).run(conn).await
    }
}

/// Which transactions had ended at some moment: PostgreSQL's `pg_snapshot`, on one timeline.
#[derive(Debug, Clone, PartialEq)]
pub struct Snapshot {
    timeline: String,
    first_unstarted: u64,
    running: Vec<u64>,
}

impl Snapshot {
    pub fn timeline(&self) -> &str {
        &self.timeline
    }

    /// Whether every transaction that had ended by `other` had ended by this one.
    pub fn covers(&self, other: &Self) -> bool {
        let ended_by_other = |xid: &u64| *xid < other.first_unstarted && !other.running.contains(xid);
        self.timeline == other.timeline
            && self.first_unstarted >= other.first_unstarted
            && !self.running.iter().any(ended_by_other)
    }
}

impl FromStr for Snapshot {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut numbers = text.split([':', ',']).filter(|part| !part.is_empty());
        let timeline = numbers.next().unwrap_or_default().to_owned();
        let first_unstarted = numbers.next().unwrap_or_default().parse()?;
        Ok(Self { timeline, first_unstarted, running: numbers.map(str::parse).collect::<Result<_, _>>()? })
    }
}

/// As PostgreSQL writes it, but with the timeline in place of the oldest running transaction.
impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let running: Vec<String> = self.running.iter().map(u64::to_string).collect();
        write!(f, "{}:{}:{}", self.timeline, self.first_unstarted, running.join(","))
    }
}

/// How far a follower has read.
#[derive(Debug, Clone)]
pub struct Position {
    pub snapshot: Snapshot,
    pub(super) taken_at: DateTime<Utc>,
}

pub struct News {
    pub position: Position,
    /// `None` if it cannot be known what changed: there was no position, or it is too old or from another timeline.
    pub changes: Option<Vec<Change>>,
}

/// What has been committed since `last`, except by the transactions that are `applied` already.
pub async fn since(conn: &mut PgConnection, last: Option<&Position>, applied: &[Xid]) -> Result<News> {
    type List<T> = Option<Vec<T>>;
    type Row = (String, String, bool, DateTime<Utc>, Option<String>, List<PeriodId>, List<String>, List<Option<i32>>);
    let running = last.iter().flat_map(|last| &last.snapshot.running).map(u64::to_string);
    let query = sql_file!("changes/follow_changes")
        .bind("first_unstarted", last.map(|last| last.snapshot.first_unstarted.to_string()))
        .bind("running_xids", running.collect::<Vec<_>>())
        .bind("applied_xids", applied);
    let rows: Vec<Row> = query.rows(conn).await?;

    let (timeline, snapshot, is_read_only, taken_at, ..) = rows.first().ok_or(sqlx::Error::RowNotFound)?;
    // A standby's snapshots list no running transactions, so commits would be missed there.
    if *is_read_only {
        return Err(Error::lost_database("the server is read-only"));
    }
    let snapshot: Snapshot = snapshot.parse().map_err(|error| sqlx::Error::Decode(Box::new(error)))?;
    let position = Position { snapshot: Snapshot { timeline: timeline.clone(), ..snapshot }, taken_at: *taken_at };
    let unbroken = last.is_some_and(|last| {
        (position.taken_at - last.taken_at).abs() < LONGEST_ABSENCE && position.snapshot.covers(&last.snapshot)
    });
    let changes = rows.into_iter().filter_map(|(.., scope, period_ids, user_ids, group_ids)| {
        Some(match scope?.as_str() {
            "scores" => Change::of_scores(period_ids?, user_ids?, group_ids.unwrap_or_default()),
            "users" => Change::Users(user_ids?),
            "periods" => Change::Periods(period_ids?),
            _ => Change::Boards,
        })
    });
    Ok(News { position, changes: unbroken.then(|| changes.collect()) })
}
