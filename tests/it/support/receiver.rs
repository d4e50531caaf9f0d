//! A receiver of webhooks on loopback, which answers as the test tells it to.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use serde_json::Value;
use standardwebhooks::Webhook;
use tokio::{net::TcpListener, sync::watch, task::JoinHandle};

use crate::support::eventually;

pub const SECRET: &str = "whsec_dGhlIGZpcnN0IHNlY3JldCBvZiB0aGVzZSB0ZXN0cyEh";
pub const NEXT_SECRET: &str = "whsec_dGhlIG90aGVyIHNlY3JldCBvZiB0aGVzZSB0ZXN0cyEh";
/// The seconds that a 429 asks for.
pub const RETRY_AFTER: f64 = 600.0;
/// In place of a status: no answer until the test chooses one.
pub const HANG: u16 = 0;

#[derive(Clone, Debug)]
pub struct Message {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Message {
    pub fn id(&self) -> &str {
        self.headers["webhook-id"].to_str().unwrap()
    }

    pub fn is_signed_with(&self, secret: &str) -> bool {
        Webhook::new(secret).unwrap().verify(self.body.as_bytes(), &self.headers).is_ok()
    }

    #[track_caller]
    pub fn verified(&self) -> Value {
        assert!(self.is_signed_with(SECRET), "{self:?}");
        serde_json::from_str(&self.body).unwrap()
    }
}

pub struct Receiver {
    pub url: String,
    status: watch::Sender<u16>,
    messages: Arc<Mutex<Vec<Message>>>,
    serving: JoinHandle<()>,
}

impl Receiver {
    pub async fn answering(status: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let ((status, mut chosen), messages) = (watch::channel(status), Arc::new(Mutex::new(Vec::new())));
        let inbox = messages.clone();
        let router = Router::new().fallback(move |uri: Uri, headers: HeaderMap, body: String| async move {
            inbox.lock().unwrap().push(Message { path: uri.path().to_owned(), headers, body });
            let status = chosen.wait_for(|status| *status != HANG).await.map_or(500, |status| *status);
            let wait = if status == 429 { RETRY_AFTER } else { 0.0 };
            (
                StatusCode::from_u16(status).unwrap(),
                [("location", "/elsewhere".to_owned()), ("retry-after", wait.to_string())],
            )
        });
        let serving = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, status, messages, serving }
    }

    pub fn answer(&self, status: u16) {
        self.status.send_replace(status);
    }

    pub fn flags(&self) -> [&str; 4] {
        ["--webhook-url", &self.url, "--webhook-secret", SECRET]
    }

    pub fn messages(&self) -> Vec<Message> {
        self.messages.lock().unwrap().clone()
    }

    /// Waits for a request, counting from 0.
    pub async fn message(&self, index: usize) -> Message {
        eventually("a webhook arrives", async || self.messages().len() > index).await;
        self.messages().swap_remove(index)
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.serving.abort();
    }
}
