//! Previewing a rebuild, and holding the rebuild to its preview.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::{Engine, jobs::plan, repair, sealing};
use crate::{
    error::{Error, Result},
    rules::{
        job::{Rebuild, Task},
        period::Period,
        preview::Preview,
    },
    store::{
        Board, PeriodId, Transaction, boards, locks, periods,
        results::previews::{self, Digests},
        scores::preview::{self, Previewer},
    },
};

impl Engine {
    /// Each of its lists has at most `limit` users.
    pub async fn preview_rebuild(&self, board: &str, order: &Rebuild, limit: u16) -> Result<Preview> {
        let now = self.clock.now();
        let previewing = self.write_or_try(&self.pools.bulk, true, async |tx| {
            locks::share_ledger(tx).await?;
            let board = boards::named(tx, board).await?;
            let range = plan(tx, &board, &Task::Rebuild(order.clone()), now).await?;
            let order = as_previewed(order, &range);
            let (preview, digests) = preview_range(tx, &board, &order, &range, now, limit).await?;
            Ok((board, order, preview, digests))
        });
        let (board, order, preview, digests) = previewing.await?;
        let saving = self.write(&self.pools.admin, async |tx| {
            previews::save(tx, &board, &order, &digests, self.clock.real().now()).await
        });
        Ok(Preview { preview_id: saving.await?, ..preview })
    }
}

/// With labels for its ends, and without what has no bearing on a preview.
fn as_previewed(order: &Rebuild, range: &[Period]) -> Rebuild {
    let [from, to] = [0, range.len() - 1].map(|index| range[index].label.clone());
    Rebuild { from, to, move_players: false, preview_id: None, ..order.clone() }
}

async fn preview_range(
    tx: &mut Transaction<'_>,
    board: &Board,
    order: &Rebuild,
    range: &[Period],
    now: DateTime<Utc>,
    limit: u16,
) -> Result<(Preview, Digests)> {
    let mut previewer = Previewer::begin(tx, board, order, now, limit).await?;
    let (mut changed, mut digests, mut misplaced) = (Vec::new(), Digests::new(), None);
    // A reopening waits for the close of a period that is due.
    let last_final = if order.reopen { board.last_due(now) } else { board.last_final() };
    for bounds in range {
        if order.reopen && misplaced.is_none() && bounds.ends_at.is_none_or(|end| end > now) {
            misplaced = Some(previewer.misplaced(tx).await?);
        }
        if let Some(period) = periods::find(tx, board.id, &bounds.label).await? {
            repair::check_sound(tx, board, &period, order.reopen).await?;
        }
        let is_final = last_final.as_ref().is_some_and(|last| bounds.label <= last.label);
        if let Some(previewed) = previewer.period(tx, bounds, is_final).await? {
            digests.extend(is_final.then(|| (bounds.label.clone(), previewed.digest)));
            changed.extend(Some(previewed.changes).filter(|changes| changes.changes_anything()));
        }
    }
    let mut misplaced = match misplaced {
        None if order.reopen => previewer.misplaced(tx).await?,
        found => found.unwrap_or_default(),
    };
    let misplaced_total = misplaced.len();
    misplaced.truncate(limit.into());
    let changes_the_last = changed.last().is_some_and(|last| last.period == order.to && last.rescored > 0);
    let carry_runs_on = changes_the_last && next_takes_carry(tx, board, &range[range.len() - 1]).await?;
    let note = sealing::note(board, &range[0]);
    Ok((
        Preview { preview_id: String::new(), note, periods: changed, carry_runs_on, misplaced_total, misplaced },
        digests,
    ))
}

async fn next_takes_carry(conn: &mut PgConnection, board: &Board, last: &Period) -> Result<bool> {
    let next = board.settings.calendar().after(last).filter(|next| !board.is_final(&next.label));
    let Some(next) = next else { return Ok(false) };
    Ok(periods::find(conn, board.id, &next.label).await?.map_or(board.settings.carry_over, |next| next.carry_over).0
        > 0.0)
}

/// Refuses an order that names the preview of another.
pub(super) async fn check_named(
    conn: &mut PgConnection,
    board: &Board,
    order: &Rebuild,
    range: &[Period],
) -> Result<()> {
    let Some(id) = &order.preview_id else { return Ok(()) };
    let cause = match previews::is_for(conn, id, board, &as_previewed(order, range)).await? {
        Some(true) => return Ok(()),
        Some(false) => format!("the preview {id} was made for another board, other periods or other rules"),
        None => format!("there is no preview {id}, or it has expired"),
    };
    Err(Error::Conflict(format!("{cause}; preview this rebuild, and name the new preview_id")))
}

/// Fails unless a final period, as the transaction has rebuilt it, is what the order's preview said.
pub(super) async fn check_kept(tx: &mut PgConnection, order: &Rebuild, label: &str, period_id: PeriodId) -> Result<()> {
    match &order.preview_id {
        Some(id) if previews::digest(tx, id, label).await? != preview::digest(tx, period_id).await? => {
            Err(Error::Conflict(format!(
                "{label} no longer comes out as previewed, and stays as it was; preview the rebuild again from {label} on"
            )))
        }
        _ => Ok(()),
    }
}
