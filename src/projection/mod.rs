//! Redis as a projection of PostgreSQL: a sorted set for each group that is being read.
//!
//! One elected projector writes it, by following the change log. Every read returns the position
//! that the projector had reached, so the reader can tell whether the answer is fresh enough.
//! Whatever goes wrong with Redis, a read just finds nothing, and PostgreSQL answers.

mod keys;
mod lookup;
mod projector;
mod term;

use std::time::Duration;

use futures_util::StreamExt;
use parking_lot::RwLock;
use redis::{AsyncConnectionConfig, Client, RedisResult, aio::MultiplexedConnection};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use self::keys::Keys;
pub use self::{lookup::Found, projector::project};

/// A slower Redis is treated as down: PostgreSQL would have answered by then.
const READ_TIME_LIMIT: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_millis(500);
const ANNOUNCE_GAP: Duration = Duration::from_millis(50);

pub struct Redis {
    client: Client,
    keys: Keys,
    /// `None` while Redis is down, so that readers do not wait for it.
    connection: RwLock<Option<MultiplexedConnection>>,
    committed: Notify,
    /// Notified when some instance has committed.
    pub news: Notify,
}

impl Redis {
    /// `database` keeps the keys of one database apart from another's.
    pub fn new(url: &str, database: &str) -> RedisResult<Self> {
        let client = Client::open(url)?;
        Ok(Self {
            client,
            keys: Keys::new(database),
            connection: RwLock::new(None),
            committed: Notify::new(),
            news: Notify::new(),
        })
    }

    pub fn is_up(&self) -> bool {
        self.connection.read().is_some()
    }

    /// Wakes the other instances early. If the message is lost, they poll a moment later anyway.
    pub fn announce(&self) {
        self.committed.notify_one();
    }

    /// Keeps the readers' connection and the wake-ups going, for as long as it is polled.
    pub async fn stay_connected(&self) {
        let mut warned = false;
        loop {
            let Err(error) = self.serve_connection().await;
            let was_up = self.connection.write().take().is_some();
            if was_up || !std::mem::replace(&mut warned, true) {
                tracing::warn!(%error, "Redis is down; reading from PostgreSQL until it is back");
            }
            sleep(RETRY).await;
        }
    }

    async fn serve_connection(&self) -> RedisResult<std::convert::Infallible> {
        let lost = |kind| redis::RedisError::from(std::io::Error::from(kind));
        let mut connection = self.connect(READ_TIME_LIMIT).await?;
        let subscribing = async {
            let mut subscription = self.client.get_async_pubsub().await?;
            subscription.subscribe(&self.keys.channel).await.map(|()| subscription.into_on_message())
        };
        let mut messages = timeout(RETRY * 4, subscribing).await.map_err(|_| lost(std::io::ErrorKind::TimedOut))??;
        *self.connection.write() = Some(connection.clone());
        tracing::info!("connected to Redis");

        let listening = async {
            while messages.next().await.is_some() {
                self.news.notify_one();
            }
            Err(lost(std::io::ErrorKind::ConnectionReset))
        };
        let announcing = async {
            loop {
                match timeout(RETRY, self.committed.notified()).await {
                    Ok(()) => redis::cmd("PUBLISH").arg(&self.keys.channel).arg("").exec_async(&mut connection).await?,
                    Err(_quiet) => redis::cmd("PING").exec_async(&mut connection).await?,
                }
                sleep(ANNOUNCE_GAP).await;
            }
        };
        tokio::select! {
            ended = listening => ended,
            ended = announcing => ended,
        }
    }

    async fn connect(&self, time_limit: Duration) -> RedisResult<MultiplexedConnection> {
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(Some(RETRY * 4)).set_response_timeout(Some(time_limit));
        self.client.get_multiplexed_async_connection_with_config(&config).await
    }
}
