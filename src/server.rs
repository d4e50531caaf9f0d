//! Puts one instance together.

use std::{ffi::OsString, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use clap::Parser;
use sqlx::postgres::PgConnectOptions;
use tokio::{
    net::{TcpListener, TcpSocket},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use crate::{
    auth::{Credentials, KeySet, Keys, Throttle, Tokens},
    clock::Clock,
    console,
    http::{self, App, Capacity, Services},
    ingest::{Ingest, OnCommit},
    metrics::Metrics,
    projection::{self, Redis},
    read::Rankings,
    settings::{KafkaSettings, ServeSettings, database_options, given, list},
    store::{Db, schema},
    upkeep::Upkeep,
};

/// Room for every stream's client to reconnect at once.
const LISTEN_BACKLOG: u32 = 4_096;

/// A running instance of the service. Dropping it stops it abruptly.
pub struct Server {
    pub(crate) app: App,
    address: SocketAddr,
    upkeep: Upkeep,
    /// The doors, which finish what they have accepted before they stop.
    doors: JoinSet<()>,
    _background: JoinSet<()>,
}

#[derive(Parser)]
#[command(name = "weekboard serve", no_binary_name = true, args_override_self = true)]
struct Embedded {
    #[arg(long, env = "DATABASE_URL", hide_env_values = true)]
    database_url: String,
    #[command(flatten)]
    settings: ServeSettings,
}

impl Server {
    /// Migrates and serves. `flags` and the environment are read as by `weekboard serve`, except
    /// that a database URL is required.
    pub async fn start(
        flags: impl IntoIterator<Item = impl Into<OsString> + Clone>,
        clock: Clock,
    ) -> anyhow::Result<Self> {
        let Embedded { database_url, settings } = Embedded::try_parse_from(flags)?;
        let database = database_options(&database_url)?;
        schema::migrate(&database).await?;
        Self::launch(listen(settings.listen)?, &database, &settings, clock).await
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Returns once jobs, splits, carry-over and retention have nothing left to do, and this
    /// instance shows every commit so far.
    pub async fn settle(&self) -> anyhow::Result<()> {
        self.upkeep.settle().await?;
        Ok(self.app.rankings.catch_up().await?)
    }

    /// Stops taking work, and returns once what was accepted has been answered.
    pub async fn stop(mut self) {
        self.app.stopping.cancel();
        while self.doors.join_next().await.is_some() {}
    }

    /// Serves from a database that has been migrated.
    pub(crate) async fn launch(
        listener: TcpListener,
        database: &PgConnectOptions,
        settings: &ServeSettings,
        clock: Clock,
    ) -> anyhow::Result<Self> {
        // An embedding program may have chosen one already, which is no error.
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but sqlx uses it and it builds quickly")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let credentials = credentials(settings, &clock)?;
        let metrics = Arc::new(Metrics::default());
        let upkeep = Upkeep { db: Db::new(database, 3, Duration::from_secs(3_600)), clock: clock.clone() };
        let (mut doors, mut background) = (JoinSet::new(), JoinSet::new());

        let mut redis = None;
        if let Some(url) = given(&settings.redis_url) {
            let fingerprint = upkeep.db.run(schema::fingerprint).await?;
            let shared = Arc::new(Redis::new(url, &fingerprint).context("REDIS_URL is not a valid URL")?);
            redis = Some(shared.clone());
            background.spawn(projection::project(shared.clone(), database.clone()));
            background.spawn(async move { shared.stay_connected().await });
        }
        let cache_bytes = u64::from(settings.cache_mib) << 20;
        let rankings = Arc::new(Rankings::new(database, clock.clone(), metrics.clone(), redis, cache_bytes));
        rankings.catch_up().await?;
        let (following, told) = (rankings.clone(), rankings.clone());
        background.spawn(async move { following.follow().await });
        background.spawn(upkeep.clone().run(metrics.clone()));

        let on_commit: OnCommit = Arc::new(move |change, xid| told.committed_as(change, xid));
        let app = Arc::new(Services {
            ingest: Ingest::start(database, &clock, &metrics, &on_commit),
            throttle: Throttle::new(settings.player_rate),
            capacity: Capacity::new(database, settings.max_streams),
            stopping: CancellationToken::new(),
            clock,
            credentials,
            rankings,
            metrics,
        });
        start_kafka(&settings.kafka, &app, &mut doors)?;
        let router = http::router(app.clone(), console::router(), &list(&settings.cors_origins).collect::<Vec<_>>())?;
        let address = listener.local_addr()?;
        doors.spawn(http::serve(listener, router, settings.max_streams, app.stopping.clone()));
        Ok(Self { app, address, upkeep, doors, _background: background })
    }
}

pub(crate) fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    let listening = socket.bind(address).and_then(|()| socket.listen(LISTEN_BACKLOG));
    listening.with_context(|| format!("cannot listen on {address} (choose another address with --listen)"))
}

fn credentials(settings: &ServeSettings, clock: &Clock) -> anyhow::Result<Credentials> {
    let keys = |setting| Keys(list(setting).map(str::to_owned).collect());
    let (admin, server) = (keys(&settings.admin_key), keys(&settings.server_key));
    ensure!(
        !admin.0.is_empty(),
        "with DATABASE_URL, serve needs WEEKBOARD_ADMIN_KEY; `openssl rand -hex 32` makes one"
    );

    let (issuer, audience) = (given(&settings.tokens.jwt_issuer), given(&settings.tokens.jwt_audience));
    let provider = given(&settings.jwks_url).map(KeySet::new).transpose()?;
    if provider.is_some() && (issuer.is_none() || audience.is_none()) {
        bail!(
            "WEEKBOARD_JWKS_URL needs WEEKBOARD_JWT_ISSUER and WEEKBOARD_JWT_AUDIENCE: \
             some providers sign every customer's tokens with the same keys"
        );
    }
    let tokens = Tokens::new(list(&settings.tokens.jwt_secret), provider, issuer, audience, clock.clone())?;
    Ok(Credentials { admin, server, tokens })
}

fn start_kafka(settings: &KafkaSettings, app: &App, doors: &mut JoinSet<()>) -> anyhow::Result<()> {
    match (given(&settings.kafka_brokers), given(&settings.kafka_topic)) {
        (None, None) => Ok(()),
        (Some(_), None) | (None, Some(_)) => {
            bail!("Kafka needs both WEEKBOARD_KAFKA_BROKERS and WEEKBOARD_KAFKA_TOPIC")
        }
        #[cfg(not(feature = "kafka"))]
        (Some(_), Some(_)) => {
            let _ = (app, doors);
            bail!("Kafka is configured, but this binary was built without it; build with `--features kafka`")
        }
        #[cfg(feature = "kafka")]
        (Some(brokers), Some(_)) => {
            use crate::kafka::{Consumer, Source};
            let source = Source {
                brokers,
                topics: list(&settings.kafka_topic).collect(),
                group: &settings.kafka_group,
                renames: list(&settings.kafka_map).collect(),
                overrides: given(&settings.kafka_config).unwrap_or_default(),
            };
            let consumer = Consumer::new(
                source,
                app.ingest.clone(),
                app.capacity.admin_db.clone(),
                app.clock.clone(),
                app.metrics.clone(),
            )?;
            doors.spawn(consumer.run(app.stopping.clone()));
            Ok(())
        }
    }
}
