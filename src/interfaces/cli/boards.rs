//! `weekboard boards`.

use std::{
    collections::BTreeMap,
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    database::DatabaseSettings,
    output::{NOTHING_STORED, span, table},
};
use crate::{
    engine::{Actor, Effects, Engine, SavedBoard, Span},
    rules::{board::BoardSettings, json::decode},
};

#[derive(Args)]
pub struct Boards {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// List the boards (the default)
    List,
    /// Print one board's settings as JSON
    Show { name: String },
    /// Print the leagues of a board's current period as JSON
    Leagues { name: String },
    /// Create or replace the boards in a TOML file, all or none; others are left alone
    Apply {
        file: PathBuf,
        /// Say what would change, close and be dropped, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Delete a board and its scores; the ledger stays
    Delete {
        name: String,
        /// Say what would be lost, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Boards {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let action = self.action.unwrap_or(Action::List);
        let connection = match action {
            Action::List | Action::Show { .. } | Action::Leagues { .. } => database.open_for_reading().await?,
            Action::Apply { .. } | Action::Delete { .. } => database.open().await?,
        };
        let engine = &connection.engine();
        match action {
            Action::List => list(engine).await,
            Action::Show { name } => {
                let board = engine.board(&name).await?;
                Ok(writeln!(stdout(), "{}", serde_json::to_string_pretty(&board.settings)?)?)
            }
            Action::Leagues { name } => {
                let leagues = json!({"leagues": engine.current_leagues(&name).await?});
                Ok(writeln!(stdout(), "{}", serde_json::to_string_pretty(&leagues)?)?)
            }
            Action::Apply { file, dry_run } => {
                let wanted = std::fs::read_to_string(&file).map_err(Into::into).and_then(|text| parse(&text));
                apply(engine, wanted.with_context(|| file.display().to_string())?, dry_run).await
            }
            Action::Delete { name, dry_run } => {
                let effects = engine.delete_board(Actor::Cli, &name, dry_run).await?;
                let (verb, last) = if dry_run { ("would be deleted", NOTHING_STORED) } else { ("deleted", "") };
                Ok(write!(stdout(), "{name}: {verb}\n{}{last}", describe(&effects, dry_run))?)
            }
        }
    }
}

async fn list(engine: &Engine) -> anyhow::Result<()> {
    let rows = engine.boards().await?.into_iter().map(|board| {
        let settings = board.settings;
        let kinds = settings.kinds.as_ref().map_or("all".to_owned(), |kinds| kinds.join(", "));
        let (window, policy) = (settings.window.name().to_owned(), settings.policy.name());
        [
            board.name,
            window,
            settings.timezone.to_string(),
            settings.grouping(),
            policy,
            settings.carry_over.to_string(),
            kinds,
        ]
    });
    let columns = ["board", "window", "timezone", "groups", "policy", "carry_over", "kinds"];
    Ok(table(&columns, &["carry_over"], &Vec::from_iter(rows))?)
}

pub fn parse(toml: &str) -> anyhow::Result<Vec<(String, BoardSettings)>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        #[serde(default)]
        boards: BTreeMap<String, toml::Table>,
    }
    let File { boards } = toml::from_str(toml)?;
    ensure!(!boards.is_empty(), "it has no [boards.NAME] table");
    let decode_board = |(name, settings): (String, toml::Table)| {
        let settings = settings.into_iter().map(|(setting, value)| match value {
            // TOML has no null, and JSON no times.
            toml::Value::Boolean(false) if setting == "group_size" => (setting, Value::Null),
            toml::Value::Datetime(time) => (setting, time.to_string().into()),
            value => (setting, json!(value)),
        });
        let settings = decode(settings.collect()).map_err(|fault| fault.within(&format!("boards.{name}")))?;
        Ok((name, settings))
    };
    boards.into_iter().map(decode_board).collect()
}

async fn apply(engine: &Engine, wanted: Vec<(String, BoardSettings)>, dry_run: bool) -> anyhow::Result<()> {
    let saved = engine.apply_boards(Actor::Cli, wanted, dry_run).await.map_err(|(name, error)| match name {
        Some(name) => anyhow::Error::from(error).context(format!("no board was changed: boards.{name}")),
        None => error.into(),
    })?;
    let mut report = String::new();
    for SavedBoard { board, previous, effective_from, effects } in saved {
        let name = board.name;
        report += &match (previous, effective_from) {
            (None, _) => format!("{name}: created\n"),
            (Some(previous), _) if previous == board.settings => format!("{name}: unchanged\n"),
            (Some(_), Some(period)) => format!("{name}: changed, from {} on\n", period.label),
            (Some(_), None) => format!("{name}: changed; its one period keeps its rules until it is rebuilt\n"),
        };
        report += &describe(&effects, dry_run);
    }
    if dry_run {
        report += NOTHING_STORED;
    }
    write!(stdout(), "{report}")?;
    // With no server running, nobody else would.
    if dry_run { Ok(()) } else { Ok(engine.close_due_periods().await?) }
}

/// A line for each thing that cannot be undone.
fn describe(Effects { reviews, closes, drops, seals }: &Effects, dry_run: bool) -> String {
    let line = |periods: &Span, [would, does]: [&str; 2], outcome: &str| {
        format!("  {} at once: {}. {outcome}\n", if dry_run { would } else { does }, span(periods))
    };
    let lines = [
        reviews.as_ref().map(|span| line(span, ["Would go into review", "In review"], "Later events are late.")),
        closes.as_ref().map(|span| line(span, ["Would close", "Closed"], "Only a reopening changes a final period.")),
        seals.as_ref().map(|span| line(span, ["Would be sealed", "Sealed"], "They can never be rebuilt or reopened.")),
        drops.as_ref().map(|span| line(span, ["Would be dropped", "Dropped"], "Their rankings and results are lost.")),
    ];
    lines.into_iter().flatten().collect()
}
