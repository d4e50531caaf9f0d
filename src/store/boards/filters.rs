//! The kinds and conditions of periods. A period has its board's until either changes.

use sqlx::{PgConnection, types::Json};

use super::{Board, BoardPeriod};
use crate::{
    error::Result,
    rules::filter::Filter,
    store::{BoardId, connection::Sql},
};

impl Sql {
    /// Binds and fills all that the fragment `of_board` needs.
    pub fn filter(self, board: &Board, filter: &Filter) -> Self {
        self.board(board)
            .bind("kinds", &filter.kinds)
            .fill("conditions", filter.conditions_sql())
            .bind("season_start", board.settings.starts_at)
            .bind("season_end", board.settings.ends_at)
    }

    /// The same for a period that would open now.
    pub fn board_filter(self, board: &Board) -> Self {
        self.filter(board, &board.settings.filter())
    }
}

/// Makes one of a board's open periods, or all, keep the filter that it has. The caller holds the intake.
pub async fn pin(tx: &mut PgConnection, board_id: BoardId, label: Option<&str>) -> Result<()> {
    let pin = "INSERT INTO weekboard.period_filters (period_id, board_id, filter) \
               SELECT id, board_id, {{filter_of_board}} FROM weekboard.board_periods \
               WHERE board_id = :board_id AND (:label IS NULL OR label = :label) ON CONFLICT DO NOTHING";
    Sql::new(pin).bind("board_id", board_id).bind("label", label).planned_each_time().execute(tx).await.map(drop)
}

/// Stores the filter of a period that has been pinned. The caller then revises it.
pub async fn update(tx: &mut PgConnection, period: &BoardPeriod) -> Result<()> {
    let update = Sql::new("UPDATE weekboard.period_filters SET filter = :filter WHERE period_id = :period_id");
    update.period(period).bind("filter", Json(&period.filter)).execute(tx).await.map(drop)
}

/// The boards that have a period whose filter may not be theirs.
pub async fn boards_with_pins(conn: &mut PgConnection) -> Result<Vec<BoardId>> {
    let query = "SELECT id FROM weekboard._boards \
                 WHERE (SELECT true FROM weekboard.period_filters WHERE board_id = id LIMIT 1)";
    Sql::new(query).column(conn).await
}
