//! `weekboard verify`.

use std::io::{Write, stdout};

use anyhow::ensure;
use chrono::Utc;
use clap::Args;

use super::{
    database::DatabaseSettings,
    output::{count, progress},
};
use crate::store::{boards, periods, recompute::verify};

#[derive(Args)]
pub struct Verify {
    /// Only this board [default: all]
    #[arg(long)]
    board: Option<String>,
    /// Only this period of the board: a label, current or previous
    #[arg(long, requires = "board")]
    period: Option<String>,
}

impl Verify {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let database = database.open().await?;
        let mut conn = database.db.lease().await?;
        let boards = match &self.board {
            Some(name) => vec![boards::named(&mut conn, name).await?],
            None => boards::all(&mut conn).await?,
        };

        let (mut checked, mut differences) = (0_u64, 0_u64);
        for board in &boards {
            let labels: Vec<String> = match &self.period {
                Some(period) => vec![board.span(period, Utc::now())?.label],
                None => {
                    periods::of_board(&mut conn, board).await?.into_iter().map(|period| period.span.label).collect()
                }
            };
            let bar = progress("Verifying", labels.len() as u64);
            let mut report = |difference| {
                differences += 1;
                // The exit code tells of a difference even if nobody reads the list.
                let _ = bar.suspend(|| writeln!(stdout(), "{} {difference}", board.name));
            };
            for label in bar.wrap_iter(labels.iter()) {
                verify::period(&mut conn, board.id, label, &mut report).await?;
                checked += 1;
            }
            if self.period.is_none() {
                verify::missing_periods(&mut conn, board, &mut report).await?;
            }
        }
        let scope = format!("{} of {}", count(checked, "period"), count(boards.len(), "board"));
        ensure!(differences == 0, "{} in {scope}; `weekboard rebuild` mends them", count(differences, "difference"));
        Ok(writeln!(stdout(), "Verified {scope}: no differences.")?)
    }
}
