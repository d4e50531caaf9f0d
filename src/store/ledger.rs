//! Storing events and scoring them, in one statement.

use std::fmt::Write;

use chrono::{DateTime, Utc};
use sqlx::{AssertSqlSafe, PgConnection};

use super::{
    changes::Xid,
    periods::Period,
    template::{TALLY, fill},
};
use crate::{
    error::Result,
    rules::{event::Event, period::Span, policy::Policy},
};

/// Events ready to store, with the periods that hear each.
#[derive(Default)]
pub struct Batch<'a> {
    /// Sorted by key, no key twice.
    pub events: Vec<&'a Event>,
    /// For each event, indexes into `periods`.
    pub heard_in: Vec<Vec<usize>>,
    pub periods: Vec<&'a Period>,
}

pub enum Recorded {
    /// Committed. The lists hold the indexes of the events that were not new.
    Done { ignored: Vec<i32>, duplicates: Vec<i32>, xid: Option<Xid> },
    /// Nothing was stored: a job holds these periods.
    Busy(Vec<i32>),
    /// Nothing was stored: the batch was planned by outdated rules.
    Stale,
}

pub async fn record(
    conn: &mut PgConnection,
    batch: &Batch<'_>,
    rules_version: i32,
    now: DateTime<Utc>,
) -> Result<Recorded> {
    fn column<'a, T, V>(rows: &[&'a T], pick: impl Fn(&'a T) -> V) -> Vec<V> {
        rows.iter().map(|row| pick(row)).collect()
    }
    let Batch { events, heard_in, periods } = batch;
    // SQL arrays count from 1.
    let (mut hits, mut first_hits, mut last_hits) = (Vec::new(), Vec::new(), Vec::new());
    for places in heard_in {
        first_hits.push(hits.len() as i32 + 1);
        hits.extend(places.iter().map(|place| *place as i32 + 1));
        last_hits.push(hits.len() as i32);
    }
    let (points, policy_places) = points_by_place(periods)?;
    let statement = fill(include_str!("../../sql/service/record_events.sql"), &[("points", &points), ("tally", TALLY)]);

    let (busy, ignored, duplicates, xid): (Option<Vec<i32>>, _, _, _) = sqlx::query_as(AssertSqlSafe(statement))
        .bind(rules_version)
        .bind(now)
        .bind(column(periods, |period| period.id))
        .bind(column(periods, |period| period.span.label.as_str()))
        .bind(column(periods, Period::groups))
        .bind(column(periods, |period| period.policy.needs_full_tally()))
        .bind(periods.iter().filter(|period| period.feeds_next).map(|period| period.id).collect::<Vec<_>>())
        .bind(column(events, |event| event.user_id.as_str()))
        .bind(column(events, |event| event.event_id.as_str()))
        .bind(column(events, |event| event.kind.as_str()))
        .bind(column(events, |event| event.amount))
        .bind(column(events, |event| event.occurred_at))
        .bind(column(events, |event| event.metadata.as_deref()))
        .bind(first_hits)
        .bind(last_hits)
        .bind(hits)
        .bind(policy_places)
        // Unlike `fetch_one`, this reads to the end, where a failed commit would be reported.
        .fetch_all(conn)
        .await?
        .pop()
        .ok_or(sqlx::Error::RowNotFound)?;
    Ok(match busy {
        None => Recorded::Stale,
        Some(busy) if busy.is_empty() => Recorded::Done { ignored, duplicates, xid },
        Some(busy) => Recorded::Busy(busy),
    })
}

/// One expression that scores each period by its own policy, and each period's branch in it.
/// The text depends on the policies alone, so the prepared statement outlives a period.
fn points_by_place(periods: &[&Period]) -> Result<(String, Vec<i32>)> {
    let mut policies: Vec<&Policy> = Vec::new();
    let mut branches = Vec::with_capacity(periods.len());
    for period in periods {
        let known = policies.iter().position(|policy| **policy == period.policy);
        branches.push(known.unwrap_or(policies.len()) as i32);
        if known.is_none() {
            policies.push(&period.policy);
        }
    }
    let mut sql = "CASE ($17::integer[])[place] WHEN -1 THEN 0".to_owned();
    for (branch, policy) in policies.iter().enumerate() {
        let _ = write!(sql, " WHEN {branch} THEN {}", policy.to_sql()?);
    }
    Ok((sql + " END", branches))
}

/// The amounts that the ledger holds under these events' keys. A statement of its own, because
/// the one that met a concurrent duplicate cannot see it.
pub async fn stored_amounts(conn: &mut PgConnection, events: &[&Event]) -> Result<Vec<Option<i64>>> {
    let (user_ids, event_ids, kinds): (Vec<_>, Vec<_>, Vec<_>) = events.iter().map(|event| event.key()).collect();
    let query = sqlx::query_scalar(include_str!("../../sql/service/stored_amounts.sql"));
    Ok(query.bind(user_ids).bind(event_ids).bind(kinds).fetch_all(conn).await?)
}

/// When the first event of these kinds, or of any, occurred.
pub async fn earliest(conn: &mut PgConnection, kinds: &Option<Vec<String>>) -> Result<Option<DateTime<Utc>>> {
    let query = "SELECT min(occurred_at) FROM weekboard.events WHERE $1::text[] IS NULL OR kind = ANY ($1)";
    Ok(sqlx::query_scalar(query).bind(kinds).fetch_one(conn).await?)
}

pub async fn has_events(conn: &mut PgConnection, span: &Span, kinds: &Option<Vec<String>>) -> Result<bool> {
    // With EXISTS, the planner would hope for an early hit and read the ledger from its start.
    let query = "SELECT count(*) > 0 FROM weekboard.events \
                 WHERE occurred_at >= coalesce($1, '-infinity') AND occurred_at < coalesce($2, 'infinity') \
                   AND ($3::text[] IS NULL OR kind = ANY ($3))";
    let query = sqlx::query_scalar(query).persistent(false).bind(span.starts_at).bind(span.ends_at);
    Ok(query.bind(kinds).fetch_one(conn).await?)
}
