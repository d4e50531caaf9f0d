//! Delivers the outbox by Standard Webhooks 1.0, in a task of its own, so that a slow receiver holds up nothing.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use chrono::{DateTime, TimeDelta, Utc};
use reqwest::{Client, Response, StatusCode, Url, header, redirect};
use serde_json::json;
use standardwebhooks::{HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP, Webhook};
use tokio::task::JoinSet;

use super::{Engine, Supervisor};
use crate::{
    error::{Error, Result},
    rules::text::check_id,
    store::{
        Actor, Transaction,
        results::webhooks::{self, Delivery, Message},
        users::Subject,
    },
};

const POLL: Duration = Duration::from_millis(400);
const AT_ONCE: usize = 16;
const TIME_LIMIT: Duration = Duration::from_secs(15);
/// If an instance dies with a message in hand, another takes it after this long.
const CLAIM: TimeDelta = TimeDelta::seconds(20);
const RETRY_FOR: TimeDelta = TimeDelta::days(3);
/// The longest `Retry-After` that is obeyed.
const LONGEST_WAIT: TimeDelta = TimeDelta::days(1);
/// What Standard Webhooks asks for.
const SHORTEST_SECRET_BYTES: usize = 24;

/// Where messages go, and what signs them.
pub struct Receiver {
    url: Url,
    signers: Vec<Webhook>,
    client: Client,
}

impl Receiver {
    pub fn new<'a>(url: &str, secrets: impl Iterator<Item = &'a str>) -> anyhow::Result<Self> {
        let url: Url = url.parse().context("WEEKBOARD_WEBHOOK_URL is not a URL")?;
        ensure!(matches!(url.scheme(), "http" | "https"), "WEEKBOARD_WEBHOOK_URL must start with https:// or http://");
        // The library's error would quote a part of the secret.
        let signer = |secret: &str| {
            let key = secret.strip_prefix("whsec_").filter(|key| !key.is_empty())?;
            let signer = Webhook::new(key).ok()?;
            if key.trim_end_matches('=').len() * 3 / 4 < SHORTEST_SECRET_BYTES {
                tracing::warn!(
                    "WEEKBOARD_WEBHOOK_SECRET has fewer than {SHORTEST_SECRET_BYTES} bytes, so it may be guessed; \
                     `echo whsec_$(openssl rand -base64 32)` makes a better one"
                );
            }
            Some(signer)
        };
        let signers = secrets.map(signer).collect::<Option<_>>().context(
            "WEEKBOARD_WEBHOOK_SECRET must be whsec_ and then base64; `echo whsec_$(openssl rand -base64 32)` makes one",
        )?;
        let client = Client::builder()
            .user_agent(concat!("weekboard/", env!("CARGO_PKG_VERSION")))
            .timeout(TIME_LIMIT)
            .redirect(redirect::Policy::none())
            .build()?;
        Ok(Self { url, signers, client })
    }

    async fn send(&self, message: &Message) -> anyhow::Result<Response> {
        // The receiver compares this with its own clock, so it is never an injected one.
        let timestamp = Utc::now().timestamp();
        let signatures =
            self.signers.iter().map(|signer| signer.sign(&message.id, timestamp, message.payload.as_bytes()));
        let request = self
            .client
            .post(self.url.clone())
            .header(header::CONTENT_TYPE, "application/json")
            .header(HEADER_WEBHOOK_ID, &message.id)
            .header(HEADER_WEBHOOK_TIMESTAMP, timestamp)
            .header(HEADER_WEBHOOK_SIGNATURE, signatures.collect::<Result<Vec<_>, _>>()?.join(" "))
            .body(message.payload.clone());
        // The URL may hold a credential.
        Ok(request.send().await.map_err(reqwest::Error::without_url)?)
    }
}

impl Engine {
    pub fn start_webhooks(self: &Arc<Self>, receiver: Receiver, supervisor: &mut Supervisor) {
        let deliver =
            |(engine, receiver): (Arc<Self>, Arc<Receiver>)| async move { engine.deliver_all(receiver).await };
        supervisor.keep_running("webhooks", (self.clone(), Arc::new(receiver)), deliver);
    }

    /// Newest first.
    pub async fn webhook_deliveries(&self, limit: u32) -> Result<Vec<Delivery>> {
        self.pools.reads.run(async |conn| webhooks::recent(conn, limit).await).await
    }

