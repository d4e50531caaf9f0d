//! Checking scores against the ledger, beside live traffic.

use sqlx::PgConnection;

use super::Engine;
use crate::{
    error::Result,
    store::{
        Board, BoardId, BoardPeriod, Difference, Transaction,
        boards::{self, recorded},
        grouping::repair,
        locks, periods,
        results::{cut_offs, marks},
        scores::verify::{self, Summary},
    },
};

/// How many users are held at once for a second look.
const SUSPECTS_AT_ONCE: usize = 200;

impl Engine {
    /// Reports each difference in one period of a board, or in all. `progress` is told how many periods are
    /// done, of how many. Returns the number of periods, and how many of them are sealed.
    pub async fn verify(
        &self,
        board: &Board,
        period: Option<&str>,
        mut report: impl FnMut(Difference),
        progress: impl Fn(usize, usize),
    ) -> Result<(usize, usize)> {
        let only = period.map(|period| board.period(period, self.clock.now())).transpose()?;
        let checking = async |conn: &mut PgConnection| {
            let labels = match &only {
                Some(period) => vec![period.label.clone()],
                None => periods::since(conn, board, "").await?.into_iter().map(|period| period.bounds.label).collect(),
            };
            verify_marks(conn, board.id).await?.into_iter().for_each(&mut report);
            let mut was_sound = true;
            for (done, label) in labels.iter().enumerate() {
                progress(done, labels.len());
                let trusts_past = std::mem::replace(&mut was_sound, true);
                let mut report = |difference| {
                    was_sound = false;
                    report(difference)
                };
                self.verify_period(conn, board.id, label, trusts_past, &mut report).await?;
            }
            verify::missing_periods(conn, board, only.as_ref(), &mut report).await?;
            Ok((labels.len(), labels.iter().filter(|label| board.is_sealed(label)).count()))
        };
        self.pools.bulk.run(checking).await
    }

    /// Citus has no snapshot across its nodes, so the ledger may differ from the scores by the batches in flight.
    /// Whoever seems wrong is therefore looked at again, while their events wait.
    async fn verify_period(
        &self,
        conn: &mut PgConnection,
        board_id: BoardId,
        label: &str,
        trusts_past: bool,
        report: &mut impl FnMut(Difference),
    ) -> Result<()> {
        let (mut scores, mut certain) = (Summary::default(), Vec::new());
        let mut tx = Transaction::read_only(conn).await?;
        if let Some((board, period)) = kept(&mut tx, board_id, label).await? {
            certain = recorded::differences(&mut tx, &period).await?;
            // Under damaged rules, sound scores would seem wrong.
            if certain.is_empty() {
                scores = verify::summary(&mut tx, &board, &period).await?;
                certain = repair::survey(&mut tx, &board, &period, &scores.missing, trusts_past).await?.differences;
            }
            // The same goes for damaged scores and sound cut-offs.
            if certain.is_empty() && scores.user_ids.is_empty() {
                certain = cut_offs::differences(&mut tx, &period).await?;
            }
        }
        tx.rollback().await?;
        // A rebuild mends all of a period or nothing.
        let is_lost = scores.is_lost || certain.iter().any(|found| found.is_lost);
        let mut report = |found| {
            if trusts_past || !verify::is_about_carry(&found) {
                report(Difference { is_lost, ..found })
            }
        };
        certain.into_iter().for_each(&mut report);

        for user_ids in Vec::from_iter(scores.user_ids).chunks(SUSPECTS_AT_ONCE) {
            // The snapshot must come after the locks, so they are taken on another connection.
            let holding = async |guard: &mut PgConnection| {
                let (mut guard, mut found) = (Transaction::begin(guard).await?, Vec::new());
                locks::users(&mut guard, user_ids).await?;
                let mut tx = Transaction::read_only(conn).await?;
                if let Some((board, period)) = kept(&mut tx, board_id, label).await? {
                    verify::scores(&mut tx, &board, &period, Some(user_ids), &mut |one| found.push(one)).await?;
                }
                tx.rollback().await?;
                guard.rollback().await.map(|()| found)
            };
            self.pools.bulk.run(holding).await?.into_iter().for_each(&mut report);
        }
        Ok(())
    }

    /// Reports scores that belong to no period, and so to no board.
    pub async fn verify_strays(&self, mut report: impl FnMut(Difference)) -> Result<()> {
        self.pools.bulk.run(async |conn| verify::stray_scores(conn, &mut report).await).await
    }
}

async fn verify_marks(conn: &mut PgConnection, board_id: BoardId) -> Result<Vec<Difference>> {
    let mut tx = Transaction::read_only(conn).await?;
    let differences = match boards::by_id(&mut tx, board_id).await? {
        Some(board) => marks::differences(&mut tx, &board).await?,
        None => Vec::new(),
    };
    tx.rollback().await.map(|()| differences)
}

/// A period's rules and rows must come from one snapshot.
async fn kept(tx: &mut PgConnection, board_id: BoardId, label: &str) -> Result<Option<(Board, BoardPeriod)>> {
    let board = boards::by_id(tx, board_id).await?.filter(|board| board.keeps(label));
    Ok(board.zip(periods::find(tx, board_id, label).await?))
}
