//! `weekboard import`.

use std::{
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::ensure;
use clap::Args;

use super::{
    database::DatabaseSettings,
    output::{count, progress},
    values,
};
use crate::{
    error::Error,
    interfaces::import::{self, Reading, Totals},
    rules::{
        event::EARLIEST,
        event_json::{Mapping, Rename},
        zone::Zone,
    },
};

#[derive(Args)]
pub struct Import {
    /// The files to read; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Check the files and store nothing
    #[arg(long)]
    dry_run: bool,
    /// Take a field from another column or JSON path, like user_id=player; repeatable
    #[arg(long, value_name = "FIELD=COLUMN")]
    map: Vec<Rename>,
    /// The zone of times that have no offset, like Asia/Seoul
    #[arg(long, value_parser = values::zone)]
    timezone: Option<Zone>,
    /// The period of rows that have no time: a label, current or previous
    #[arg(long)]
    period: Option<String>,
    /// The board whose period --period names
    #[arg(long, default_value = "weekly", requires = "period")]
    board: String,
}

impl Import {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let connection = database.open().await?;
        let engine = connection.engine();
        let (boards, now) = (engine.boards().await?, engine.clock.now());
        let mut undated = None;
        if let Some(period) = &self.period {
            let board =
                boards.iter().find(|board| board.name == self.board).ok_or_else(|| Error::no_board(&self.board))?;
            let period = board.period(period, now)?;
            let time = period.starts_at.max(board.settings.starts_at).unwrap_or(EARLIEST).max(EARLIEST);
            let counts = period.contains(time) && board.settings.runs_at(time);
            ensure!(counts, "--period: {} is outside the starts_at and ends_at of {}", period.label, board.name);
            undated = Some((period.label, time));
        }

        let reading = Reading { mapping: Mapping(self.map), zone: self.timezone, undated, now };
        let survey = import::check(self.files, reading, boards, progress("Checking", 0)).await?;
        for (file, columns) in survey.unused_columns.iter().filter(|(_, columns)| !columns.is_empty()) {
            eprintln!("note: {file}: passing over the columns {columns:?}");
        }
        let rows = survey.rows;
        // Where no row has an amount, that is the file's design. Where some have, it may be an oversight.
        if (1..rows).contains(&survey.rows_without_amount) {
            eprintln!(
                "note: the amount is missing in {}, and counts as 1 there",
                count(survey.rows_without_amount, "row")
            );
        }
        if self.dry_run {
            return Ok(writeln!(stdout(), "Read {}: all valid. Nothing was stored.", count(rows, "event"))?);
        }

        let Totals { accepted, duplicates, ignored, late, conflicts } =
            import::store(survey, &engine, &progress("Storing", rows)).await?;
        writeln!(
            stdout(),
            "Read {}: {accepted} accepted, {}, {ignored} ignored.",
            count(rows, "event"),
            count(duplicates, "duplicate")
        )?;
        if late > 0 {
            writeln!(
                stdout(),
                "{} came too late for a period that has closed; `weekboard rebuild --board BOARD --reopen` counts them.",
                count(late, "event")
            )?;
        }
        if conflicts > 0 {
            eprintln!(
                "note: {} had another amount than the version stored first, which stays",
                count(conflicts, "duplicate")
            );
        }
        // With no server running, nobody else would carry points over or split groups.
        Ok(engine.settle().await?)
    }
}
