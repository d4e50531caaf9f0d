//! `weekboard void`.

use std::io::{Write, stdout};

use clap::Args;

use super::{database::DatabaseSettings, values::user_id};
use crate::engine::Actor;

#[derive(Args)]
pub struct Void {
    /// The user
    #[arg(value_parser = user_id, allow_negative_numbers = true)]
    user: String,
    /// The event's id
    #[arg(value_parser = user_id, allow_negative_numbers = true)]
    event_id: String,
    /// Only the event of this kind [default: every kind with that id]
    #[arg(long)]
    kind: Option<String>,
}

impl Void {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let connection = database.open().await?;
        connection.engine().void_event(Actor::Cli, &self.user, &self.event_id, self.kind.as_deref()).await?;
        Ok(writeln!(stdout(), "Voided. It no longer counts in any period that is not final.")?)
    }
}
