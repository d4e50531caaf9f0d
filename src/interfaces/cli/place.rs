//! `weekboard place`.

use std::{
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::Context;
use clap::Args;

use super::{database::DatabaseSettings, output::count};
use crate::{error::Error, rules::event_json::split_batch};

#[derive(Args)]
pub struct Place {
    /// A JSON array or NDJSON of {"user_id", "league"}
    file: PathBuf,
    /// The board
    #[arg(long, default_value = "weekly")]
    board: String,
}

impl Place {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let name = || self.file.display().to_string();
        let bytes = std::fs::read(&self.file).with_context(name)?;
        let placements =
            split_batch(&bytes).map_err(|error| Error::of_batch(error, "placements")).with_context(name)?;
        let connection = database.open().await?;
        let users = connection.engine().place_users(&self.board, &placements).await?;
        Ok(writeln!(stdout(), "Set the next league of {}.", count(users, "user"))?)
    }
}
