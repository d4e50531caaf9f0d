//! `weekboard clock`.

use std::io::{Write, stdout};

use chrono::{DateTime, TimeDelta, Utc};
use clap::{ArgGroup, Args, Subcommand};

use super::{database::DatabaseSettings, ledger, values};
use crate::{
    engine::{Actor, Advance, ClockStatus},
    rules::span,
};

#[derive(Args)]
pub struct Clock {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Show the time that periods go by (the default)
    Show,
    /// Give a database without events a test clock, for good
    Enable,
    /// Move the test clock forward, for every instance and command
    #[command(group = ArgGroup::new("target").required(true))]
    Advance {
        /// How far, like 7d or "1h 30m"
        #[arg(group = "target", value_parser = span::parse)]
        length: Option<TimeDelta>,
        /// Until when, like 2027-01-04T00:10:00Z
        #[arg(long, group = "target", value_name = "TIME", value_parser = values::time)]
        to: Option<DateTime<Utc>>,
    },
}

impl Clock {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let action = self.action.unwrap_or(Action::Show);
        let connection =
            if let Action::Show = action { database.open_for_reading().await } else { database.open().await }?;
        let engine = connection.engine();
        let ClockStatus { now, test_clock, offset_seconds } = match action {
            Action::Show => engine.clock_status().await?,
            Action::Enable => engine.enable_test_clock(Actor::Cli).await?,
            Action::Advance { length, to } => {
                let advance = to.map_or(Advance::By(length.unwrap_or_default()), Advance::To);
                let status = engine.advance_test_clock(Actor::Cli, advance).await?;
                // With no server running, nobody else would.
                engine.settle().await?;
                ledger::prune(&engine).await.map(|()| status)?
            }
        };
        let offset = span::words(TimeDelta::seconds(offset_seconds));
        let which =
            if test_clock { format!("The test clock is {offset} ahead") } else { "There is no test clock".to_owned() };
        Ok(writeln!(stdout(), "It is {}. {which}.", now.format("%A %FT%TZ"))?)
    }
}
