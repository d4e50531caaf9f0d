//! `weekboard verify`.

use std::io::{Write, stdout};

use anyhow::ensure;
use clap::Args;

use super::{
    database::DatabaseSettings,
    output::{count, progress},
};
use crate::{
    engine::{Board, Difference},
    rules::pruning::gone,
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

        let (mut checked, mut sealed, mut differences, mut are_lost) = (0, 0, 0_u64, false);
        for board in &boards {
            let bar = progress("Verifying", 1);
            let report = |difference: Difference| {
                differences += 1;
                are_lost |= difference.is_lost || board.is_sealed(&difference.period);
                let remedy = remedy(board, &difference.period, difference.is_lost);
                // The exit code tells of a difference even if nobody reads the list.
                let _ = bar.suspend(|| writeln!(stdout(), "{} {difference}; {remedy}", board.name));
            };
            let advance = |done, total| {
                bar.set_length(total as u64);
                bar.set_position(done as u64);
            };
            let (periods, sealed_periods) = engine.verify(board, self.period.as_deref(), report, advance).await?;
            (checked, sealed) = (checked + periods, sealed + sealed_periods);
        }
        if let Some(board) = boards.first().filter(|_| self.period.is_none()) {
            let report = |difference| {
                differences += 1;
                let _ = writeln!(stdout(), "(no board) {difference}; {}", remedy(board, "current", false));
            };
            engine.verify_strays(report).await?;
        }
        if let Some(time) = boards.first().and_then(|board| board.pruned_before).filter(|_| sealed > 0) {
            let periods = count(sealed, "sealed period");
            writeln!(stdout(), "The tallies of {periods} were taken as they are: {}.", gone(time))?;
        }
        let scope = format!("{} of {}", count(checked, "period"), count(boards.len(), "board"));
        let advice = if are_lost { "some need a backup" } else { "`weekboard rebuild` mends them" };
        ensure!(
            differences == 0,
            "{} in {scope}; {advice}, as each line says. Go from the top.",
            count(differences, "difference")
        );
        Ok(writeln!(stdout(), "Verified {scope}: no differences.")?)
    }
}

fn remedy(board: &Board, label: &str, is_lost: bool) -> String {
    if let Some(time) = board.pruned_before.filter(|_| board.is_sealed(label)) {
        return format!("only a backup can mend it, since it is sealed: {}", gone(time));
    }
    let rebuild = format!("weekboard rebuild --board {} --from {label} --to", board.name);
    // Carry makes every later final period follow from it.
    let last = if board.settings.carry_over.0 > 0.0 { label.max(&board.final_through) } else { label };
    match is_lost {
        true => format!("only a backup can mend it, or `{rebuild} {last} --reopen` gives new results"),
        false => format!("`{rebuild} {label}` mends it"),
    }
}
