//! `weekboard place`.

use std::{
    io::{Write, stdout},
    path::PathBuf,
};

use clap::Args;

use super::{database::DatabaseSettings, list_file::with_items, output::count};
use crate::engine::Actor;

#[derive(Args)]
pub struct Place {
    /// A JSON array or NDJSON of {"user_id", "league"}; - is standard input
    file: PathBuf,
    /// The board
    #[arg(long, default_value = "weekly")]
    board: String,
}

impl Place {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let connection = database.open().await?;
        let engine = connection.engine();
        let users =
            with_items(&self.file, async |items| engine.place_users(Actor::Cli, &self.board, items).await).await?;
        Ok(writeln!(stdout(), "Set the next league of {}.", count(users, "user"))?)
    }
}
