//! Which database a command works on.

use std::path::{Path, PathBuf};

use clap::Args;
use sqlx::postgres::PgConnectOptions;

use crate::{
    private_postgres::{Folder, PrivatePostgres},
    settings::{database_options, given},
    store::{Db, schema},
};

#[derive(Args)]
pub struct DatabaseSettings {
    /// The PostgreSQL to use [default: a private one in the data folder]
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, global = true)]
    database_url: Option<String>,
    /// Where the private PostgreSQL and its keys are kept [default: ~/.local/share/weekboard; as root, /var/lib/weekboard]
    #[arg(long, env = "WEEKBOARD_DATA_DIR", global = true)]
    data_dir: Option<std::ffi::OsString>,
}

/// A database at the latest schema. A private one runs for as long as this lives.
pub struct Database {
    pub url: String,
    pub options: PgConnectOptions,
    pub db: Db,
    pub schema_version: i64,
    pub private: Option<PrivatePostgres>,
}

impl DatabaseSettings {
    pub fn url(&self) -> Option<&str> {
        given(&self.database_url)
    }

    pub fn data_dir(&self) -> anyhow::Result<PathBuf> {
        self.data_dir.as_ref().filter(|path| !path.is_empty()).map_or_else(Folder::default_path, |path| Ok(path.into()))
    }

    pub async fn open(&self) -> anyhow::Result<Database> {
        match self.url() {
            Some(url) => Database::migrated(url.to_owned(), None).await,
            None => Database::private(&self.data_dir()?).await,
        }
    }
}

impl Database {
    pub async fn private(data_dir: &Path) -> anyhow::Result<Self> {
        let postgres = PrivatePostgres::start(data_dir).await?;
        Self::migrated(postgres.url(), Some(postgres)).await
    }

    async fn migrated(url: String, private: Option<PrivatePostgres>) -> anyhow::Result<Self> {
        let options = database_options(&url)?;
        let schema_version = schema::migrate(&options).await?;
        Ok(Self { db: Db::new(&options, 2, Db::NO_LIMIT), url, options, schema_version, private })
    }
}
