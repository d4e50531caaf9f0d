//! `weekboard import`.

use std::{
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::{bail, ensure};
use clap::Args;

use super::{
    database::DatabaseSettings,
    output::{count, progress},
    values,
};
use crate::{
    engine::Board,
    error::Error,
    interfaces::import::{self, Cap, Caps, Reading, Scale, Totals},
    rules::{
        event::{EARLIEST, Field},
        event_json::{Mapping, Rename},
        pruning::gone,
        time_format::TimeFormat,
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
    /// Give every row the same value, like user_id=42; repeatable
    #[arg(long, value_name = "FIELD=VALUE")]
    set: Vec<Rename>,
    /// How times are written: epoch, epoch_ms, epoch_us or a strftime pattern
    #[arg(long, value_name = "F")]
    time_format: Option<TimeFormat>,
    /// Multiply amounts exactly: with 1000, 3.68 is 3680
    #[arg(long, value_name = "N")]
    scale: Option<Scale>,
    /// Where the array is in a JSON document, like data.players
    #[arg(long, value_name = "PATH")]
    records: Option<String>,
    /// Each row is its user's total, and replaces that of an earlier --totals import
    #[arg(long, requires = "period")]
    totals: bool,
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
    /// A field that the flags supply is read from no column.
    fn mapping(&self) -> anyhow::Result<Mapping> {
        let mut renames = self.map.clone();
        let of_totals = [Field::EventId, Field::OccurredAt].into_iter().filter(|_| self.totals);
        for field in self.set.iter().map(|pair| pair.field).chain(of_totals) {
            let is_free = renames.iter().all(|rename| rename.field != field);
            ensure!(is_free, "{} is given twice, among --map, --set and --totals", field.name());
            renames.push(Rename { field, source: String::new() });
        }
        Ok(Mapping { renames, time_format: self.time_format.clone() })
    }

    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let mapping = self.mapping()?;
        let connection = database.open().await?;
        let engine = connection.engine();
        let (boards, now) = (engine.boards().await?, engine.clock.now());
        let (mut undated, mut caps) = (None, Caps::default());
        if let Some(period) = &self.period {
            let board =
                boards.iter().find(|board| board.name == self.board).ok_or_else(|| Error::no_board(&self.board))?;
            let period = board.period(period, now)?;
            let time = period.starts_at.max(board.settings.starts_at).unwrap_or(EARLIEST).max(EARLIEST);
            let counts = period.contains(time) && board.settings.runs_at(time);
            ensure!(counts, "--period: {} is outside the starts_at and ends_at of {}", period.label, board.name);
            let is_in_review = |board: &&Board| {
                let label = board.settings.calendar().at(time).label;
                board.settings.runs_at(time) && board.is_late(&label, now) && !board.is_final(&label)
            };
            if let Some(Board { name, .. }) = boards.iter().find(is_in_review).filter(|_| self.totals) {
                bail!(
                    "--totals: that period of {name} takes no more events, so the old totals would be voided and the new \
                     ones late; import them once it is final, and reopen it"
                );
            }
            (undated, caps) = (Some((period.label, time)), Caps::at(&engine, &boards, time).await?);
        }

        let fixed = self.set.into_iter().map(|pair| (pair.field, pair.source)).collect();
        let Self { scale, records, timezone: zone, totals: is_totals, .. } = self;
        let pruned_before = engine.ledger().await?.pruned_before;
        let reading = Reading { mapping, fixed, scale, records, zone, undated, is_totals, now, pruned_before };
        let survey = import::check(self.files, reading, boards, caps, progress("Checking", 0)).await?;
        for (file, columns) in survey.unused_columns.iter().filter(|(_, columns)| !columns.is_empty()) {
            eprintln!("note: {file}: passing over the columns {columns:?}");
        }
        let rows = survey.rows;
        for (field, lacking) in &survey.gaps {
            let (name, default) = match field {
                Field::Amount => ("amount", "1"),
                Field::Kind => ("kind", "xp"),
                _ => ("time", "the start of --period"),
            };
            eprintln!("note: the {name} is missing in {}, and counts as {default} there", count(*lacking, "row"));
        }
        if let Some(time) = pruned_before.filter(|_| survey.too_old > 0) {
            eprintln!("note: ignoring {} as too old: {}", count(survey.too_old, "row"), gone(time));
        }
        for Cap { board, kind, most, users_over, .. } in &survey.exceeded_caps {
            eprintln!(
                "warning: rows without a time all fall on one day, so the daily_cap of {most} for {kind:?} on {board} cuts \
                 those of {}; give the rows their times to count each day by itself",
                count(*users_over, "user")
            );
        }
        if self.dry_run {
            return Ok(writeln!(stdout(), "Read {}: all valid. Nothing was stored.", count(rows, "event"))?);
        }

        let Totals { accepted, duplicates, ignored, late, conflicts, additions } =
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
                "{} came too late for a period that takes no more; once it is final, `weekboard rebuild --board BOARD --reopen` counts them.",
                count(late, "event")
            )?;
        }
        if conflicts > 0 {
            eprintln!(
                "note: {} had another amount than the version stored first, which stays",
                count(conflicts, "duplicate")
            );
        }
        if additions > 0 {
            eprintln!(
                "warning: {} added to what an earlier import gave the same user in this period; if the rows are totals, \
                 void all of those users' events whose ids start with \"import-\", and import with --totals, which \
                 replaces only what --totals gave",
                if additions == 1 { "1 row was".to_owned() } else { format!("{additions} rows were") }
            );
        }
        // With no server running, nobody else would carry points over or split groups.
        Ok(engine.settle().await?)
    }
}
