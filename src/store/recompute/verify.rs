//! Checks stored scores against the ledger. Takes no lock, so it is safe beside live traffic.

use std::fmt;

use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;
use sqlx::{Connection, PgConnection, Row};

use super::{Previous, previous, with_expected};
use crate::{
    error::Result,
    store::{
        boards::{self, Board},
        periods,
    },
};

const ONE_SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off";

pub struct Difference {
    period: String,
    user_id: String,
    what: String,
    stored: Option<String>,
    expected: Option<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [stored, expected] = [&self.stored, &self.expected].map(|value| value.as_deref().unwrap_or("none"));
        write!(f, "{} user {:?}: {}: stored {stored}, expected {expected}", self.period, self.user_id, self.what)
    }
}

/// Reports each difference in one period, reading its rules and its rows in one snapshot.
pub async fn period(
    conn: &mut PgConnection,
    board_id: i32,
    label: &str,
    report: &mut impl FnMut(Difference),
) -> Result<()> {
    let mut tx = conn.begin_with(ONE_SNAPSHOT).await?;
    let Some(board) = boards::by_id(&mut tx, board_id).await?.filter(|board| board.keeps(label)) else { return Ok(()) };
    let Some(period) = periods::find(&mut tx, board_id, label).await? else { return Ok(()) };
    let previous = previous(&mut tx, &board, &period).await?;
    let handed_over = matches!(&previous, Previous::Open(previous) if previous.backlog_queued);

    let statement = include_str!("../../../sql/service/verify_period.sql");
    let mut rows = with_expected(statement, &board, &period, &previous)?.bind(handed_over).fetch(&mut *tx);
    while let Some(row) = rows.try_next().await? {
        report(Difference {
            period: label.to_owned(),
            user_id: row.try_get("user_id")?,
            what: row.try_get("what")?,
            stored: row.try_get("stored")?,
            expected: row.try_get("expected")?,
        });
    }
    Ok(())
}

/// Reports an event from each stretch of time in which the board heard some but has no period.
pub async fn missing_periods(
    conn: &mut PgConnection,
    board: &Board,
    report: &mut impl FnMut(Difference),
) -> Result<()> {
    let calendar = board.settings.calendar();
    let kept_since = calendar.parse(&board.kept_from).ok().and_then(|span| span.starts_at);
    let unscored: Vec<(DateTime<Utc>, String)> =
        sqlx::query_as(include_str!("../../../sql/service/unscored_events.sql"))
            .bind(board.id)
            .bind(kept_since)
            .bind(&board.settings.kinds)
            .bind(board.hears_from)
            .fetch_all(conn)
            .await?;
    for (occurred_at, user_id) in unscored {
        let (period, what) = (calendar.at(occurred_at).label, "period".to_owned());
        report(Difference { period, user_id, what, stored: None, expected: Some("one".to_owned()) });
    }
    Ok(())
}
