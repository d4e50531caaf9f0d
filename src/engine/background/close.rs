//! Makes periods final, in order, once their time has come and nothing is at work on them, and then settles
//! the leagues of the period after, and stores the cut-offs that they follow from.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::{Progress, Round, Task, review};
use crate::{
    engine::Engine,
    error::{Error, Result},
    rules::period::Period,
    store::{
        Board, BoardPeriod, PeriodId, Transaction,
        boards::{self, jobs, retention},
        grouping::{leagues, mending},
        locks, periods,
        results::{closing, cut_offs, marks, webhooks},
        scores::carry,
    },
};

/// The most periods that one step locks, and the most that it announces.
const PERIODS_PER_STEP: usize = 100;

impl Engine {
    pub(super) async fn close_periods(&self, round: &mut Round) -> Result<()> {
        let now = self.clock.agreed();
        for board in self.look(boards::all).await? {
            self.step(round, Task::Close, board.id, self.close_or_settle(&board, now)).await;
        }
        Ok(())
    }

    async fn close_or_settle(&self, board: &Board, now: DateTime<Utc>) -> Result<Progress> {
        if self.look(async |conn| unsettled(conn, board).await).await?.is_some() {
            return self.with_board(board.id, async |tx, board| settle(tx, &board).await).await;
        }
        if review::newly_late(board, now).is_some() {
            let begin = async |tx: &mut Transaction<'_>, board| {
                let now = self.clock.agree(tx).await?;
                review::begin(tx, &board, now).await
            };
            return self.with_board(board.id, begin).await;
        }
        if newly_due(board, now).is_none() {
            return self.store_cut_offs(board).await;
        }
        let closing = self.with_board(board.id, async |tx, board| {
            let now = self.clock.agree(tx).await?;
            close(tx, &board, now).await
        });
        match closing.await {
            Err(Error::Revised) => Ok(Progress::Worked),
            progress => progress,
        }
    }

    async fn store_cut_offs(&self, board: &Board) -> Result<Progress> {
        if board.settings.leagues.is_none()
            || self.look(async |conn| cut_offs::missing(conn, board).await).await?.is_none()
        {
            return Ok(Progress::Idle);
        }
        self.with_board(board.id, async |tx, board| cut_offs::store_some(tx, &board).await.map(|()| Progress::Worked))
            .await
    }
}

/// A period whose leagues are provisional, though the one before it is final.
async fn unsettled(conn: &mut PgConnection, board: &Board) -> Result<Option<BoardPeriod>> {
    if board.settings.leagues.is_none() {
        return Ok(None);
    }
    let follows_final = |period: &BoardPeriod| {
        board.settings.calendar().before(&period.bounds).is_some_and(|before| board.is_final(&before.label))
    };
    Ok(periods::first_provisional(conn, board).await?.filter(follows_final))
}

async fn settle(tx: &mut Transaction<'_>, board: &Board) -> Result<Progress> {
    if let Some(period) = unsettled(tx, board).await? {
        let moved = leagues::settle(tx, board, &period).await?;
        tracing::info!(board = board.name, period = period.label(), moved, "settling leagues");
    }
    Ok(Progress::Worked)
}

fn newly_due(board: &Board, now: DateTime<Utc>) -> Option<Period> {
    board.schedule.last_due(board.settings.calendar(), now).filter(|due| !board.is_final(&due.label))
}

/// What one step makes final.
struct Range {
    through: String,
    opened: Vec<BoardPeriod>,
    /// Those that may get a webhook, whether or not they have opened.
    recent: Vec<Period>,
}

impl Range {
    fn period_ids(&self) -> Vec<PeriodId> {
        self.opened.iter().map(|period| period.id).collect()
    }
}

