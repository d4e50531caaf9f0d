//! `weekboard users`.

use std::{
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::Context;
use clap::{Args, Subcommand};

use super::{database::DatabaseSettings, output::count, tables::TableFlags, values::user_id};
use crate::{
    engine::{Actor, Engine, Merged},
    interfaces::import::Members,
    rules::profile,
};

const EVENTS_PER_PAGE: usize = 10_000;

#[derive(Args)]
pub struct Users {
    #[command(subcommand)]
    action: Action,
}

#[derive(Args)]
struct Who {
    /// The user
    #[arg(value_parser = user_id, allow_negative_numbers = true)]
    id: String,
}

#[derive(Args)]
struct OnBoard {
    #[command(flatten)]
    user: Who,
    /// The board
    #[arg(long, default_value = "weekly")]
    board: String,
}

#[derive(Subcommand)]
enum Action {
    /// Print a user's profile, attributes, hiding and opt-outs, as JSON
    Show(Who),
    /// Print all of a user's events, newest first, as NDJSON
    Events(Who),
    /// Set profiles and attributes from a file
    Profiles {
        /// A table with user_id, profile.KEY and attributes.KEY, or a JSON array or NDJSON of {"user_id", "profile", "attributes"}; - is standard input
        file: PathBuf,
        #[command(flatten)]
        table: TableFlags,
    },
    /// Replace a user's attributes
    Attributes {
        #[command(flatten)]
        user: Who,
        /// A JSON object, like {"region": "kr"}
        json: String,
    },
    /// Take a user out of one board
    OptOut(OnBoard),
    /// Put a user back on a board
    OptIn(OnBoard),
    /// Make a guest's events count for a user
    Merge {
        #[command(flatten)]
        user: Who,
        /// The guest
        #[arg(long, value_name = "GUEST", value_parser = user_id, allow_negative_numbers = true)]
        from: String,
    },
    /// Take a user out of every ranking
    Hide(Who),
    /// Put a hidden user back
    Unhide(Who),
    /// Delete all of a user and their guests, for good
    Erase(Who),
}

impl Users {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let connection = match self.action {
            Action::Show(_) | Action::Events(_) => database.open_for_reading().await?,
            _ => database.open().await?,
        };
        let engine = connection.engine();
        let report = match self.action {
            Action::Show(Who { id }) => serde_json::to_string(&engine.user(&id).await?)?,
            Action::Events(Who { id }) => return print_events(&engine, &id).await,
            Action::Profiles { file, table } => {
                let members = Members::Objects(&["profile", "attributes"]);
                let list = table.open_list(file, members, |item| profile::by_user(&[item]).map(drop)).await?;
                let users = list.store(async |items| engine.set_profiles(Actor::Cli, items).await).await?;
                engine.finish_moves().await?;
                format!("Stored {}.", count(users, "profile"))
            }
            Action::Attributes { user, json } => {
                let json = serde_json::from_str(&json).context("the attributes are not valid JSON")?;
                engine.set_attributes(Actor::Cli, &user.id, json).await?;
                engine.finish_moves().await.map(|()| "Stored.".to_owned())?
            }
            Action::OptOut(OnBoard { user, board }) => {
                engine.set_opted_out(Actor::Cli, &board, &user.id, true).await.map(|()| format!("Out of {board}."))?
            }
            Action::OptIn(OnBoard { user, board }) => {
                engine.set_opted_out(Actor::Cli, &board, &user.id, false).await.map(|()| format!("Back on {board}."))?
            }
            Action::Merge { user, from } => {
                let Merged { moved, duplicates } = engine.merge_user(Actor::Cli, &user.id, &from).await?;
                engine.finish_moves().await?;
                format!("Moved {}, and passed over {}.", count(moved, "event"), count(duplicates, "duplicate"))
            }
            Action::Hide(Who { id }) => {
                engine.set_hidden(Actor::Cli, &id, true).await.map(|()| "Hidden.".to_owned())?
            }
            Action::Unhide(Who { id }) => {
                engine.set_hidden(Actor::Cli, &id, false).await.map(|()| "Visible.".to_owned())?
            }
            Action::Erase(Who { id }) => engine.erase_user(Actor::Cli, &id).await.map(|()| "Erased.".to_owned())?,
        };
        Ok(writeln!(stdout(), "{report}")?)
    }
}

async fn print_events(engine: &Engine, user_id: &str) -> anyhow::Result<()> {
    let mut before = None;
    loop {
        let page = engine.user_events(user_id, before.as_deref(), EVENTS_PER_PAGE).await?;
        for event in page.events {
            writeln!(stdout(), "{}", serde_json::to_string(&event)?)?;
        }
        before = page.next;
        if before.is_none() {
            return Ok(());
        }
    }
}
