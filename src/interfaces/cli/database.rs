//! Which database a command works on.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::Args;
use sqlx::postgres::PgConnectOptions;

use super::private_postgres::{Folder, PrivatePostgres};
use crate::{
    engine::{Database, Engine, Terms},
    interfaces::{
        database_url::{database_options, private_options},
        limits::Limits,
        settings::given,
    },
};

#[derive(Args)]
pub struct DatabaseSettings {
    /// The PostgreSQL to use [default: a private one in the data folder]
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, global = true)]
    database_url: Option<String>,
    #[command(flatten)]
    limits: Limits,
    /// Where the private PostgreSQL and its keys are kept [default: ~/.local/share/weekboard; as root, /var/lib/weekboard]
    #[arg(long, env = "WEEKBOARD_DATA_DIR", global = true)]
    data_dir: Option<std::ffi::OsString>,
}

/// A database that is ready for use. A private one runs for as long as this lives.
pub struct Connection {
    pub url: String,
    pub database: Database,
    pub private: Option<PrivatePostgres>,
}

impl DatabaseSettings {
    pub fn url(&self) -> Option<&str> {
        given(&self.database_url)
    }

    pub fn data_dir(&self) -> anyhow::Result<PathBuf> {
        self.data_dir.as_ref().filter(|path| !path.is_empty()).map_or_else(Folder::default_path, |path| Ok(path.into()))
    }

    /// Migrates the schema first. Fails if this machine's clock is too far from the database's.
    pub async fn open(&self) -> anyhow::Result<Connection> {
        self.open_by(Database::for_writing).await
    }

    /// For a server, which waits for the clocks to agree, and for what goes by neither.
    pub async fn open_whatever_the_time(&self) -> anyhow::Result<Connection> {
        self.open_by(Database::migrate).await
    }

    async fn open_by(
        &self,
        open: impl AsyncFnOnce(PgConnectOptions, Terms) -> anyhow::Result<Database>,
    ) -> anyhow::Result<Connection> {
        let private = match self.url() {
            Some(_) => None,
            None => Some(PrivatePostgres::start(&self.data_dir()?).await?),
        };
        let url = private.as_ref().map_or_else(|| self.url().unwrap_or_default().to_owned(), PrivatePostgres::url);
        let options = if private.is_some() { private_options(&url) } else { database_options(&url) }?;
        Ok(Connection { database: open(options, self.limits.on_the_systems_clock()).await?, url, private })
    }

    /// Leaves somebody's own database as it is.
    pub async fn open_for_reading(&self) -> anyhow::Result<Connection> {
        let Some(url) = self.url() else { return self.open_whatever_the_time().await };
        let database = Database::for_reading(database_options(url)?, self.limits.on_the_systems_clock()).await?;
        Ok(Connection { database, url: url.to_owned(), private: None })
    }
}

impl Connection {
    /// A private database, emptied.
    pub async fn scratch(data_dir: &Path) -> anyhow::Result<Self> {
        let postgres = PrivatePostgres::start(data_dir).await?;
        let url = postgres.url();
        Ok(Self { database: Database::recreate(private_options(&url)?).await?, url, private: Some(postgres) })
    }

    pub fn engine(&self) -> Arc<Engine> {
        Engine::for_command(&self.database)
    }
}
