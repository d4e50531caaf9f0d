//! `weekboard import`.

use std::{
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::{bail, ensure};
use chrono::{DateTime, Utc};
use clap::Args;

use super::{
    database::DatabaseSettings,
    output::{count, progress},
    tables::TableFlags,
    values,
};
use crate::{
    error::Error,
    interfaces::import::{self, Additions, Amounts, Cap, Caps, Layout, Reading, Scale, Survey, Totals},
    rules::{
        event::{EARLIEST, Field},
        mapping::{Mapping, Rename},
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
    /// Take a field from another column or JSON path, like user_id=player, amount=#3 or metadata.course=Course; repeatable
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
    /// Round amounts to whole numbers, after --scale
    #[arg(long)]
    round: bool,
    /// The mark that groups digits: a comma or a point
    #[arg(long, value_name = "C", value_parser = values::thousands)]
    thousands: Option<char>,
    /// Where the records are in a JSON document, like data.players
    #[arg(long, value_name = "PATH", conflicts_with_all = ["columns", "sheet"])]
    records: Option<String>,
    #[command(flatten)]
    table: TableFlags,
    /// Each row is its user's total, for --period or else for its time, and replaces that of an earlier --totals import
    #[arg(long)]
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
        let of_totals = self.totals.then_some(Field::EventId).into_iter();
        let of_totals = of_totals.chain((self.totals && self.period.is_some()).then_some(Field::OccurredAt));
        let supplied =
            self.set.iter().map(|pair| (pair.field, pair.key.clone())).chain(of_totals.map(|field| (field, None)));
        for (field, key) in supplied {
            let is_free = renames.iter().all(|rename| (rename.field, &rename.key) != (field, &key));
            ensure!(is_free, "{} is given twice, among --map, --set and --totals", field.name());
            renames.push(Rename { field, key, source: String::new() });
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
            if let Some(board) = boards.iter().find(|board| self.totals && board.is_in_review_at(time, now)) {
                let name = &board.name;
                bail!(
                    "--totals: that period of {name} takes no more events, so the old totals would be voided and the new \
                     ones late; import them once it is final, and reopen it"
                );
            }
            (undated, caps) = (Some((period.label, time)), Caps::at(&engine, &boards, time).await?);
        }

        let Self { set: fixed, scale, round, thousands, records, timezone: zone, totals: is_totals, .. } = self;
        let (layout, amounts) =
            (Layout { records, thousands, ..self.table.layout() }, Amounts { scale, round, thousands });
        let pruned_before = engine.ledger().await?.pruned_before;
        let reading = Reading { mapping, fixed, layout, amounts, zone, undated, is_totals, now, pruned_before };
        let survey = import::check(self.files, reading, boards, caps, progress("Checking", 0)).await?;
        remark_on(&survey, pruned_before);
        let rows = survey.rows;
        if self.dry_run {
            let verdict = match survey.repeated_ids {
                0 => "all valid".to_owned(),
                repeats => format!("{repeats} would not count, having the user, id and kind of an earlier row"),
            };
            return Ok(writeln!(stdout(), "Read {}: {verdict}. Nothing was stored.", count(rows, "event"))?);
        }

        report(rows, import::store(survey, &engine, &progress("Storing", rows)).await?)?;
        // With no server running, nobody else would carry points over or split groups.
        Ok(engine.settle().await?)
    }
}

fn remark_on(survey: &Survey, pruned_before: Option<DateTime<Utc>>) {
    for (file, columns) in survey.unused_columns.iter().filter(|(_, columns)| !columns.is_empty()) {
        eprintln!("note: {file}: passing over the columns {columns:?}");
    }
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
    if survey.repeated_ids > 0 {
        eprintln!(
            "note: the user, id and kind of an earlier row come again in {}; if those are other events, --map event_id= \
             gives each row an id of its own",
            count(survey.repeated_ids, "row")
        );
    }
    for Cap { board, kind, most, users_over, .. } in &survey.exceeded_caps {
        eprintln!(
            "warning: rows without a time all fall on one day, so the daily_cap of {most} for {kind:?} on {board} cuts \
             those of {}; give the rows their times to count each day by itself",
            count(*users_over, "user")
        );
    }
}

fn report(rows: u64, totals: Totals) -> std::io::Result<()> {
    let Totals { accepted, duplicates, ignored, late, conflicts, held_back, additions } = totals;
    let (events, duplicates) = (count(rows, "event"), count(duplicates, "duplicate"));
    writeln!(stdout(), "Read {events}: {accepted} accepted, {duplicates}, {ignored} ignored.")?;
    if late > 0 {
        writeln!(
            stdout(),
            "{} came too late for a period that takes no more; once it is final, `weekboard rebuild --board BOARD --reopen` counts them.",
            count(late, "event")
        )?;
    }
    if held_back > 0 {
        eprintln!(
            "warning: left {} as before, in a period that is in review; import the file again once that is final, and \
             reopen it",
            count(held_back, "total")
        );
    }
    if conflicts > 0 {
        eprintln!(
            "note: {} had another amount than the version stored first, which stays",
            count(conflicts, "duplicate")
        );
    }
    if let Additions { rows: rows @ 1.., is_partial } = additions {
        eprintln!(
            "warning: {}{} added to what an earlier import gave the same user for the same time; if the rows are totals, \
             void the earlier events, whose ids start with \"import-\" or \"total:\", and import with --totals, which \
             replaces only the totals that it gave for the same --period, or for the same time without one",
            if is_partial { "at least " } else { "" },
            if rows == 1 { "1 row was".to_owned() } else { format!("{rows} rows were") }
        );
    }
    Ok(())
}
