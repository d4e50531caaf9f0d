//! Reading boards, and changing them between two batches of events.

use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::json;

use super::{Effects, Engine, effects};
use crate::{
    error::{Error, Result},
    rules::{Fault, board::BoardSettings, closing::PeriodStatus, period::Window, text::check_board_name},
    store::{
        Actor, Audit, Board, Transaction, boards,
        grouping::leagues,
        locks, periods,
        results::closing,
        scores::carry,
        users::{Subject, opt_outs},
    },
};

const MAX_BOARDS: i64 = 100;

pub struct SavedBoard {
    pub board: Board,
    pub previous: Option<BoardSettings>,
    /// The first period that has not opened yet. An all-time board's one period may have.
    pub effective_from: Option<PeriodStatus>,
    pub effects: Effects,
}

impl Engine {
    pub async fn boards(&self) -> Result<Vec<Board>> {
        self.pools.reads.run(boards::all).await
    }

    /// The board as it is stored.
    pub async fn board(&self, name: &str) -> Result<Board> {
        self.pools.reads.run(async |conn| boards::named(conn, name).await).await
    }

    /// The board as rankings see it: another instance's change may take a second to show.
    pub async fn cached_board(&self, name: &str) -> Result<Arc<Board>> {
        self.rankings.board(name).await
    }

    /// Creates or changes a board. `edit` gets its present settings, if it exists.
    pub async fn save_board(
        &self,
        actor: Actor,
        name: &str,
        dry_run: bool,
        edit: impl FnOnce(Option<&BoardSettings>) -> Result<BoardSettings>,
    ) -> Result<SavedBoard> {
        self.write_or_try(&self.pools.admin, dry_run, async |tx| save(tx, name, self.audit(actor), edit).await).await
    }

    /// Creates or replaces all of these boards or none. A refusal comes with its board's name, if it is one board's.
    pub async fn apply_boards(
        &self,
        actor: Actor,
        wanted: Vec<(String, BoardSettings)>,
        dry_run: bool,
    ) -> Result<Vec<SavedBoard>, (Option<String>, Error)> {
        let mut under_way = None;
        let applying = self.write_or_try(&self.pools.admin, dry_run, async |tx| {
            // Their locks could not otherwise be taken in order.
            locks::all_boards(tx).await?;
            locks::intake(tx).await?;
            let mut saved = Vec::new();
            for (name, settings) in wanted {
                saved.push(save(tx, under_way.insert(name), self.audit(actor), |_| Ok(settings)).await?);
            }
            under_way = None;
            Ok(saved)
        });
        applying.await.map_err(|error| (under_way, error))
    }

    pub async fn delete_board(&self, actor: Actor, name: &str, dry_run: bool) -> Result<Effects> {
        self.write_or_try(&self.pools.admin, dry_run, async |tx| {
            let board = lock(tx, name).await?.ok_or_else(|| Error::no_board(name))?;
            check_unprotected(&board, "delete it")?;
            let effects = effects::of_deleting(tx, &board).await?;
            boards::retire(tx, &board).await?;
            opt_outs::forget(tx, &board).await?;
            let detail = json!({"before": board.settings});
            self.audit(actor).record(tx, "board.deleted", Subject::Board(name), detail).await.map(|()| effects)
        })
        .await
    }
}

fn check_unprotected(board: &Board, change: &str) -> Result<()> {
    let cause =
        format!("{} is protected; to {change}, first set protected to false in a change of its own", board.name);
    if board.settings.protected { Err(Error::Conflict(cause)) } else { Ok(()) }
}

async fn save(
    tx: &mut Transaction<'_>,
    name: &str,
    audit: Audit,
    edit: impl FnOnce(Option<&BoardSettings>) -> Result<BoardSettings>,
) -> Result<SavedBoard> {
    check_board_name(name).map_err(|cause| Error::parameter("board", cause))?;
    let (old, now) = (lock(tx, name).await?, audit.at);
    let settings = edit(old.as_ref().map(|old| &old.settings))?;
    settings.check()?;
    match &old {
        Some(old) if old.settings == settings => {}
        Some(old) => {
            let detail = json!({"before": old.settings, "after": settings});
            audit.record(tx, "board.changed", Subject::Board(name), detail).await?;
            change(tx, old, settings, now).await?;
        }
        None => {
            audit.record(tx, "board.created", Subject::Board(name), json!({"after": settings})).await?;
            create(tx, name, &settings, now).await?;
        }
    }

    let mut board = boards::named(tx, name).await?;
    if board.settings.graces() != board.schedule.graces() {
        reschedule(tx, &mut board, now).await?;
    }
    let calendar = board.settings.calendar();
    let current = calendar.at(now);
    let opened = periods::since(tx, &board, &current.label).await?;
    let effective_from = calendar.onward(current).find(|period| opened.iter().all(|open| open.label() != period.label));
    let effective_from = effective_from.map(|period| board.status(period));
    let effects = match &old {
        Some(old) if old.settings != board.settings => effects::of_saving(tx, old, &board, now).await?,
        _ => Effects::default(),
    };
    Ok(SavedBoard { board, previous: old.map(|old| old.settings), effective_from, effects })
}

