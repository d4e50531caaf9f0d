//! Writing all of a period's scores anew. A small period is locked and changed in place.
//!
//! A large one would keep its events waiting for too long. So its new scores are drafted under another id, while
//! events go on counting under the old one. The users who scored meanwhile are drafted again, in ever shorter
//! rounds, and only the last round and the swap are done under the period's lock. It is all one transaction.

use std::{collections::HashSet, convert::Infallible, time::Duration};

use crate::{
    error::{Error, Result},
    store::{
        BoardPeriod, Change, Db, PeriodId, Sql, Transaction,
        changes::{self, Position},
        locks, periods, sql_file,
    },
};

/// Fewer rows than this are rewritten well within a second.
pub const LARGE: u64 = 10_000;
/// So many users are drafted in about a tenth of a second.
const FEW: usize = 2_000;

/// `statement` writes the scores of some users, or of all, under `:target_id`. With `draft_by`, which is where the
/// change log is read meanwhile, the period comes back with a new id. It stays locked, and the caller revises it.
pub async fn scores(
    tx: &mut Transaction<'_>,
    period: BoardPeriod,
    draft_by: Option<&Db>,
    statement: impl Fn(Option<&[String]>) -> Result<Sql>,
) -> Result<BoardPeriod> {
    let Some(db) = draft_by else {
        locks::periods(tx, &[period.id]).await?;
        statement(None)?.bind("target_id", period.id).execute(tx).await?;
        return periods::begin_generation(tx, period.id).await.map(|()| period);
    };
    let next_id = "SELECT nextval(pg_get_serial_sequence('weekboard.board_periods', 'id'))::integer";
    let draft_id: PeriodId = Sql::new(next_id).value(tx).await?;
    let mut scorers = Scorers::from_now(db, period.id).await?;
    let mut user_ids: Option<Vec<String>> = None;
    loop {
        // On Citus, the change log shows a batch a moment before the ledger does.
        locks::await_batches(tx).await?;
        tokio::select! {
            written = statement(user_ids.as_deref())?.bind("target_id", draft_id).execute(tx) => written?,
            never = scorers.keep_reading() => match never {},
        };
        let behind = scorers.read().await?;
        if behind <= FEW || user_ids.is_some_and(|last| behind >= last.len()) {
            break;
        }
        user_ids = Some(scorers.take());
    }
    locks::periods(tx, &[period.id]).await?;
    scorers.read().await?;
    statement(Some(&scorers.take()))?.bind("target_id", draft_id).execute(tx).await?;
    sql_file!("scores/replace_period").period(&period).bind("target_id", draft_id).execute(tx).await?;
    periods::begin_generation(tx, draft_id).await?;
    tx.log(Change::Periods(vec![period.id])).await?;
    Ok(BoardPeriod { id: draft_id, ..period })
}

/// The users whose scores in a period have changed.
struct Scorers<'a> {
    db: &'a Db,
    period_id: PeriodId,
    position: Position,
    user_ids: HashSet<String>,
}

impl<'a> Scorers<'a> {
    async fn from_now(db: &'a Db, period_id: PeriodId) -> Result<Self> {
        let position = db.run(async |conn| changes::since(conn, None, &[]).await).await?.position;
        Ok(Self { db, period_id, position, user_ids: HashSet::new() })
    }

    /// Returns how many there are by now.
    async fn read(&mut self) -> Result<usize> {
        let news = self.db.run(async |conn| changes::since(conn, Some(&self.position), &[]).await).await?;
        for change in news.changes.ok_or(Error::Overloaded("the change log could not be followed"))? {
            let own = change.score_keys().into_iter().filter(|key| key.period_id == self.period_id);
            self.user_ids.extend(own.map(|key| key.user_id.clone()));
        }
        self.position = news.position;
        Ok(self.user_ids.len())
    }

    /// The log is pruned sooner than a draft may be done. A failure that matters shows in the next [`Self::read`].
    async fn keep_reading(&mut self) -> Infallible {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let _ = self.read().await;
        }
    }

    fn take(&mut self) -> Vec<String> {
        self.user_ids.drain().collect()
    }
}
