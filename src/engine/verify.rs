//! Checking scores against the ledger. It takes no lock, so it is safe beside live traffic.

use sqlx::PgConnection;

use super::Engine;
use crate::{
    error::Result,
    store::{
        Transaction,
        boards::{self, Board},
        periods,
        recompute::verify::{self, Difference},
    },
};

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
                // A period's rules and rows must come from one snapshot.
                let mut tx = Transaction::read_only(conn).await?;
                if let Some(board) = boards::by_id(&mut tx, board.id).await?.filter(|board| board.keeps(label))
                    && let Some(period) = periods::find(&mut tx, board.id, label).await?
                {
                    verify::period(&mut tx, &board, &period, &mut report).await?;
                }
                tx.rollback().await?;
            }
            verify::missing_periods(conn, board, only.as_ref(), &mut report).await?;
            Ok(labels.len())
        };
        self.pools.bulk.run(checking).await
    }

    /// Reports scores that belong to no period, and so to no board.
    pub async fn verify_strays(&self, mut report: impl FnMut(Difference)) -> Result<()> {
        self.pools.bulk.run(async |conn| verify::stray_scores(conn, &mut report).await).await
    }
}
