//! `weekboard notifications`.

use std::io::{Write, stdout};

use clap::{Args, ValueEnum};

use super::{database::DatabaseSettings, output::table};
use crate::rules::{notification::Notification, ranking::Paging};

#[derive(Args)]
pub struct Notifications {
    /// The board
    #[arg(long, default_value = "weekly")]
    board: String,
    /// The `next` of the page before [default: start at the oldest item]
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
    /// How many items to show
    #[arg(long, default_value_t = Paging::MAX_LIMIT as u16, value_parser = clap::value_parser!(u16).range(1..=Paging::MAX_LIMIT as i64))]
    limit: u16,
    /// How to print it
    #[arg(long, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
}

impl Notifications {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let connection = database.open_for_reading().await?;
        let page = connection.engine().notifications(&self.board, self.after.as_deref(), self.limit.into()).await?;
        if let Format::Json = self.format {
            return Ok(writeln!(stdout(), "{}", serde_json::to_string(&page)?)?);
        }
        let header = ["at", "period", "user_id", "points", "rank", "outcome", "passed_by"];
        table(&header, &["points"], &Vec::from_iter(page.notifications.into_iter().map(cells)))?;
        Ok(writeln!(stdout(), "\nnext: {}", page.next)?)
    }
}

fn cells(item: Notification) -> [String; 7] {
    let outcome = match item.outcome_before.zip(item.outcome) {
        Some((before, now)) if before != now => format!("{} -> {}", before.name(), now.name()),
        Some((_, now)) => now.name().to_owned(),
        None => String::new(),
    };
    let rivals = Vec::from_iter(item.passed_by.into_iter().map(|rival| rival.user_id)).join(", ");
    let rank = format!("{} -> {}", item.rank_before, item.rank);
    [format!("{:?}", item.at), item.period, item.user_id, item.points.to_string(), rank, outcome, rivals]
}
