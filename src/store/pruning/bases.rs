//! Base tallies, which stand for the deleted events of the periods that are not sealed.

use sqlx::PgConnection;

use super::slices::Slice;
use crate::{
    error::Result,
    store::{Board, BoardId, BoardPeriod, boards, sql_file},
};

const SWEPT_AT_ONCE: i64 = 5_000;

/// The same transaction then deletes the slice.
pub(super) async fn fold(tx: &mut PgConnection, board: &Board, period: &BoardPeriod, slice: &Slice) -> Result<()> {
    let fold = sql_file!("pruning/add_to_bases").scoring(board, period)?.include("added", "{{kind_measures}}");
    fold.include("chosen", "{{in_slice}}").slice(slice).run(tx).await
}

/// The caller holds both users, and then rescores the user.
pub async fn hand_over(
    tx: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
    user_id: &str,
    guest_id: &str,
) -> Result<()> {
    if board.pruned_in(&period.bounds).is_none() {
        return Ok(());
    }
    let taken = "DELETE FROM weekboard.base_tallies WHERE board_id = :board_id AND label = :label AND user_id = :guest_id \
                 RETURNING :user_id AS user_id, kind, measures";
    let upsert = sql_file!("pruning/add_to_bases").scoring(board, period)?.include("added", taken);
    upsert.bind("user_id", user_id).bind("guest_id", guest_id).run(tx).await
}

/// A period whose base tallies nothing reads any more: it is sealed or dropped, or its board has been deleted.
pub async fn unneeded(conn: &mut PgConnection) -> Result<Option<(BoardId, String)>> {
    let oldest: Vec<(BoardId, String)> = sql_file!("pruning/oldest_bases").rows(conn).await?;
    let boards = if oldest.is_empty() { Vec::new() } else { boards::all(conn).await? };
    let is_needed =
        |id, label: &str| boards.iter().any(|board| board.id == id && board.keeps(label) && !board.is_sealed(label));
    Ok(oldest.into_iter().find(|(id, label)| !is_needed(*id, label)))
}

/// Deletes some of those. The caller holds the ledger, since a job may have begun before the period was sealed.
pub async fn sweep(tx: &mut PgConnection, board_id: BoardId, label: &str) -> Result<()> {
    let delete = sql_file!("pruning/sweep_bases").bind("board_id", board_id).bind("label", label);
    delete.bind("limit", SWEPT_AT_ONCE).run(tx).await
}
