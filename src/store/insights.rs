//! Figures for operators: the metrics and the console's charts.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgConnection;

use super::{
    boards::{self, Board},
    periods::{self, Period},
};
use crate::{error::Result, rules::period::Span};

const HEALTH_SAMPLE: u32 = 256;

#[derive(Default)]
pub struct Health {
    pub carry_queue: i64,
    /// Of the current period, for each board whose groups aim for a size.
    pub mean_group_sizes: Vec<(Board, f64)>,
}

pub async fn health(conn: &mut PgConnection, now: DateTime<Utc>) -> Result<Health> {
    let carry_queue = sqlx::query_scalar("SELECT count(*) FROM weekboard.carry_queue").fetch_one(&mut *conn).await?;
    let mut mean_group_sizes = Vec::new();
    for board in boards::all(conn).await?.into_iter().filter(|board| board.settings.target_size().is_some()) {
        if let Some(period) = periods::find(conn, board.id, &board.settings.calendar().at(now).label).await? {
            let players = periods::estimate_players(conn, &period, HEALTH_SAMPLE).await?;
            mean_group_sizes.push((board, players as f64 / f64::from(period.total_groups.get())));
        }
    }
    Ok(Health { carry_queue, mean_group_sizes })
}

/// `(players, groups with that many)`, smallest first.
pub async fn group_sizes(conn: &mut PgConnection, board: &Board, period: &Period) -> Result<Vec<(i64, i64)>> {
    let query =
        "SELECT players, count(*) FROM weekboard.group_stats WHERE board = $1 AND period = $2 GROUP BY 1 ORDER BY 1";
    Ok(sqlx::query_as(query).bind(&board.name).bind(&period.span.label).fetch_all(conn).await?)
}

/// How many events of the board's kinds fell in each of `steps` steps from `start`.
pub async fn activity(
    conn: &mut PgConnection,
    board: &Board,
    start: DateTime<Utc>,
    step: TimeDelta,
    steps: usize,
) -> Result<Vec<i64>> {
    let counted: Vec<(i32, i64)> = sqlx::query_as(
        "SELECT floor(date_part('epoch', occurred_at - $1) / $3)::integer, count(*) FROM weekboard.events \
         WHERE occurred_at >= $1 AND occurred_at < $2 AND ($4::text[] IS NULL OR kind = ANY ($4)) GROUP BY 1",
    )
    .bind(start)
    .bind(start + step * steps as i32)
    .bind(step.as_seconds_f64())
    .bind(&board.settings.kinds)
    .fetch_all(conn)
    .await?;
    let count = |index| counted.iter().find(|(step, _)| *step as usize == index).map_or(0, |(_, events)| *events);
    Ok((0..steps).map(count).collect())
}

#[derive(sqlx::FromRow)]
pub struct UserEvent {
    pub event_id: String,
    pub kind: String,
    pub amount: i64,
    pub occurred_at: DateTime<Utc>,
}

/// The latest of the events behind a user's points in a period.
pub async fn events_of(
    conn: &mut PgConnection,
    board: &Board,
    period: &Period,
    user_id: &str,
    limit: i64,
) -> Result<Vec<UserEvent>> {
    let Span { starts_at, ends_at, .. } = period.span;
    let query = sqlx::query_as(
        "SELECT event_id, kind, amount, occurred_at FROM weekboard.events \
         WHERE user_id = $1 AND tstzrange($2, $3) @> occurred_at AND ($4::text[] IS NULL OR kind = ANY ($4)) \
           AND rules_version >= $5 ORDER BY occurred_at DESC, event_id DESC LIMIT $6",
    );
    let query = query.bind(user_id).bind(starts_at).bind(ends_at).bind(&board.settings.kinds).bind(period.hears_from);
    Ok(query.bind(limit).fetch_all(conn).await?)
}
