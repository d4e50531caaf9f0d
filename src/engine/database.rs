//! Getting a database ready for the engine.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, bail};
use chrono::TimeDelta;
use sqlx::{Connection, PgConnection, postgres::PgConnectOptions};

use super::timekeeper::Timekeeper;
use crate::{
    clock::Clock,
    store::{
        Connector, Db,
        schema::{self, Schema, citus, indexes, migrations},
    },
};

/// What Weekboard depends on, whatever the role's and the database's defaults. They are asked for as a
/// session starts: a SET would stay behind in a pooler's session, for whoever gets that next.
const SESSION_SETTINGS: [(&str, &str); 5] = [
    // Locking, then reading, works only if each statement takes a new snapshot.
    ("default_transaction_isolation", "read committed"),
    // Weekboard has time limits of its own. A shorter one would make a long job fail.
    ("statement_timeout", "0"),
    // It enforces them by hanging up, which a running statement notices only if it looks.
    ("client_connection_check_interval", "1s"),
    // Compiling a statement that reads thirty rows takes a hundred times as long as running it.
    ("jit", "off"),
    // A batch writes to several shards of each worker at once. Without Citus, this is a name that nothing reads.
    ("citus.max_cached_conns_per_worker", "8"),
];

/// Certificates that libpq takes and rustls does not: the name that rustls gives the fault, and what to change.
const CERTIFICATE_ADVICE: [(&str, &str); 2] = [
    (
        "UnsupportedCertVersion",
        "its certificate is of X.509 version 1; give the server one of version 3, by adding its host as \
         subjectAltName, or on a network that you trust set sslmode=disable",
    ),
    (
        "CaUsedAsEndEntity",
        "its certificate is marked as an authority; give the server one with basicConstraints=CA:FALSE and its host \
         in subjectAltName, which may still sign itself",
    ),
];

/// How a process uses its database.
pub struct Terms {
    /// The most that are ever open.
    pub connections: Option<u32>,
    pub clock: Clock,
    /// How far `clock` may be from the database's; `None` trusts it.
    pub max_skew: Option<TimeDelta>,
}

/// A database whose schema this binary can work with.
pub struct Database {
    pub schema_version: i64,
    pub clock: Arc<Timekeeper>,
    pub(super) connector: Connector,
}

impl Database {
    pub const LEAST_CONNECTIONS: u32 = Connector::LEAST_CONNECTIONS;

    /// Creates or migrates the schema, if it needs that.
    pub async fn migrate(options: PgConnectOptions, terms: Terms) -> anyhow::Result<Self> {
        let (mut conn, options) = connect(options).await?;
        let schema_version = migrations::run(&mut conn).await?;
        Self::new(conn, Connector::new(options, false, terms.connections), schema_version, terms).await
    }

    /// The same for a command, which cannot wait for the clocks to agree, and fails before it changes anything.
    pub async fn for_writing(options: PgConnectOptions, terms: Terms) -> anyhow::Result<Self> {
        let (mut conn, options) = connect(options).await?;
        Timekeeper::new(terms.clock.clone(), terms.max_skew).check_without_schema(&mut conn).await?;
        let schema_version = migrations::run(&mut conn).await?;
        Self::new(conn, Connector::new(options, false, terms.connections), schema_version, terms).await
    }

    /// Changes nothing, now or later, so it works on a standby and without the right to write.
    pub async fn for_reading(options: PgConnectOptions, terms: Terms) -> anyhow::Result<Self> {
        let (mut conn, options) = connect(options).await?;
        match schema::inspect(&mut conn).await? {
            Schema::Usable { version } => {
                Self::new(conn, Connector::new(options, true, terms.connections), version, terms).await
            }
            Schema::Missing => bail!("this database has no schema weekboard; run `weekboard migrate` to create it"),
            Schema::Outdated => bail!("the schema weekboard is older than this binary; run `weekboard migrate` first"),
        }
    }

    /// Throws away all that the schema holds, and makes it anew.
    pub async fn recreate(options: PgConnectOptions) -> anyhow::Result<Self> {
        schema::drop_all(&mut open(&options).await?).await?;
        Self::migrate(options, Terms { connections: None, clock: Clock::system(), max_skew: None }).await
    }

    async fn new(
        mut conn: PgConnection,
        connector: Connector,
        schema_version: i64,
        terms: Terms,
    ) -> anyhow::Result<Self> {
        let clock = Arc::new(Timekeeper::new(terms.clock, terms.max_skew));
        clock.read(&mut conn).await?;
        conn.close().await?;
        Ok(Self { schema_version, clock, connector })
    }

    /// Spreads the ledger over the workers of a Citus cluster, unless it is there already.
    pub async fn distribute_ledger(&self) -> anyhow::Result<()> {
        citus::distribute_ledger(&mut open(&self.connector.options).await?).await
    }

    /// Returns once every index is built, which a server leaves to the background.
    pub async fn finish_indexes(&self) -> anyhow::Result<()> {
        let db = self.connector.pool(2, Db::NO_LIMIT);
        while !indexes::build_missing(&db).await.context("cannot build an index")? {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        Ok(())
    }
}

/// Returns a connection, and the options for all later ones.
async fn connect(plain: PgConnectOptions) -> anyhow::Result<(PgConnection, PgConnectOptions)> {
    let (conn, options) = open_with(&SESSION_SETTINGS, plain).await?;
    // Only a first connection tells whether the server knows this one.
    if !schema::has_transaction_timeout(&conn) {
        return Ok((conn, options));
    }
    conn.close().await?;
    open_with(&[("transaction_timeout", "0")], options).await
}

/// Asks for `settings`, and does without them if they are refused.
async fn open_with(
    settings: &[(&str, &str)],
    plain: PgConnectOptions,
) -> anyhow::Result<(PgConnection, PgConnectOptions)> {
    let with_settings = plain.clone().options(settings.iter().copied());
    match open(&with_settings).await {
        // Most poolers refuse them. Transactions then set what they need by themselves.
        Err(error) if matches!(error.downcast_ref(), Some(sqlx::Error::Database(refusal)) if refuses_settings(&**refusal)) => {
            Ok((open(&plain).await?, plain))
        }
        conn => Ok((conn?, with_settings)),
    }
}

/// Any refusal but that of a server that is starting or full, which the next try might get past by chance.
fn refuses_settings(refusal: &dyn sqlx::error::DatabaseError) -> bool {
    !refusal.code().is_some_and(|code| code.starts_with("57") || code.starts_with("53"))
}

async fn open(options: &PgConnectOptions) -> anyhow::Result<PgConnection> {
    let connecting = tokio::time::timeout(Duration::from_secs(10), PgConnection::connect_with(options));
    connecting.await.context("PostgreSQL did not answer within 10 seconds")?.map_err(|error| {
        let host = options.get_socket().map_or(options.get_host().into(), |folder| folder.to_string_lossy());
        let mut failure = format!("cannot connect to PostgreSQL at {host}:{}", options.get_port());
        // rustls hands these faults on without a type that it exports.
        if let Some((_, advice)) = CERTIFICATE_ADVICE.iter().find(|(fault, _)| error.to_string().contains(fault)) {
            failure = format!("{failure}: {advice}");
        }
        anyhow::Error::new(error).context(failure)
    })
}
