//! A login provider's public keys, fetched seldom and kept through its outages.

use std::{
    collections::HashMap,
    sync::{Arc, RwLock},
    time::Duration,
};

use anyhow::{Context, ensure};
use chrono::{DateTime, TimeDelta, Utc};
use jsonwebtoken::{DecodingKey, jwk::Jwk};
use reqwest::Url;
use serde::Deserialize;
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::error::{Error, Result};

/// Keys are fetched again after this long, so that a withdrawn one stops working.
const MAX_AGE: TimeDelta = TimeDelta::minutes(10);
/// However many unknown key ids arrive, fetches are at least this far apart.
const FETCH_GAP: TimeDelta = TimeDelta::seconds(10);
const FETCH_TIME_LIMIT: Duration = Duration::from_secs(3);
/// Some firewalls refuse a request without one.
const USER_AGENT: &str = concat!("weekboard/", env!("CARGO_PKG_VERSION"));

struct Fetched {
    at: DateTime<Utc>,
    keys: HashMap<String, Arc<DecodingKey>>,
}

#[derive(Clone)]
pub struct KeySet {
    url: Url,
    client: reqwest::Client,
    fetched: Arc<RwLock<Option<Fetched>>>,
    last_attempt: Arc<Mutex<Option<DateTime<Utc>>>>,
}

impl KeySet {
    pub fn new(url: &str) -> anyhow::Result<Self> {
        let url: Url = url.parse().context("WEEKBOARD_JWKS_URL is not a URL")?;
        ensure!(matches!(url.scheme(), "http" | "https"), "WEEKBOARD_JWKS_URL must start with https:// or http://");
        let client = reqwest::Client::builder().user_agent(USER_AGENT).timeout(FETCH_TIME_LIMIT).build()?;
        Ok(Self { url, client, fetched: Arc::default(), last_attempt: Arc::default() })
    }

    pub async fn key(&self, id: &str, now: DateTime<Utc>) -> Result<Option<Arc<DecodingKey>>> {
        let look_up =
            || self.fetched.read().unwrap().as_ref().map(|fetched| (fetched.at, fetched.keys.get(id).cloned()));
        let turn = match look_up() {
            Some((at, Some(key))) if now - at < MAX_AGE => return Ok(Some(key)),
            // One caller refreshes an old key while the others go on using it.
            Some((_, Some(_))) => self.last_attempt.clone().try_lock_owned().ok(),
            _ => Some(self.last_attempt.clone().lock_owned().await),
        };
        if let Some(mut last_attempt) = turn
            && last_attempt.is_none_or(|at| (now - at).abs() >= FETCH_GAP)
        {
            *last_attempt = Some(now);
            // A task of its own, or a caller who hangs up would use up everyone's attempt.
            tokio::spawn(self.clone().refresh(now, last_attempt)).await.expect("fetching does not panic");
        }
        look_up().map(|(_, key)| key).ok_or(Error::KeysUnavailable)
    }

    async fn refresh(self, now: DateTime<Utc>, _turn: OwnedMutexGuard<Option<DateTime<Utc>>>) {
        match self.fetch().await {
            Ok(keys) => *self.fetched.write().unwrap() = Some(Fetched { at: now, keys }),
            Err(error) => tracing::warn!(error = format!("{error:#}"), "cannot fetch the keys of player tokens"),
        }
    }

    async fn fetch(&self) -> anyhow::Result<HashMap<String, Arc<DecodingKey>>> {
        #[derive(Deserialize)]
        struct Document {
            keys: Vec<serde_json::Value>,
        }
        let response = self.client.get(self.url.clone()).send().await.and_then(reqwest::Response::error_for_status);
        let document: Document = response.map_err(reqwest::Error::without_url)?.json().await?;
        // A key of a type that is not supported must not spoil the others.
        let usable = document.keys.into_iter().filter_map(|key| {
            let jwk: Jwk = serde_json::from_value(key).ok()?;
            Some((jwk.common.key_id.clone()?, Arc::new(DecodingKey::from_jwk(&jwk).ok()?)))
        });
        Ok(usable.collect())
    }
}
