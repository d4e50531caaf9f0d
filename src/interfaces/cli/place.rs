//! `weekboard place`.

use std::{
    io::{Write, stdout},
    path::PathBuf,
};

use clap::Args;

use super::{database::DatabaseSettings, output::count, tables::TableFlags};
use crate::{engine::Actor, interfaces::import::Members, rules::placement};

#[derive(Args)]
pub struct Place {
    /// A table, a JSON array or NDJSON with user_id and league; - is standard input
    file: PathBuf,
    #[command(flatten)]
    table: TableFlags,
    /// The board
    #[arg(long, default_value = "weekly")]
    board: String,
}

impl Place {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let connection = database.open().await?;
        let engine = connection.engine();
        let board = engine.board(&self.board).await?;
        let (name, leagues) = (board.name, board.settings.leagues.unwrap_or_default());
        let check = move |item: &_| placement::levels(&[item], &name, &leagues).map(drop);
        let list = self.table.open_list(self.file, Members::Text("league"), check).await?;
        let users = list.store(async |items| engine.place_users(Actor::Cli, &self.board, items).await).await?;
        Ok(writeln!(stdout(), "Set the next league of {}.", count(users, "user"))?)
    }
}
