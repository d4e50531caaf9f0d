//! A client for the HTTP API.

use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, header::HeaderMap};
use serde_json::Value;

use super::{ADMIN_KEY, lines};

#[derive(Clone)]
pub struct Api {
    pub base: String,
    bearer: Option<String>,
    client: Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().await.unwrap(),
        }
    }

    /// The body of a success.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!((200..300).contains(&self.status), "{self:#?}");
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    /// The body of a problem with this status whose detail holds `cause`.
    #[track_caller]
    pub fn problem(&self, status: u16, cause: &str) -> Value {
        assert_eq!((self.status, self.header("content-type")), (status, "application/problem+json"), "{self:#?}");
        let problem: Value = serde_json::from_str(&self.text).unwrap();
        assert!(
            problem["code"].is_string() && problem["detail"].as_str().unwrap().contains(cause),
            "expected {cause:?} in {problem}"
        );
        problem
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

impl Api {
    /// Calls with the admin key.
    pub fn new(base: &str) -> Self {
        #[expect(deprecated, reason = "the provider that the server uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
        Self { base: base.to_owned(), bearer: Some(ADMIN_KEY.to_owned()), client: client.build().unwrap() }
    }

    pub fn with(&self, bearer: &str) -> Self {
        Self { bearer: Some(bearer.to_owned()), ..self.clone() }
    }

    pub fn anonymous(&self) -> Self {
        Self { bearer: None, ..self.clone() }
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let request =
            self.client.request(Method::from_bytes(method.as_bytes()).unwrap(), format!("{}{path}", self.base));
        self.bearer.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub async fn call(&self, method: &str, path: &str, body: impl ToString) -> Reply {
        Reply::to(self.request(method, path).body(body.to_string())).await
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request("GET", path)).await
    }

    pub async fn post_events(&self, body: impl ToString) -> Reply {
        self.call("POST", "/v1/events", body).await
    }

    pub async fn send(&self, events: impl IntoIterator<Item = Value>) -> Value {
        self.post_events(Value::from_iter(events)).await.ok()
    }

    pub async fn put_board(&self, name: &str, settings: Value) -> Value {
        self.call("PUT", &format!("/v1/boards/{name}"), settings).await.ok()
    }

    /// The weekly board's ranking.
    pub async fn ranking(&self, query: &str) -> Value {
        self.get(&format!("/v1/boards/weekly/ranking?{query}")).await.ok()
    }

    /// Group 0 as `rank user points, …`.
    pub async fn top(&self, board: &str, period: &str) -> String {
        lines(&self.get(&format!("/v1/boards/{board}/groups/0?period={period}")).await.ok())
    }

    /// A page of the console as an admin gets it, without a browser.
    pub async fn console_page(&self, path: &str) -> String {
        let sign_in = self.request("POST", "/console/sign-in").header("origin", &self.base);
        let sign_in =
            sign_in.header("content-type", "application/x-www-form-urlencoded").body(format!("key={ADMIN_KEY}"));
        let cookie = Reply::to(sign_in).await.header("set-cookie").split(';').next().unwrap().to_owned();
        let page = Reply::to(self.request("GET", path).header("cookie", cookie)).await;
        assert_eq!(page.status, 200, "{page:#?}");
        page.text
    }

    pub async fn metric(&self, name: &str) -> f64 {
        let text = self.get("/metrics").await.text;
        let value =
            text.lines().find_map(|line| line.strip_prefix("weekboard_")?.strip_prefix(name)?.strip_prefix(' '));
        value.map_or(0.0, |value| value.parse().unwrap())
    }

    /// How many groups have been read from this source.
    pub async fn reads(&self, source: &str) -> f64 {
        self.metric(&format!("group_reads_total{{source=\"{source}\"}}")).await
    }

    pub async fn stream(&self, path: &str) -> Events {
        let response = self.request("GET", path).send().await.unwrap();
        assert_eq!(response.status(), 200);
        Events { response, unread: Vec::new() }
    }
}

/// An open stream of server-sent events.
pub struct Events {
    pub response: reqwest::Response,
    unread: Vec<u8>,
}

impl Events {
    /// The next ranking, or `None` when the stream has ended.
    pub async fn next(&mut self) -> Option<Value> {
        let reading = async {
            loop {
                while let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") {
                    let event = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
                    if let Some(data) = event.strip_prefix("event: ranking\ndata: ") {
                        return Some(serde_json::from_str(data).unwrap());
                    }
                }
                self.unread.extend(self.response.chunk().await.unwrap()?);
            }
        };
        tokio::time::timeout(Duration::from_secs(60), reading).await.expect("the stream says nothing")
    }

    /// Skips rankings until one satisfies `wanted`.
    pub async fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let ranking = self.next().await.expect("the stream has ended");
            if wanted(&ranking) {
                return ranking;
            }
        }
    }
}
