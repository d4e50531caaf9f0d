//! Checking and mending how far a board is final, how far in review, and that it is set to close.

use chrono::{DateTime, Utc};
use serde_json::json;
use sqlx::PgConnection;

use super::closing;
use crate::{
    error::Result,
    rules::period::Period,
    store::{Board, Difference, Sql, Transaction, boards, locks, periods, sql_file},
};

/// The board with the nearest labels that fit its periods.
async fn expected(conn: &mut PgConnection, board: &Board) -> Result<Board> {
    let query = Sql::new("SELECT max(advanced_at) FROM weekboard.board_closings WHERE board_id = :board_id");
    let advanced_at: Option<DateTime<Utc>> = query.board(board).value(conn).await?;
    let (calendar, schedule) = (board.settings.calendar(), &board.schedule);
    let label = |period: Option<Period>| period.map(|period| period.label).unwrap_or_default();
    // An earlier release kept no such time.
    let due = advanced_at.map_or("~".to_owned(), |then| label(schedule.last_due(calendar, then)));
    let (last_final, first_open): (Option<String>, Option<String>) =
        sql_file!("results/closing_evidence").board(board).bind("label", &due).one(conn).await?;
    let before_open = first_open.and_then(|open| calendar.parse(&open).ok()).map(|open| label(calendar.before(&open)));
    let at_most = before_open.into_iter().chain([due]).fold(board.final_through.clone(), String::min);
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
    let [graces, scheduled] =
        [board.settings.graces(), board.schedule.graces()].map(|graces| json!(graces).to_string());
    let marks = [
        ("last final period", [&board.final_through, &expected.final_through]),
        ("last period in review", [&board.late_through, &expected.late_through]),
        ("schedule of closes", [&scheduled, &graces]),
    ];
    let differing = marks.into_iter().filter(|(_, [stored, expected])| stored != expected);
    let shown = |label: &String| Some(label.clone()).filter(|label| !label.is_empty());
    Ok(differing.map(|(what, labels)| Difference::new("current", None, what, labels.map(shown))).collect())
}

/// Returns whether there was anything to mend. The caller holds the board's lock.
pub async fn mend(tx: &mut Transaction<'_>, board: &Board, now: DateTime<Utc>) -> Result<bool> {
    if differences(tx, board).await?.is_empty() {
        return Ok(false);
    }
    locks::intake(tx).await?;
    let mut board = expected(tx, board).await?;
    tracing::warn!(board = board.name, final_through = board.final_through, "mending how far a board is final");
    if board.schedule.graces() != board.settings.graces() {
        board.schedule.set(board.settings.graces(), now, None);
    }
    closing::save_schedule(tx, &board).await?;
    let mend = sql_file!("results/set_final_through").board(&board).bind("final_through", &board.final_through);
    let period_ids = mend.column(tx).await?;
    for period in periods::by_ids(tx, &period_ids).await? {
        periods::revise(tx, &period).await?;
    }
    boards::update(tx, &board).await.map(|()| true)
}
