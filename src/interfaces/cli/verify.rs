//! `weekboard verify`.

use std::io::{Write, stdout};

use anyhow::ensure;
use clap::Args;

use super::{
    database::DatabaseSettings,
    output::{count, progress},
};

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
        let connection = database.open_for_reading().await?;
        let engine = connection.engine();
        let boards = match &self.board {
            Some(name) => vec![engine.board(name).await?],
            None => engine.boards().await?,
        };

        let (mut checked, mut differences) = (0, 0_u64);
        for board in &boards {
            let bar = progress("Verifying", 1);
            let report = |difference| {
                differences += 1;
                // The exit code tells of a difference even if nobody reads the list.
                let _ = bar.suspend(|| writeln!(stdout(), "{} {difference}", board.name));
            };
            let advance = |done, total| {
                bar.set_length(total as u64);
                bar.set_position(done as u64);
            };
            checked += engine.verify(board, self.period.as_deref(), report, advance).await?;
        }
        if self.period.is_none() {
            let report = |difference| {
                differences += 1;
                let _ = writeln!(stdout(), "(no board) {difference}");
            };
            engine.verify_strays(report).await?;
        }
        let scope = format!("{} of {}", count(checked, "period"), count(boards.len(), "board"));
        ensure!(differences == 0, "{} in {scope}; `weekboard rebuild` mends them", count(differences, "difference"));
        Ok(writeln!(stdout(), "Verified {scope}: no differences.")?)
    }
}
