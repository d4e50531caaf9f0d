//! Redis as a projection of PostgreSQL: a sorted set for each group that is being read.
//!
//! One elected projector writes it, by following the change log. Every read returns the position
//! that the projector had reached, so the reader can tell whether the answer is fresh enough.
//! Whatever goes wrong with Redis, a read just finds nothing, and PostgreSQL answers.

mod keys;
mod lookup;
mod nodes;
mod projector;
mod term;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use futures_util::StreamExt;
use parking_lot::{Mutex, RwLock};
use redis::{ErrorKind, RedisError, RedisResult, ServerErrorKind, aio::MultiplexedConnection};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use self::{
    keys::Keys,
    nodes::{CONNECT_TIME_LIMIT, Nodes, check_primary},
};
pub use self::{lookup::Found, projector::project};

use crate::store::changes::alias;

/// As long as the change log keeps a row.
const ERASED_SECONDS: u64 = 60;
/// A slower Redis is treated as down: PostgreSQL would have answered by then.
const READ_TIME_LIMIT: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_millis(500);
const ANNOUNCE_GAP: Duration = Duration::from_millis(50);
/// How often quiet connections are tried. A failed command has its connection tried at once.
const CHECK_GAP: Duration = Duration::from_secs(10);
/// How long Redis counts as broken after it has refused a command.
const REFUSAL_LASTS: Duration = Duration::from_secs(10);

pub struct Redis {
    nodes: Nodes,
    keys: Keys,
    /// `None` while Redis is down, so that readers do not wait for it.
    connection: RwLock<Option<MultiplexedConnection>>,
    /// Notified when a command has failed.
    doubted: Notify,
    refused_at: Mutex<Option<Instant>>,
    /// Whether a reader may have asked for a group since the projector last looked.
    asked: AtomicBool,
    committed: Notify,
    /// Notified when some instance has committed.
    pub news: Notify,
}

impl Redis {
    /// `database` keeps the keys of one database apart from another's.
    pub fn new(url: &str, database: &str) -> RedisResult<Self> {
        Ok(Self {
            nodes: Nodes::new(url)?,
            keys: Keys::new(database),
            connection: RwLock::new(None),
            doubted: Notify::new(),
            refused_at: Mutex::new(None),
            asked: AtomicBool::new(false),
            committed: Notify::new(),
            news: Notify::new(),
        })
    }

    pub fn is_up(&self) -> bool {
        self.connection.read().is_some() && !self.is_refusing()
    }

    /// Wakes the other instances early. If the message is lost, they poll a moment later anyway.
    pub fn announce(&self) {
        self.committed.notify_one();
    }

    /// If this fails, the projector builds the users' groups anew instead.
    pub async fn note_erased(&self, user_ids: &[String]) {
        let Some(mut connection) = self.connection.read().clone() else { return };
        let mut pipeline = redis::pipe();
        for user_id in user_ids {
            pipeline.set_ex(self.keys.erased(&alias(user_id)), user_id, ERASED_SECONDS);
        }
        if let Err(error) = pipeline.exec_async(&mut connection).await {
            self.failed(&error);
        }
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
        let lost = |kind| RedisError::from(std::io::Error::from(kind));
        let timed_out = |_| lost(std::io::ErrorKind::TimedOut);
        let keys = &self.keys;
        let (node, connection) = self.nodes.connect(&keys.lease, READ_TIME_LIMIT).await?;
        let subscribing = async {
            let mut subscription = node.get_async_pubsub().await?;
            subscription.subscribe(&keys.channel).await?;
            subscription.subscribe(&keys.wanted).await.map(|()| subscription.split())
        };
        let (mut subscription, mut messages) = timeout(CONNECT_TIME_LIMIT, subscribing).await.map_err(timed_out)??;
        *self.connection.write() = Some(connection.clone());
        self.asked.store(true, Ordering::Relaxed);
        tracing::info!("connected to Redis");

        let listening = async {
            while let Some(message) = messages.next().await {
                match message.get_channel_name() == keys.wanted {
                    true => self.asked.store(true, Ordering::Relaxed),
                    false => self.news.notify_one(),
                }
            }
            Err(lost(std::io::ErrorKind::ConnectionReset))
        };
        let announcing = async {
            loop {
                self.committed.notified().await;
                redis::cmd("PUBLISH").arg(&keys.channel).arg("").exec_async(&mut connection.clone()).await?;
                sleep(ANNOUNCE_GAP).await;
            }
        };
        let checking = async {
            loop {
                let _ = timeout(CHECK_GAP, self.doubted.notified()).await;
                check_primary(&mut connection.clone(), &keys.lease).await?;
                timeout(CONNECT_TIME_LIMIT, subscription.ping::<redis::Value>()).await.map_err(timed_out)??;
                sleep(ANNOUNCE_GAP).await;
            }
        };
        tokio::select! {
            ended = listening => ended,
            ended = announcing => ended,
            ended = checking => ended,
        }
    }

    /// Makes a failed command known. A Redis that is gone, or is now a replica, is reported when its connection is tried.
    fn failed(&self, error: &RedisError) {
        self.doubted.notify_one();
        let is_replica = error.kind() == ErrorKind::Server(ServerErrorKind::ReadOnly);
        if error.is_io_error() || error.is_cluster_error() || is_replica {
            return tracing::debug!(%error, "Redis gave no answer");
        }
        if !self.is_refusing() {
            tracing::warn!(%error, "Redis refuses commands; reading from PostgreSQL instead");
        }
        *self.refused_at.lock() = Some(Instant::now());
    }

    fn is_refusing(&self) -> bool {
        self.refused_at.lock().is_some_and(|refused_at| refused_at.elapsed() < REFUSAL_LASTS)
    }
}
