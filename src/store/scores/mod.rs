//! Reading scores for rankings.

pub mod carry;
pub mod history;
pub mod preview;
pub mod rebuild;
pub mod rewrite;
pub mod verify;

use std::collections::HashMap;

use futures_util::TryStreamExt;
use serde_json::value::RawValue;
use sqlx::{FromRow, PgConnection};

use super::{GroupKey, PeriodId, ScoreKey, Snapshot, Sql, sql_file};
use crate::{
    error::{Error, Result},
    rules::{league::Reason, order::Score, table::Rows},
};

/// Fails with [`Error::Revised`] if the period has been regrouped or rebuilt since `key` was made.
pub async fn of_whole_group(conn: &mut PgConnection, key: GroupKey) -> Result<Rows> {
    let query = sql_file!("scores/load_whole_group").bind("period_id", key.period_id).bind("revision", key.revision);
    collect(conn, query.bind("group_id", key.group_id as i32)).await
}

/// The same for each of some groups, in their order, with at most `limit` rows each, and with what the load saw.
pub async fn of_groups(
    conn: &mut PgConnection,
    keys: &[GroupKey],
    limit: usize,
) -> Result<Vec<Result<(Rows, Snapshot)>>> {
    let (period_ids, revisions, group_ids): (Vec<_>, Vec<_>, Vec<_>) =
        keys.iter().map(|key| (key.period_id, key.revision, key.group_id as i32)).collect();
    let query = sql_file!("scores/load_groups").bind("period_ids", period_ids).bind("revisions", revisions);
    let mut found: Vec<Columns> = query.bind("group_ids", group_ids).bind("limit", limit as i64).rows(conn).await?;
    found.sort_unstable_by_key(|columns| columns.number);
    Ok(found.into_iter().map(Columns::into_rows).collect())
}

/// The same for some users, at one revision or at any.
pub async fn of_users(conn: &mut PgConnection, id: PeriodId, revision: Option<i32>, user_ids: &[&str]) -> Result<Rows> {
    let query = sql_file!("scores/load_users").bind("period_id", id).bind("revision", revision);
    collect(conn, query.bind("user_ids", user_ids)).await
}

/// In a divided period, the group of each of these users who has a row, if that has a seat.
pub async fn seat_groups(
    conn: &mut PgConnection,
    id: PeriodId,
    user_ids: &[&str],
) -> Result<HashMap<String, Option<u32>>> {
    let query = Sql::new(
        "SELECT user_id, {{seat_group}} FROM weekboard.scores WHERE period_id = :period_id AND user_id = ANY (:user_ids) \
           AND EXISTS (SELECT FROM weekboard.period_divisions WHERE period_id = :period_id)",
    );
    let rows: Vec<(String, Option<i32>)> = query.bind("period_id", id).bind("user_ids", user_ids).rows(conn).await?;
    Ok(rows.into_iter().map(|(user_id, group_id)| (user_id, group_id.map(|id| id as u32))).collect())
}

/// The groups in which these users have a score.
pub async fn groups_of(conn: &mut PgConnection, id: PeriodId, user_ids: &[&str]) -> Result<Vec<u32>> {
    let query = Sql::new(
        "SELECT coalesce({{seat_group}}, group_id) FROM weekboard.scores \
         WHERE period_id = :period_id AND user_id = ANY (:user_ids)",
    );
    let group_ids: Vec<Option<i32>> = query.bind("period_id", id).bind("user_ids", user_ids).column(conn).await?;
    Ok(group_ids.into_iter().flatten().map(|id| id as u32).collect())
}

/// Each score of these users.
pub async fn of_users_everywhere(conn: &mut PgConnection, user_ids: &[String]) -> Result<Vec<ScoreKey>> {
    let query = Sql::new(
        "SELECT period_id, user_id, {{seat_group}} AS group_id FROM weekboard.scores WHERE user_id = ANY (:user_ids)",
    );
    query.bind("user_ids", user_ids).rows(conn).await
}

/// What a row is to its group's ranking. The two that came after the close leave gaps.
#[derive(Clone, Copy, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
enum Visibility {
    Ranked,
    Unranked,
    UnrankedAndDemoted,
    HiddenAfterClose,
    ErasedAfterClose,
    /// No score: the period is past the revision that was asked for, so the group's id may be another's now.
    Revised,
}

/// `user_id`, `points`, `profile`, `reached_at`, `reason` and `visibility`.
type Row = (String, f64, Option<String>, Option<i64>, Option<Reason>, Visibility);

/// One group's rows, side by side.
#[derive(FromRow)]
struct Columns {
    number: i64,
    #[sqlx(try_from = "String")]
    snapshot: Snapshot,
    user_ids: Vec<String>,
    points: Vec<f64>,
    profiles: Vec<Option<String>>,
    reached_ats: Vec<Option<i64>>,
    visibilities: Vec<Visibility>,
    /// `None` in a plain period.
    reasons: Option<Vec<Option<Reason>>>,
}

impl Columns {
    fn into_rows(self) -> Result<(Rows, Snapshot)> {
        let mut rows = Rows { visible: Vec::with_capacity(self.user_ids.len()), ..Rows::default() };
        for (at, (user_id, profile)) in self.user_ids.into_iter().zip(self.profiles).enumerate() {
            let reason = self.reasons.as_ref().and_then(|reasons| reasons[at]);
            add(&mut rows, (user_id, self.points[at], profile, self.reached_ats[at], reason, self.visibilities[at]))?;
        }
        Ok((rows, self.snapshot))
    }
}

async fn collect(conn: &mut PgConnection, query: Sql) -> Result<Rows> {
    let (mut rows, mut stream) = (Rows::default(), query.stream(conn));
    while let Some(row) = stream.try_next().await? {
        add(&mut rows, Row::from_row(&row)?)?;
    }
    Ok(rows)
}

fn add(rows: &mut Rows, (user_id, points, profile, reached_at, reason, visibility): Row) -> Result<()> {
    let list = match visibility {
        Visibility::Ranked => &mut rows.visible,
        Visibility::Unranked | Visibility::UnrankedAndDemoted => &mut rows.hidden,
        Visibility::HiddenAfterClose => &mut rows.hidden_after_close,
        Visibility::ErasedAfterClose => &mut rows.vacated,
        Visibility::Revised => return Err(Error::Revised),
    };
    let profile = profile.and_then(|json| RawValue::from_string(json).ok());
    let (reached_at, is_demoted) =
        (reached_at.unwrap_or_default(), matches!(visibility, Visibility::UnrankedAndDemoted));
    list.push(Score { user_id: user_id.into(), points, reached_at, profile, reason, is_demoted, batch_number: 0 });
    Ok(())
}
