//! How many groups a period has: counting its players, and changing the number.

use std::num::NonZeroU32;

use sqlx::PgConnection;

use super::{
    Transaction,
    boards::Board,
    locks,
    periods::{self, BoardPeriod},
    sql::Sql,
};
use crate::{error::Result, rules::period::Period};

/// How many groups are counted to size a new period. Up to this many, the count is exact.
const SIZING_SAMPLE: u32 = 4_096;

/// The period as it is, or as it would be if it opened now.
pub async fn existing_or_sized(conn: &mut PgConnection, board: &Board, bounds: &Period) -> Result<BoardPeriod> {
    match periods::find(conn, board.id, &bounds.label).await? {
        Some(period) => Ok(period),
        None => Ok(BoardPeriod::unopened(board, bounds.clone(), players_before(conn, board, bounds).await?)),
    }
}

/// The players of the larger of the two periods before this one, if the board's groups depend on that.
pub async fn players_before(conn: &mut PgConnection, board: &Board, bounds: &Period) -> Result<u64> {
    let mut players = 0;
    if board.settings.target_size().is_some() {
        let earlier = board.settings.calendar().backward(bounds.clone()).skip(1).take(2);
        let labels: Vec<String> = earlier.map(|earlier| earlier.label).collect();
        for period in periods::by_labels(conn, board.id, &labels).await? {
            players = players.max(estimate_players(conn, &period, SIZING_SAMPLE).await?);
        }
    }
    Ok(players)
}

/// Counts the first `sample` groups and scales up: the hash makes them a random sample.
pub async fn estimate_players(conn: &mut PgConnection, period: &BoardPeriod, sample: u32) -> Result<u64> {
    let sample = sample.min(period.total_groups.get());
    let count = Sql::new("SELECT count(*) FROM weekboard.scores WHERE period_id = :period_id AND group_id < :sample");
    let counted: i64 = count.period(period).bind("sample", sample as i32).value(conn).await?;
    Ok(counted as u64 * u64::from(period.total_groups.get()) / u64::from(sample))
}

/// Moves every user at once: `group_id` is generated from the number written here.
pub async fn regroup(tx: &mut Transaction<'_>, period: BoardPeriod, total_groups: NonZeroU32) -> Result<()> {
    let period = BoardPeriod { total_groups, ..period };
    locks::period(tx, period.id).await?;
    let update = "UPDATE weekboard.scores SET total_groups = :total_groups \
                  WHERE period_id = :period_id AND {{whole_period}} AND total_groups <> :total_groups";
    Sql::new(update).period(&period).execute(tx).await?;
    periods::revise(tx, &period).await
}
