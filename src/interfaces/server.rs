//! Puts one instance together.

use std::{ffi::OsString, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use axum::Router;
use clap::Parser;
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;

use crate::{
    clock::Clock,
    engine::{Database, Engine, Receiver, Supervisor},
    interfaces::{
        auth::{Credentials, KeySet, Keys, Throttle, Tokens},
        console,
        database_url::database_options,
        http::{self, App, AppState, Capacity},
        limits::Limits,
        settings::{KafkaSettings, ServeSettings, given, list},
    },
};

/// Room for every stream's client to reconnect at once.
const LISTEN_BACKLOG: u32 = 4_096;

/// A running instance of the service. Dropping it stops it abruptly.
pub struct Server {
    pub(crate) app: App,
    address: SocketAddr,
    /// HTTP and Kafka, which finish what they have accepted before they stop.
    interfaces: Supervisor,
    _background: Supervisor,
}

#[derive(Parser)]
#[command(name = "weekboard serve", no_binary_name = true, args_override_self = true)]
struct Embedded {
    #[arg(long, env = "DATABASE_URL", hide_env_values = true)]
    database_url: String,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    settings: ServeSettings,
}

impl Server {
    /// Migrates and serves. `flags` and the environment are read as by `weekboard serve`, except
    /// that a database URL is required, and that `clock` is trusted however far it is from the database's.
    pub async fn start(
        flags: impl IntoIterator<Item = impl Into<OsString> + Clone>,
        clock: Clock,
    ) -> anyhow::Result<Self> {
        let Embedded { database_url, limits, settings } = Embedded::try_parse_from(flags)?;
        let database = Database::migrate(database_options(&database_url)?, limits.trusting(clock)).await?;
        Self::launch(listen(settings.listen)?, &database, &settings, Router::new()).await
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Returns once jobs, splits, carry-over, closing and retention have nothing left to do, and this
    /// instance shows every commit so far.
    pub async fn settle(&self) -> anyhow::Result<()> {
        Ok(self.app.engine.settle().await?)
    }

    /// Stops taking work, and returns once what was accepted has been answered.
    pub async fn stop(mut self) {
        self.app.stopping.cancel();
        self.interfaces.join().await;
    }

    /// Serves from a database that has been migrated, with `pages` beside the API and the console.
    pub(crate) async fn launch(
        listener: TcpListener,
        database: &Database,
        settings: &ServeSettings,
        pages: Router<App>,
    ) -> anyhow::Result<Self> {
        // An embedding program may have chosen one already, which is no error.
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but sqlx uses it and it builds quickly")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let credentials = credentials(settings, database.clock.real())?;
        let receiver = webhook_receiver(settings)?;
        let cache_bytes = u64::from(settings.cache_mib) << 20;
        let (engine, mut background) = Engine::serve(database, cache_bytes, given(&settings.redis_url)).await?;
        let has_webhook_url = receiver.is_some();
        if let Some(receiver) = receiver {
            engine.start_webhooks(receiver, &mut background);
        }
        let mut interfaces = Supervisor::new(&engine);
        let app = Arc::new(AppState {
            engine,
            credentials,
            has_webhook_url,
            throttle: Throttle::new(settings.player_rate),
            capacity: Capacity::new(settings.max_streams),
            stopping: CancellationToken::new(),
        });
        start_kafka(&settings.kafka, &app, &mut interfaces)?;
        let cors_origins = Vec::from_iter(list(&settings.cors_origins));
        let router = http::router(app.clone(), console::router(&app).merge(pages), &cors_origins)?;
        let address = listener.local_addr()?;
        let idle_timeout = Duration::from_secs(settings.idle_timeout.into());
        interfaces
            .run_once("http", http::serve(listener, router, settings.max_streams, idle_timeout, app.stopping.clone()));
        Ok(Self { app, address, interfaces, _background: background })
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

    // Whoever is trusted with a narrow key would have the other role too.
    let secrets = [
        ("WEEKBOARD_METRICS_KEY", &settings.metrics_key),
        ("WEEKBOARD_SUPPORT_KEY", &settings.support_key),
        ("WEEKBOARD_SERVER_KEY", &settings.server_key),
        ("WEEKBOARD_ADMIN_KEY", &settings.admin_key),
        ("WEEKBOARD_JWT_SECRET", &settings.tokens.jwt_secret),
    ];
    for (index, (narrow, own)) in secrets[..2].iter().enumerate() {
        for (other, others) in &secrets[index + 1..] {
            ensure!(
                !list(own).any(|key| list(others).any(|secret| secret == key)),
                "a key of {narrow} is in {other} too; give it one of its own, which `openssl rand -hex 32` makes"
            );
        }
    }

    let (issuer, audience) = (given(&settings.tokens.jwt_issuer), list(&settings.tokens.jwt_audience).next());
    let provider = given(&settings.jwks_url).map(KeySet::new).transpose()?;
    if provider.is_some() && (issuer.is_none() || audience.is_none()) {
        bail!(
            "WEEKBOARD_JWKS_URL needs WEEKBOARD_JWT_ISSUER and WEEKBOARD_JWT_AUDIENCE: \
             some providers sign every customer's tokens with the same keys"
        );
    }
    let tokens = Tokens::new(&settings.tokens, provider, clock.clone())?;
    Ok(Credentials {
        admin,
        server,
        support: keys(&settings.support_key),
        metrics: keys(&settings.metrics_key),
        tokens,
    })
}

fn webhook_receiver(settings: &ServeSettings) -> anyhow::Result<Option<Receiver>> {
    match (given(&settings.webhook_url), list(&settings.webhook_secret).next()) {
        (Some(url), Some(_)) => Receiver::new(url, list(&settings.webhook_secret)).map(Some),
        (None, None) => Ok(None),
        _ => bail!("webhooks need both WEEKBOARD_WEBHOOK_URL and WEEKBOARD_WEBHOOK_SECRET"),
    }
}

fn start_kafka(settings: &KafkaSettings, app: &App, interfaces: &mut Supervisor) -> anyhow::Result<()> {
    match (given(&settings.kafka_brokers), given(&settings.kafka_topic)) {
        (None, None) => Ok(()),
        (Some(_), None) | (None, Some(_)) => {
            bail!("Kafka needs both WEEKBOARD_KAFKA_BROKERS and WEEKBOARD_KAFKA_TOPIC")
        }
        #[cfg(not(feature = "kafka"))]
        (Some(_), Some(_)) => {
            let _ = (app, interfaces);
            bail!("Kafka is configured, but this binary was built without it; build with `--features kafka`")
        }
        #[cfg(feature = "kafka")]
        (Some(brokers), Some(_)) => {
            use super::kafka::{Consumer, Source};
            let source = Source {
                brokers,
                topics: list(&settings.kafka_topic).collect(),
                group: &settings.kafka_group,
                renames: list(&settings.kafka_map).collect(),
                time_format: given(&settings.kafka_time_format),
                overrides: given(&settings.kafka_config).unwrap_or_default(),
            };
            let consumer = Consumer::new(source, app.engine.clone())?;
            interfaces.run_once("kafka", consumer.run(app.stopping.clone()));
            Ok(())
        }
    }
}
