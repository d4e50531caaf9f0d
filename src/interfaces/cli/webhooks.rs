//! `weekboard webhooks`.

use std::io::{Write, stdout};

use clap::{Args, Subcommand};

use super::{database::DatabaseSettings, output::table};
use crate::engine::Actor;

const LISTED: u32 = 20;

#[derive(Args)]
pub struct Webhooks {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// List the latest messages (the default)
    List,
    /// Have a server send a message again, under the same id
    Resend { id: String },
}

impl Webhooks {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        if let Some(Action::Resend { id }) = self.action {
            let connection = database.open().await?;
            connection.engine().resend_webhook(Actor::Cli, &id).await?;
            return Ok(writeln!(stdout(), "{id} is queued.")?);
        }
        let connection = database.open_for_reading().await?;
        let rows = connection.engine().webhook_deliveries(LISTED).await?.into_iter().map(|delivery| {
            [
                delivery.webhook_id,
                delivery.board,
                delivery.period,
                delivery.results_version.map(|version| version.to_string()).unwrap_or_default(),
                delivery.state,
                delivery.attempts.to_string(),
                delivery.last_error.unwrap_or_default(),
                delivery.kind,
            ]
        });
        let header = ["id", "board", "period", "version", "state", "attempts", "error", "type"];
        Ok(table(&header, &["version", "attempts"], &rows.collect::<Vec<_>>())?)
    }
}
