//! `weekboard ledger`.

use std::{
    cell::OnceCell,
    io::{Write, stdout},
};

use anyhow::Context;
use clap::{Args, Subcommand};

use super::{
    database::DatabaseSettings,
    output::{NOTHING_STORED, count, progress, span},
};
use crate::engine::{self, Actor, Engine, LedgerChange};

#[derive(Args)]
pub struct Ledger {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Show how long events are kept (the default)
    Show,
    /// Delete the events that are older than so many days, now and from now on
    Keep {
        /// At least 14, or forever
        #[arg(value_name = "DAYS", value_parser = days)]
        days: Days,
        /// Say how many events would go and which periods would be sealed, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

/// Under another name, so that clap does not take the argument for an optional one.
type Days = Option<u32>;

fn days(text: &str) -> Result<Days, &'static str> {
    if text == "forever" {
        Ok(None)
    } else {
        text.parse().map(Some).map_err(|_| "must be a number of days, or forever")
    }
}

impl Ledger {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let Some(Action::Keep { days, dry_run }) = self.action else {
            let connection = database.open_for_reading().await?;
            return Ok(writeln!(stdout(), "{}", describe(&connection.engine().ledger().await?, "are"))?);
        };
        let connection = database.open().await?;
        let engine = connection.engine();
        let LedgerChange { ledger, events, seals } = engine.keep_events(Actor::Cli, days, dry_run).await?;
        writeln!(stdout(), "{}", describe(&ledger, if dry_run { "would be" } else { "are" }))?;
        if let Some(events) = events {
            writeln!(stdout(), "{} would be deleted at once.", count(events, "event"))?;
        }
        let sealed = if dry_run { "Would be sealed" } else { "Sealed" };
        for seal in &seals {
            writeln!(stdout(), "{sealed} on {}: {}.", seal.board, span(&seal.span))?;
        }
        if !seals.is_empty() {
            writeln!(stdout(), "A sealed period keeps its results, and can never be rebuilt or reopened.")?;
        }
        if dry_run { Ok(write!(stdout(), "{NOTHING_STORED}")?) } else { prune(&engine).await }
    }
}

fn describe(engine::Ledger { keep_days, pruned_before }: &engine::Ledger, are: &str) -> String {
    let length = keep_days.map_or("ever".to_owned(), |days| count(days, "day"));
    let deleted =
        pruned_before.map(|time| format!(" Those from before {time:?} {are} deleted, and ignored if sent again."));
    format!("Events {are} kept for {length}.{}", deleted.unwrap_or_default())
}

/// Takes turns with any server.
pub async fn prune(engine: &Engine) -> anyhow::Result<()> {
    let Some(end) = engine.ledger().await?.pruned_before else { return Ok(()) };
    let (bar, first) = (progress("Deleting", 1), OnceCell::new());
    let pruning = engine.finish_pruning(|reached| {
        let [length, position] =
            [end, reached].map(|time| (time - *first.get_or_init(|| reached)).num_seconds().max(0));
        bar.set_length(length as u64);
        bar.set_position(position as u64);
    });
    pruning.await.context("the deleting stopped; a server, or this command, goes on with it")
}