    /// Sends a message again, under the same id.
    pub async fn resend_webhook(&self, actor: Actor, id: &str) -> Result<()> {
        check_id(id).map_err(|cause| Error::parameter("id", cause))?;
        self.write(&self.pools.admin, async |tx| match webhooks::resend(tx, id, self.clock.now()).await? {
            None => Err(Error::NotFound(format!("there is no webhook message {id:?}"))),
            Some((.., true)) => Err(Error::Conflict(format!("{id} is a reminder for a period that has ended"))),
            Some((board, period, false)) => {
                let detail = json!({"webhook_id": id, "period": period});
                self.audit(actor).record(tx, "webhook.resent", Subject::Board(&board), detail).await
            }
        })
        .await
    }

    async fn deliver_all(self: Arc<Self>, receiver: Arc<Receiver>) {
        let (mut sending, mut poll) = (JoinSet::new(), tokio::time::interval(POLL));
        poll.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                Some(sent) = sending.join_next() => sent.expect("a delivery does not panic"),
                _ = poll.tick() => {}
            }
            let (room, now) = (AT_ONCE - sending.len(), self.clock.now());
            let claiming = self.write(&self.pools.webhooks, async |tx| {
                webhooks::claim(tx, room, now, now + CLAIM, now + RETRY_FOR).await
            });
            match claiming.await {
                Ok(messages) => {
                    sending.extend(messages.into_iter().map(|message| self.clone().deliver(receiver.clone(), message)))
                }
                Err(error) => tracing::debug!(error = error.with_cause(), "cannot look for webhook messages"),
            }
        }
    }

    async fn deliver(self: Arc<Self>, receiver: Arc<Receiver>, message: Message) {
        let (response, error) = match receiver.send(&message).await {
            Ok(response) => {
                let error =
                    (!response.status().is_success()).then(|| format!("the receiver answered {}", response.status()));
                (Some(response), error)
            }
            Err(error) => (None, Some(format!("{error:#}"))),
        };
        let (now, status) = (self.clock.now(), response.as_ref().map(Response::status));
        let retries = error.is_some() && now < message.retry_until && status != Some(StatusCode::GONE);
        let retry_at = retries.then(|| now + retry_delay(message.attempts, response.as_ref().and_then(retry_after)));
        let retry_at = retry_at.filter(|retry_at| message.expires_at.is_none_or(|expiry| *retry_at < expiry));
        let status = status.map(|status| status.as_u16());
        let outcome = if error.is_some() { "failed" } else { "delivered" };
        self.metrics.webhook_attempts.get_or_create(&[("outcome", outcome)]).inc();
        if let Some(error) = &error {
            tracing::warn!(id = message.id, error, ?retry_at, "a webhook was not delivered");
        }
        let record = async |tx: &mut Transaction<'_>| {
            webhooks::record_attempt(tx, &message, status, error.as_deref(), retry_at).await
        };
        if let Err(error) = self.write(&self.pools.webhooks, record).await {
            tracing::warn!(
                id = message.id,
                error = error.with_cause(),
                "an attempt was not recorded, and will be repeated"
            );
        }
    }
}

/// 5 s after the first attempt, and four times as long after each further one, up to an hour; or as long as the
/// receiver asked. The jitter keeps the messages of one close from coming back all at once.
fn retry_delay(attempts: i32, asked: Option<TimeDelta>) -> TimeDelta {
    let usual = TimeDelta::seconds(5 << (2 * (attempts - 1).clamp(0, 5))).min(TimeDelta::hours(1));
    let jitter = |wait: TimeDelta| wait / 10_000 * fastrand::i32(1..=2_000);
    match asked.map(|asked| asked.min(LONGEST_WAIT)).filter(|asked| *asked > usual - usual / 5) {
        Some(asked) => asked + jitter(asked),
        None => usual - jitter(usual),
    }
}

/// It is a number of seconds, or a date.
fn retry_after(response: &Response) -> Option<TimeDelta> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?;
    match text.parse::<u32>() {
        Ok(seconds) => Some(TimeDelta::seconds(seconds.into())),
        Err(_) => Some(DateTime::parse_from_rfc2822(text).ok()?.to_utc() - Utc::now()),
    }
}
