//! The change log: how every instance learns what any process has committed.

use std::collections::VecDeque;

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::{FromRow, PgConnection};

use super::{PeriodId, RulesVersion, Snapshot, Sql, Xid, sql_file};
use crate::error::{Error, Result};

/// How long rows are kept.
const RETENTION: TimeDelta = TimeDelta::seconds(60);
/// A follower that was away for longer may have missed pruned rows.
const LONGEST_ABSENCE: TimeDelta = TimeDelta::seconds(30);

#[derive(Debug, Clone)]
pub enum Change {
    /// These scores changed in some way, or are gone.
    Scores(Vec<ScoreKey>),
    /// Events gave these scores new points.
    Batch(ScoredBatch),
    /// These users' profiles or visibility changed, in every period.
    Users(Vec<String>),
    /// These periods were rebuilt or regrouped.
    Periods(Vec<PeriodId>),
    /// A board changed.
    Boards,
}

/// Names a score row.
#[derive(Debug, Clone, FromRow)]
pub struct ScoreKey {
    pub period_id: PeriodId,
    pub user_id: String,
    /// Given in divided periods, where it does not follow from the id, and for an erased user.
    pub group_id: Option<i32>,
}

#[derive(Debug, Clone)]
pub struct ScoredBatch {
    pub xid: Xid,
    /// Of two batches that changed one score, the later has the higher.
    pub number: i64,
    pub scores: Vec<NewScore>,
}

/// A score as a batch has left it.
#[derive(Debug, Clone)]
pub struct NewScore {
    pub key: ScoreKey,
    pub points: f64,
    pub reached_at: i64,
    /// The two before that, unless it is the user's first score. The log does not have them.
    pub previous: Option<(f64, i64)>,
}

/// The columns that a row of the log and the answer to a batch have in common. The arrays run side by side.
#[derive(FromRow)]
pub(super) struct ScoreColumns {
    xid: Option<i64>,
    batch_number: Option<i64>,
    period_ids: Option<Vec<PeriodId>>,
    user_ids: Option<Vec<String>>,
    group_ids: Option<Vec<Option<i32>>>,
    points: Option<Vec<f64>>,
    reached_ats: Option<Vec<Option<i64>>>,
}

impl ScoreColumns {
    /// `None` without scores, or without their points.
    pub(super) fn into_batch(self) -> Option<ScoredBatch> {
        let keys = score_keys(self.period_ids?, self.user_ids?, self.group_ids.unwrap_or_default());
        let mut reached_ats = self.reached_ats.into_iter().flatten();
        let score = |(key, points)| NewScore {
            key,
            points,
            reached_at: reached_ats.next().flatten().unwrap_or_default(),
            previous: None,
        };
        let scores = keys.into_iter().zip(self.points?).map(score).collect();
        Some(ScoredBatch { xid: self.xid? as Xid, number: self.batch_number?, scores })
    }

    fn into_change(self, scope: &str) -> Option<Change> {
        Some(match scope {
            // A row that an erasure has rewritten comes without its points, which must go into no copy.
            "scores" if self.points.is_some() => Change::Batch(self.into_batch()?),
            "scores" => Change::of_scores(self.period_ids?, self.user_ids?, self.group_ids.unwrap_or_default()),
            "users" => Change::Users(self.user_ids?),
            "periods" => Change::Periods(self.period_ids?),
            _ => Change::Boards,
        })
    }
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

    pub(super) fn of_scores(period_ids: Vec<PeriodId>, user_ids: Vec<String>, group_ids: Vec<Option<i32>>) -> Self {
        Self::Scores(score_keys(period_ids, user_ids, group_ids))
    }

    /// The scores that it names.
    pub fn score_keys(&self) -> Vec<&ScoreKey> {
        match self {
            Self::Scores(keys) => keys.iter().collect(),
            Self::Batch(batch) => batch.scores.iter().map(|score| &score.key).collect(),
            Self::Users(_) | Self::Periods(_) | Self::Boards => Vec::new(),
        }
    }
}

/// From arrays that run side by side, of which the last may be empty.
fn score_keys(period_ids: Vec<PeriodId>, user_ids: Vec<String>, group_ids: Vec<Option<i32>>) -> Vec<ScoreKey> {
    let mut group_ids = group_ids.into_iter();
    let key = |(period_id, user_id)| ScoreKey { period_id, user_id, group_id: group_ids.next().flatten() };
    period_ids.into_iter().zip(user_ids).map(key).collect()
}

pub(super) async fn log(tx: &mut PgConnection, change: &Change) -> Result<()> {
    let (scope, (period_ids, user_ids, group_ids)): (_, (Vec<_>, Vec<_>, Vec<_>)) = match change {
        Change::Scores(_) | Change::Batch(_) => {
            ("scores", change.score_keys().into_iter().map(|key| (key.period_id, &key.user_id, key.group_id)).collect())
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
    #[derive(FromRow)]
    struct Row {
        timeline: String,
        snapshot: String,
        is_read_only: bool,
        taken_at: DateTime<Utc>,
        scope: Option<String>,
        #[sqlx(flatten)]
        columns: ScoreColumns,
    }
    let as_text = |xids: &[Xid]| Vec::from_iter(xids.iter().map(Xid::to_string));
    let query = sql_file!("changes/follow_changes")
        .bind("first_unstarted", last.map(|last| last.snapshot.first_unstarted.to_string()))
        .bind("running_xids", as_text(last.map_or(&[], |last| &last.snapshot.running)))
        .bind("applied_xids", as_text(applied));
    let rows: Vec<Row> = query.rows(conn).await?;

    let Row { timeline, snapshot, is_read_only, taken_at, .. } = rows.first().ok_or(sqlx::Error::RowNotFound)?;
    // A standby's snapshots list no running transactions, so commits would be missed there.
    if *is_read_only {
        return Err(Error::lost_database("the server is read-only"));
    }
    let snapshot: Snapshot = snapshot.parse().map_err(|error| sqlx::Error::Decode(Box::new(error)))?;
    let position = Position { snapshot: Snapshot { timeline: timeline.clone(), ..snapshot }, taken_at: *taken_at };
    let unbroken = last.is_some_and(|last| {
        (position.taken_at - last.taken_at).abs() < LONGEST_ABSENCE && position.snapshot.covers(&last.snapshot)
    });
    let changes = rows.into_iter().filter_map(|row| row.columns.into_change(&row.scope?));
    Ok(News { position, changes: unbroken.then(|| changes.collect()) })
}