async fn reschedule(tx: &mut Transaction<'_>, board: &mut Board, now: DateTime<Utc>) -> Result<()> {
    let last_close = board.last_final().and_then(|period| board.schedule.closes_at(&period));
    let last_review = board.settings.calendar().parse(&board.late_through).ok();
    let last_review = last_review.and_then(|period| board.schedule.late_at(&period));
    board.schedule.set(board.settings.graces(), now, last_close.max(last_review));
    if board.settings.close_after.is_none() {
        board.late_through.clear();
    }
    closing::save_schedule(tx, board).await
}

/// Waits for the board's background work first, so that events are not held up meanwhile.
async fn lock(tx: &mut Transaction<'_>, name: &str) -> Result<Option<Board>> {
    if let Some(board) = boards::find(tx, name).await? {
        locks::board(tx, board.id).await?;
    }
    locks::intake(tx).await?;
    boards::find(tx, name).await
}

async fn create(tx: &mut Transaction<'_>, name: &str, settings: &BoardSettings, now: DateTime<Utc>) -> Result<()> {
    if boards::count(tx).await? >= MAX_BOARDS {
        return Err(Fault::new("", format!("a database holds at most {MAX_BOARDS} boards")).into());
    }
    // No period is dropped before it is final.
    let oldest_open =
        settings.close_after.map(|grace| settings.calendar().at(now - TimeDelta::seconds(grace.into())).label);
    let kept_from = settings.oldest_kept(now).map(|oldest| oldest_open.into_iter().fold(oldest, String::min));
    boards::create(tx, name, settings, &kept_from.unwrap_or_default()).await
}

async fn change(tx: &mut Transaction<'_>, old: &Board, settings: BoardSettings, now: DateTime<Utc>) -> Result<()> {
    if settings.keeps_fewer_than(&old.settings) {
        check_unprotected(old, "set or lower its keep_periods")?;
    } else if settings.segment_by != old.settings.segment_by {
        check_unprotected(old, "change its segment_by")?;
    }
    let (reshaped, is_refiltered) = (settings.reshapes(&old.settings, now), settings.filter() != old.settings.filter());
    let is_rearranged = settings.ties != old.settings.ties || settings.segment_by != old.settings.segment_by;
    let may_start_afresh = reshaped.is_some() || is_refiltered || is_rearranged;
    if may_start_afresh && !boards::has_scores(tx, old).await? {
        // Its empty periods were cut by the old rules, so it starts afresh.
        boards::retire(tx, old).await?;
        create(tx, &old.name, &settings, now).await?;
        let new = boards::named(tx, &old.name).await?;
        return leagues::hand_over(tx, old, &new).await;
    } else if let Some(field) = reshaped {
        return Err(Error::Conflict(format!(
            "{field} cannot change, because {} has scores; make another board and rebuild it from the ledger",
            old.name
        )));
    }
    // By the old settings, so that turning carry-over on leaves the past alone.
    carry::rule_out(tx, old, now).await?;
    if is_refiltered {
        boards::start_anew(tx, old).await?;
    }
    if settings.window == Window::All
        && settings.ends_at != old.settings.ends_at
        && let Some(mut season) = periods::since(tx, old, "").await?.pop()
    {
        season.bounds.ends_at = settings.ends_at;
        periods::revise(tx, &season).await?;
    }
    if old.settings.notify_every.is_none()
        && settings.notify_every.is_some()
        && let Some(current) = periods::at(tx, old, now).await?
    {
        periods::begin_generation(tx, current.id).await?;
    }
    boards::update(tx, &Board { settings, ..old.clone() }).await
}
