//! Checking and mending the two labels that say how far a board is final, and how far in review.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::{
    error::Result,
    rules::period::Period,
    store::{Board, Difference, Sql, Transaction, boards, locks, sql_file},
};

/// The board with the nearest labels that fit its periods.
async fn expected(conn: &mut PgConnection, board: &Board) -> Result<Board> {
    let (last_final, first_open, advanced_at): (Option<String>, Option<String>, Option<DateTime<Utc>>) =
        sql_file!("results/closing_evidence").board(board).one(conn).await?;
    let (calendar, schedule) = (board.settings.calendar(), &board.schedule);
    let label = |period: Option<Period>| period.map(|period| period.label).unwrap_or_default();
    let before_open = first_open.and_then(|open| calendar.parse(&open).ok()).map(|open| label(calendar.before(&open)));
    let due = advanced_at.map(|then| label(schedule.last_due(calendar, then)));
    let at_most = before_open.into_iter().chain(due).fold(board.final_through.clone(), String::min);
    let late = label(advanced_at.and_then(|then| schedule.last_late(calendar, then)));
    Ok(Board {
        final_through: at_most.max(last_final.unwrap_or_default()),
        late_through: late.min(board.late_through.clone()),
        ..board.clone()
    })
}

/// The board must come from the snapshot of `tx`.
pub async fn differences(tx: &mut PgConnection, board: &Board) -> Result<Vec<Difference>> {
    let expected = expected(tx, board).await?;
    let marks = [
        ("last final period", [&board.final_through, &expected.final_through]),
        ("last period in review", [&board.late_through, &expected.late_through]),
    ];
    let differing = marks.into_iter().filter(|(_, [stored, expected])| stored != expected);
    let shown = |label: &String| Some(label.clone()).filter(|label| !label.is_empty());
    Ok(differing.map(|(what, labels)| Difference::new("current", None, what, labels.map(shown))).collect())
}

/// Returns whether there was anything to mend. The caller holds the board's lock.
pub async fn mend(tx: &mut Transaction<'_>, board: &Board) -> Result<bool> {
    let Board { final_through, late_through, .. } = expected(tx, board).await?;
    if (&final_through, &late_through) == (&board.final_through, &board.late_through) {
        return Ok(false);
    }
    tracing::warn!(board = board.name, final_through, "mending how far a board is final");
    locks::intake(tx).await?;
    let upsert = "INSERT INTO weekboard.board_closings (board_id, schedule, final_through, late_through) \
                  VALUES (:board_id, '[]', :final_through, :label) ON CONFLICT (board_id) \
                  DO UPDATE SET final_through = excluded.final_through, late_through = excluded.late_through";
    Sql::new(upsert).board(board).bind("final_through", final_through).bind("label", late_through).run(tx).await?;
    boards::announce(tx).await.map(|_| true)
}
