//! Getting a database ready for the engine.

use std::time::Duration;

use anyhow::{Context, bail};
use sqlx::{Connection, PgConnection, postgres::PgConnectOptions};

use crate::store::{
    Db, indexes, migrations,
    schema::{self, Schema},
};

/// A database whose schema this binary can work with.
pub struct Database {
    pub schema_version: i64,
    pub(super) options: PgConnectOptions,
    pub(super) is_read_only: bool,
}

impl Database {
    /// Creates or migrates the schema, if it needs that.
    pub async fn migrate(options: PgConnectOptions) -> anyhow::Result<Self> {
        let mut conn = connect(&options).await?;
        let schema_version = migrations::run(&mut conn).await?;
        conn.close().await?;
        Ok(Self { schema_version, options, is_read_only: false })
    }

    /// Changes nothing, now or later, so it works on a standby and without the right to write.
    pub async fn for_reading(options: PgConnectOptions) -> anyhow::Result<Self> {
        let mut conn = connect(&options).await?;
        let schema = schema::inspect(&mut conn).await?;
        conn.close().await?;
        match schema {
            Schema::Usable { version } => Ok(Self { schema_version: version, options, is_read_only: true }),
            Schema::Missing => bail!("this database has no schema weekboard; run `weekboard migrate` to create it"),
            Schema::Outdated => bail!("the schema weekboard is older than this binary; run `weekboard migrate` first"),
        }
    }

    /// Throws away all that the schema holds, and makes it anew.
    pub async fn recreate(options: PgConnectOptions) -> anyhow::Result<Self> {
        schema::drop_all(&mut connect(&options).await?).await?;
        Self::migrate(options).await
    }

    /// Returns once every index is built, which a server leaves to the background.
    pub async fn finish_indexes(&self) -> anyhow::Result<()> {
        let db = Db::new(&self.options, 2, Db::NO_LIMIT);
        while !indexes::build_missing(&db).await.context("cannot build an index")? {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        Ok(())
    }
}

async fn connect(options: &PgConnectOptions) -> anyhow::Result<PgConnection> {
    tokio::time::timeout(Duration::from_secs(10), PgConnection::connect_with(options))
        .await
        .context("PostgreSQL did not answer within 10 seconds")?
        .with_context(|| format!("cannot connect to PostgreSQL at {}:{}", options.get_host(), options.get_port()))
}
