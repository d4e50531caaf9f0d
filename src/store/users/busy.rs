//! Keeping a void, a merge, an opt-out or an erasure away from the periods that background work is at.

use sqlx::PgConnection;

use crate::{
    error::{Error, Result},
    rules::{event::Event, filter::Filter},
    store::{
        BoardId, BoardPeriod, PeriodId, Sql,
        boards::{self, jobs},
        locks, periods, sql_file,
    },
};

pub const BUSY: &str = "a period that this changes is being rebuilt or regrouped";

/// What a correction knows of background work. A check fails with [`BUSY`], and the next attempt waits for that period.
#[derive(Default)]
pub struct Busy {
    period_ids: Vec<PeriodId>,
    refiltering: Vec<BoardId>,
    awaited: Vec<PeriodId>,
}

impl Busy {
    /// Begins an attempt.
    pub async fn take_turn(&mut self, tx: &mut PgConnection, queues: bool) -> Result<()> {
        if !locks::try_pause_work(tx, &self.awaited, queues).await? {
            return Err(Error::Overloaded(BUSY));
        }
        self.period_ids = locks::corrections(tx).await?;
        self.refiltering = jobs::refiltering_boards(tx).await?;
        Ok(())
    }

    pub fn has_waited(&self) -> bool {
        !self.awaited.is_empty()
    }

    pub fn check(&mut self, period: &BoardPeriod) -> Result<()> {
        if !self.period_ids.contains(&period.id) {
            return Ok(());
        }
        self.awaited.push(period.id);
        Err(Error::Overloaded(BUSY))
    }

    /// Whether a period counts an event, or may once its job is done.
    pub fn may_count(&self, period: &BoardPeriod, event: &Event) -> bool {
        period.bounds.contains(event.occurred_at) && self.filter_of(period).takes(event)
    }

    /// Checks every period in which these users have a score, or an event that a rebuild would give them one for.
    pub async fn check_users(&mut self, tx: &mut PgConnection, user_ids: &[String]) -> Result<()> {
        for period in periods::by_ids(tx, &self.period_ids).await? {
            let mut is_in: bool =
                sql_file!("users/has_scores_in").period(&period).bind("user_ids", user_ids).value(tx).await?;
            if let Some(board) = boards::by_id(tx, period.board_id).await?.filter(|_| !is_in) {
                let events = "SELECT count(*) > 0 FROM weekboard.events \
                              WHERE user_id = ANY (:user_ids) AND {{in_period}} AND {{of_board}}";
                let events = Sql::new(events).filter(&board, &self.filter_of(&period)).period(&period);
                is_in = events.bind("user_ids", user_ids).planned_each_time().value(tx).await?;
            }
            if is_in {
                self.check(&period)?;
            }
        }
        Ok(())
    }

    fn filter_of(&self, period: &BoardPeriod) -> Filter {
        if self.refiltering.contains(&period.board_id) { Filter::default() } else { period.filter.clone() }
    }
}
