//! Checking scores against the ledger, beside live traffic.

use std::collections::BTreeSet;

use sqlx::PgConnection;

use super::Engine;
use crate::{
    error::Result,
    store::{
        Board, BoardId, BoardPeriod, Transaction, boards, locks, periods,
        scores::verify::{self, Difference},
    },
};

/// How many users are held at once for a second look.
const SUSPECTS_AT_ONCE: usize = 200;

impl Engine {
    /// Reports each difference in one period of a board, or in all. `progress` is told how many periods are
    /// done, of how many. Returns the number of periods.
    pub async fn verify(
        &self,
        board: &Board,
        period: Option<&str>,
        mut report: impl FnMut(Difference),
        progress: impl Fn(usize, usize),
    ) -> Result<usize> {
        let only = period.map(|period| board.period(period, self.clock.now())).transpose()?;
        let checking = async |conn: &mut PgConnection| {
            let labels = match &only {
                Some(period) => vec![period.label.clone()],
                None => periods::since(conn, board, "").await?.into_iter().map(|period| period.bounds.label).collect(),
            };
            for (done, label) in labels.iter().enumerate() {
                progress(done, labels.len());
                self.verify_period(conn, board.id, label, &mut report).await?;
            }
            verify::missing_periods(conn, board, only.as_ref(), &mut report).await?;
            Ok(labels.len())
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
        report: &mut impl FnMut(Difference),
    ) -> Result<()> {
        let mut suspects = BTreeSet::new();
        let mut tx = Transaction::read_only(conn).await?;
        if let Some((board, period)) = kept(&mut tx, board_id, label).await? {
            verify::scores(&mut tx, &board, &period, None, &mut |found| _ = suspects.insert(found.user_id)).await?;
            verify::seats(&mut tx, &board, &period, report).await?;
        }
        tx.rollback().await?;

        for user_ids in Vec::from_iter(suspects).chunks(SUSPECTS_AT_ONCE) {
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
            self.pools.bulk.run(holding).await?.into_iter().for_each(&mut *report);
        }
        Ok(())
    }

    /// Reports scores that belong to no period, and so to no board.
    pub async fn verify_strays(&self, mut report: impl FnMut(Difference)) -> Result<()> {
        self.pools.bulk.run(async |conn| verify::stray_scores(conn, &mut report).await).await
    }
}

/// A period's rules and rows must come from one snapshot.
async fn kept(tx: &mut PgConnection, board_id: BoardId, label: &str) -> Result<Option<(Board, BoardPeriod)>> {
    let board = boards::by_id(tx, board_id).await?.filter(|board| board.keeps(label));
    Ok(board.zip(periods::find(tx, board_id, label).await?))
}
