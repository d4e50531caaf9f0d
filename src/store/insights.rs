//! Figures for the console.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgConnection;

use super::{boards::Board, periods::BoardPeriod, sql::Sql};
use crate::error::Result;

/// `(players, groups with that many)`, smallest first.
pub async fn group_sizes(conn: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<Vec<(i64, i64)>> {
    let query = "SELECT players, count(*) FROM weekboard.group_stats WHERE board = :board AND period = :label \
                 GROUP BY 1 ORDER BY 1";
    Sql::new(query).bind("board", &board.name).period(period).rows(conn).await
}

/// How many events of the board's kinds fell in each of `steps` steps from `start`.
pub async fn activity(
    conn: &mut PgConnection,
    board: &Board,
    start: DateTime<Utc>,
    step: TimeDelta,
    steps: usize,
) -> Result<Vec<i64>> {
    let query = "SELECT floor(date_part('epoch', occurred_at - :starts_at) / :seconds)::integer, count(*) \
                 FROM weekboard.events WHERE {{in_period}} AND {{of_board}} GROUP BY 1";
    let query =
        Sql::new(query).board_filter(board).bind("starts_at", start).bind("ends_at", start + step * steps as i32);
    let counted: Vec<(i32, i64)> = query.bind("seconds", step.as_seconds_f64()).rows(conn).await?;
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
    period: &BoardPeriod,
    user_id: &str,
    limit: i64,
) -> Result<Vec<UserEvent>> {
    let query = "SELECT event_id, kind, amount, occurred_at FROM weekboard.events \
                 WHERE user_id = :user_id AND {{counted}} \
                 ORDER BY occurred_at DESC, event_id DESC LIMIT :limit";
    Sql::new(query)
        .filter(board, &period.filter)
        .period(period)
        .bind("user_id", user_id)
        .bind("limit", limit)
        .rows(conn)
        .await
}
