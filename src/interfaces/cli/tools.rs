//! The small commands: `group`, `token`, `psql` and `migrate`.

use std::{
    ffi::OsString,
    io::{Write, stdout},
    num::NonZeroU32,
    process::ExitCode,
};

use anyhow::{Context, ensure};
use chrono::TimeDelta;
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use super::{
    database::DatabaseSettings,
    serve::JWT_SECRET_FILE,
    values::{positive, user_id},
};
use crate::{
    clock::Clock,
    interfaces::{
        auth::{MAX_FRIENDS, Tokens},
        cli::private_postgres::{self, Folder},
        libpq_url,
        settings::{TokenSettings, given},
    },
    rules::{
        group::{check_count, group_of},
        period::{Calendar, Window},
        zone::Zone,
    },
};

/// Any text would hash, so a mistyped label would give a wrong group without a word.
fn label(text: &str) -> Result<String, &'static str> {
    let windows = [Window::Week, Window::Day, Window::Month, Window::Hour, Window::All];
    let period = windows.into_iter().find_map(|window| Calendar::usual(window, Zone::UTC).parse(text).ok());
    period
        .map(|period| period.label)
        .ok_or("no such period; labels look like 2026-W52, 2026-12-25, 2026-12, 2026-12-25T14Z or all")
}

#[derive(Args)]
pub struct Group {
    /// The user
    #[arg(value_parser = user_id, allow_negative_numbers = true)]
    id: String,
    /// The period's label
    #[arg(long, value_name = "LABEL", value_parser = label)]
    period: String,
    /// The period's number of groups
    #[arg(long, value_name = "N", value_parser = positive)]
    groups: NonZeroU32,
}

impl Group {
    pub fn run(self) -> anyhow::Result<()> {
        check_count(self.groups).map_err(anyhow::Error::msg).context("--groups")?;
        Ok(writeln!(stdout(), "{}", group_of(&self.id, &self.period, self.groups))?)
    }
}

#[derive(Args)]
pub struct Token {
    /// The user
    #[arg(value_parser = user_id, allow_negative_numbers = true)]
    id: String,
    /// How many seconds it is valid for
    #[arg(long, value_name = "SECONDS", default_value_t = 86_400)]
    expires_in: u32,
    /// A user for the `friends` claim; repeat it for each
    #[arg(long = "friend", value_name = "ID", value_parser = user_id, allow_negative_numbers = true)]
    friends: Vec<String>,
    #[command(flatten)]
    settings: TokenSettings,
}

impl Token {
    pub fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let friends = self.friends.len();
        ensure!(
            friends <= MAX_FRIENDS,
            "--friend is given {friends} times, and a token may name at most {MAX_FRIENDS}"
        );
        let mut settings = self.settings;
        if given(&settings.jwt_secret).is_none() && database.url().is_none() {
            settings.jwt_secret = Some(Folder::prepare(&database.data_dir()?)?.secret(JWT_SECRET_FILE)?);
        }
        let tokens = Tokens::new(&settings, None, Clock::system())?;
        let token = tokens.sign_with_friends(&self.id, &self.friends, TimeDelta::seconds(self.expires_in.into()))?;
        Ok(writeln!(stdout(), "{token}")?)
    }
}

#[derive(Args)]
pub struct Psql {
    /// Arguments for psql
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Psql {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<ExitCode> {
        let connection = database.open_whatever_the_time().await?;
        let mut psql = tokio::process::Command::from(private_postgres::psql()?);
        // Any user can read a command line, so the password goes by the environment.
        let (passwords, others): (Vec<_>, _) =
            libpq_url::parameters(&connection.url)?.into_iter().partition(|(name, _)| name == "password");
        psql.envs(passwords.into_iter().map(|(_, password)| ("PGPASSWORD", password)));
        psql.arg("--dbname").arg(libpq_url::url(&others));
        // Ctrl-C cancels psql's query, and must not take the private PostgreSQL away from under it.
        let _ignored = signal(SignalKind::interrupt())?;
        let status = psql.args(self.arguments).status().await.context("cannot run psql")?;
        Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
    }
}

#[derive(Args)]
pub struct Migrate {
    /// Also spread the ledger over the workers of a Citus cluster; events wait while it is copied
    #[arg(long)]
    distribute: bool,
}

impl Migrate {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let connection = database.open().await?;
        connection.database.finish_indexes().await?;
        connection.engine().finish_mending().await?;
        writeln!(stdout(), "The schema weekboard is at version {}.", connection.database.schema_version)?;
        if self.distribute {
            connection.database.distribute_ledger().await.context("cannot distribute the ledger")?;
            writeln!(stdout(), "The ledger is distributed by user_id.")?;
        }
        Ok(())
    }
}
