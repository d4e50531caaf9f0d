//! `weekboard boards`.

use std::{
    collections::BTreeMap,
    io::{Write, stdout},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use chrono::Utc;
use clap::{Args, Subcommand};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{database::DatabaseSettings, output::table};
use crate::{
    rules::{board::BoardSettings, json::decode},
    store::{
        Db, begin,
        boards::{self, Saved},
    },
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
    /// Create or replace the boards in a TOML file, all or none; others are left alone
    Apply {
        file: PathBuf,
        /// Say what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Delete a board and its scores; the ledger stays
    Delete { name: String },
}

impl Boards {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let database = database.open().await?;
        let db = &database.db;
        match self.action.unwrap_or(Action::List) {
            Action::List => list(db).await,
            Action::Show { name } => {
                let board = db.run(async |conn| boards::named(conn, &name).await).await?;
                Ok(writeln!(stdout(), "{}", serde_json::to_string_pretty(&board.settings)?)?)
            }
            Action::Apply { file, dry_run } => {
                apply(db, read(&file).with_context(|| file.display().to_string())?, dry_run).await
            }
            Action::Delete { name } => {
                db.run(async |conn| boards::delete(conn, &name).await).await?;
                Ok(writeln!(stdout(), "{name}: deleted")?)
            }
        }
    }
}

async fn list(db: &Db) -> anyhow::Result<()> {
    let rows = db.run(boards::all).await?.into_iter().map(|board| {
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
    Ok(table(
        ["board", "window", "timezone", "groups", "policy", "carry_over", "kinds"],
        &["carry_over"],
        &rows.collect::<Vec<_>>(),
    )?)
}

fn read(file: &Path) -> anyhow::Result<Vec<(String, BoardSettings)>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        #[serde(default)]
        boards: BTreeMap<String, Value>,
    }
    let File { boards } = toml::from_str(&std::fs::read_to_string(file)?)?;
    ensure!(!boards.is_empty(), "it has no [boards.NAME] table");
    let decode_board = |(name, mut settings): (String, Value)| {
        // TOML has no null.
        if let Some(size) = settings.get_mut("group_size").filter(|size| **size == json!(false)) {
            *size = Value::Null;
        }
        let settings = decode(settings).map_err(|fault| fault.within(&format!("boards.{name}")))?;
        Ok((name, settings))
    };
    boards.into_iter().map(decode_board).collect()
}

async fn apply(db: &Db, wanted: Vec<(String, BoardSettings)>, dry_run: bool) -> anyhow::Result<()> {
    let mut conn = db.lease().await?;
    let mut tx = begin(&mut conn).await?;
    boards::lock_all(&mut tx).await?;
    let mut report = String::new();
    for (name, settings) in wanted {
        let saved = boards::save(&mut tx, &name, Utc::now(), |_| Ok(settings)).await;
        let Saved { board, previous, effective_from } =
            saved.with_context(|| format!("no board was changed: boards.{name}"))?;
        report += &match (previous, effective_from) {
            (None, _) => format!("{name}: created\n"),
            (Some(previous), _) if previous == board.settings => format!("{name}: unchanged\n"),
            (Some(_), Some(span)) => format!("{name}: changed, from {} on\n", span.label),
            (Some(_), None) => format!("{name}: changed; its one period keeps its rules until it is rebuilt\n"),
        };
    }
    if dry_run {
        tx.rollback().await?;
        report += "Nothing was stored.\n";
    } else {
        tx.commit().await?;
    }
    Ok(write!(stdout(), "{report}")?)
}
