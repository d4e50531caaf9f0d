//! Finding one user, and what their points come from.

use std::ops::Range;

use chrono::{DateTime, Utc};
use sqlx::{FromRow, PgConnection};

use crate::{
    error::Result,
    rules::policy::{Policy, Term},
    store::{Board, BoardPeriod, Sql, sql_file},
};

#[derive(FromRow)]
pub struct UserEvent {
    pub event_id: String,
    pub kind: String,
    pub amount: i64,
    pub occurred_at: DateTime<Utc>,
    pub counts: bool,
    pub is_voided: bool,
    pub is_late: bool,
}

/// A user's events within a period's bounds, newest first, whether or not they count there.
pub async fn events(
    conn: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
    user_id: &str,
    rows: Range<i64>,
) -> Result<Vec<UserEvent>> {
    let query = sql_file!("console/user_events").filter(board, &period.filter).period(period);
    query.bind("user_id", user_id).window(rows).rows(conn).await
}

/// One line of the sum that gives a user's points. Numbers are exact decimal text.
pub struct Part {
    pub kind: String,
    pub events: i64,
    /// `None` under the default policy, which takes the sum as it is.
    pub term: Option<Term>,
    pub value: String,
    pub points: String,
}

/// The parts of a user's own points, and their carry.
pub async fn parts(conn: &mut PgConnection, period: &BoardPeriod, user_id: &str) -> Result<(Vec<Part>, f64)> {
    let of_user = |query| Sql::new(query).include("score", SCORE).period(period).bind("user_id", user_id);
    const SCORE: &str =
        "(SELECT tally, carried_points FROM weekboard.scores WHERE user_id = :user_id AND period_id = :period_id) s";
    let carry = of_user("SELECT carried_points::double precision FROM {{score}}").column(conn).await?.pop();
    let totals = "SELECT key, (value -> 0)::bigint, value ->> 1 FROM {{score}}, jsonb_each(tally) ORDER BY key";
    let totals: Vec<(String, i64, String)> = of_user(totals).rows(conn).await?;

    let mut parts = Vec::new();
    // Every formula is a sum over its terms, so a policy of one term gives that term's points.
    for term in period.policy.terms().iter().filter(|_| carry.is_some()) {
        let alone = Policy { terms: Some(vec![term.clone()]), ..period.policy.clone() };
        let query = of_user("SELECT trim_scale({{value}})::text, trim_scale({{points}})::text FROM {{score}}");
        let found = query.fill("value", term.value_sql()).fill("points", alone.to_sql()?).optional(conn).await?;
        let events = totals.iter().find(|(kind, ..)| *kind == term.kind).map_or(0, |(_, events, _)| *events);
        let (kind, term) = (term.kind.clone(), Some(term.clone()));
        parts.extend(found.map(|(value, points)| Part { kind, events, term, value, points }));
    }
    for (kind, events, total) in
        totals.into_iter().filter(|(kind, ..)| period.policy.terms().iter().all(|term| term.kind != *kind))
    {
        let points = if period.policy.is_total() { total.clone() } else { "0".to_owned() };
        parts.push(Part { kind, events, term: None, value: total, points });
    }
    Ok((parts, carry.unwrap_or_default()))
}

pub async fn erased_at(conn: &mut PgConnection, user_id: &str) -> Result<Option<DateTime<Utc>>> {
    let query =
        Sql::new("SELECT erased_at FROM weekboard.erasures WHERE user_hash = sha256(convert_to(:user_id, 'UTF8'))");
    Ok(query.bind("user_id", user_id).column(conn).await?.pop())
}

/// Ids and names of users whose profile's `name` holds this text. It reads every profile.
pub async fn by_name(conn: &mut PgConnection, text: &str, limit: i64) -> Result<Vec<(String, String)>> {
    let query = "SELECT user_id, profile ->> 'name' FROM weekboard.users \
                 WHERE strpos(lower(profile ->> 'name'), lower(:text)) > 0 ORDER BY length(profile ->> 'name'), user_id LIMIT :limit";
    Sql::new(query).bind("text", text).bind("limit", limit).rows(conn).await
}