async fn close(tx: &mut Transaction<'_>, board: &Board, now: DateTime<Utc>) -> Result<Progress> {
    let Some(range) = closable(tx, board, now).await? else { return Ok(Progress::Waiting) };
    // Closing a period again would leave out who is hidden now, and announce it twice.
    if range.opened.iter().any(|period| period.results.is_some()) && marks::mend(tx, board, now).await? {
        return Ok(Progress::Worked);
    }
    let period_ids = range.period_ids();
    // A score that is still without its seat would be left out of the results.
    if mending::is_any_pending(tx, &period_ids).await? {
        return Ok(Progress::Waiting);
    }
    // The slow part comes before the intake is taken, under locks that hold up only events for these periods.
    locks::periods(tx, &period_ids).await?;
    locks::pause_corrections(tx).await?;
    closing::exclude_hidden(tx, &period_ids).await?;
    for bounds in &range.recent {
        let stored = range.opened.iter().find(|period| period.label() == bounds.label);
        let bounds = stored.map_or(bounds, |period| &period.bounds);
        if board.announces(bounds) {
            webhooks::announce_close(tx, board, bounds, 1, now).await?;
        }
    }
    let closing = range.opened.iter().map(|period| &period.bounds).chain(&range.recent);
    retention::record_delays(tx, board, &board.close_delays(closing, now)).await?;

    locks::intake(tx).await?;
    // A last batch may have opened a period meanwhile, or changed a carry.
    let again = closable(tx, board, now).await?;
    if again.is_none_or(|again| again.through != range.through || again.period_ids() != period_ids) {
        return Err(Error::Revised);
    }
    tracing::info!(board = board.name, through = range.through, "closing periods");
    closing::close_through(tx, board, &range.through, period_ids, now).await.map(|()| Progress::Worked)
}

async fn closable(tx: &mut PgConnection, board: &Board, now: DateTime<Utc>) -> Result<Option<Range>> {
    let calendar = board.settings.calendar();
    let Some(Period { label: mut through, .. }) = newly_due(board, now) else { return Ok(None) };
    let label_before = |period: &Period| calendar.before(period).map(|before| before.label).unwrap_or_default();

    // A period that has carry to hand on may close, but not the one that is to take it.
    through = carry::sources(tx, board, "", now, Some(1)).await?.into_iter().fold(through, String::min);
    if let Some(provisional) = periods::first_provisional(tx, board).await? {
        through = through.min(label_before(&provisional.bounds));
    }
    // A reopening waits for the close instead.
    for job in jobs::next_of_each_board(tx).await?.iter().filter(|job| job.board_id == board.id && !job.task.reopens())
    {
        let last = calendar.resolve(job.task.last(), job.created_at);
        if let Ok(next) = calendar.parse(&job.next_label)
            && last.is_ok_and(|last| !board.is_final(&last.label))
        {
            through = through.min(label_before(&next));
        }
    }

    let first_recent = board.schedule.first_set_at().map(|set_at| calendar.at(set_at));
    let first_open = board.last_final().and_then(|last| calendar.after(&last));
    let first = first_recent.into_iter().chain(first_open).max_by_key(|period| period.starts_at);
    let mut recent: Vec<Period> =
        first.into_iter().flat_map(|first| calendar.onward(first)).take(PERIODS_PER_STEP).collect();
    through = recent.last().into_iter().fold(through, |through, last| through.min(last.label.clone()));

    let mut opened = periods::between(tx, board, &board.final_through, &through, PERIODS_PER_STEP + 1).await?;
    // One that opened under other time zone rules may end later than the calendar says.
    let is_due =
        |period: &BoardPeriod| board.schedule.closes_at(&period.bounds).is_some_and(|closes_at| closes_at <= now);
    let count = opened.iter().take(PERIODS_PER_STEP).take_while(|period| is_due(period)).count();
    if let Some(left_out) = opened.split_off(count).first() {
        through = label_before(&left_out.bounds);
    }
    recent.retain(|period| period.label <= through);
    Ok((!board.is_final(&through)).then_some(Range { through, opened, recent }))
}
