//! What one user's points come from.

use std::ops::Range;

use chrono::{DateTime, Utc};
use sqlx::{FromRow, PgConnection};

use crate::{
    error::Result,
    rules::policy::{Policy, Term},
    store::{Board, BoardPeriod, Sql, sql_file, users::merges},
};

#[derive(FromRow)]
pub struct UserEvent {
    pub event_id: String,
    pub kind: String,
    pub amount: i64,
    pub occurred_at: DateTime<Utc>,
    pub counts: bool,
    pub is_voided: bool,
    /// Whether a merge brought it from a guest.
    pub is_copy: bool,
    pub obstacle: Option<Obstacle>,
    /// The account that has it now, if it was a merge that voided it.
    #[sqlx(skip)]
    pub moved_to: Option<String>,
}

/// What keeps an event from counting in a period.
#[derive(Clone, Copy, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Obstacle {
    Date,
    Kind,
    Filter,
    /// It was stored before the board was made.
    Early,
    Late,
    /// It was a guest's at the close.
    Merge,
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
    let mut events: Vec<UserEvent> = query.bind("user_id", user_id).window(rows).rows(conn).await?;

    let voided = Vec::from_iter(events.iter().filter(|event| event.is_voided).map(|event| event.event_id.clone()));
    if !voided.is_empty() {
        let live = "SELECT event_id, kind, user_id FROM weekboard.events \
                    WHERE user_id = ANY (:user_ids) AND event_id = ANY (:event_ids) AND voided_at IS NULL";
        let live = Sql::new(live).bind("user_ids", merges::with_accounts(conn, user_id).await?);
        for (event_id, kind, account) in live.bind("event_ids", voided).rows::<(String, String, String)>(conn).await? {
            let same = |event: &&mut UserEvent| event.is_voided && event.event_id == event_id && event.kind == kind;
            events.iter_mut().filter(same).for_each(|event| event.moved_to = Some(account.clone()));
        }
    }
    Ok(events)
}

/// One line of the sum that gives a user's points. Numbers are exact decimal text.
pub struct Part {
    pub kind: String,
    pub events: i64,
    /// `None` under the default policy, which takes the sum as it is.
    pub term: Option<Term>,
    pub value: String,
    pub points: String,
    /// How much larger the value would be without the term's daily cap, if any.
    pub cut: Option<String>,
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
        let uncapped = Term { daily_cap: None, ..term.clone() };
        let query = of_user(
            "SELECT trim_scale({{value}})::text, trim_scale({{points}})::text, \
                    trim_scale(nullif({{uncapped}} - {{value}}, 0))::text FROM {{score}}",
        );
        let query = query.fill("value", term.value_sql()).fill("uncapped", uncapped.value_sql());
        let found = query.fill("points", alone.to_sql()?).optional(conn).await?;
        let events = totals.iter().find(|(kind, ..)| *kind == term.kind).map_or(0, |(_, events, _)| *events);
        let (kind, term) = (term.kind.clone(), Some(term.clone()));
        parts.extend(found.map(|(value, points, cut)| Part { kind, events, term, value, points, cut }));
    }
    for (kind, events, total) in
        totals.into_iter().filter(|(kind, ..)| period.policy.terms().iter().all(|term| term.kind != *kind))
    {
        let points = if period.policy.is_total() { total.clone() } else { "0".to_owned() };
        parts.push(Part { kind, events, term: None, value: total, points, cut: None });
    }
    Ok((parts, carry.unwrap_or_default()))
}
