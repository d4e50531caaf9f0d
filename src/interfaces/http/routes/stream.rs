use std::{convert::Infallible, time::Duration};

use axum::{
    extract::State,
    http::{Uri, header},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::StreamExt;
use prometheus_client::metrics::gauge::Gauge;

use super::rankings::RankingQuery;
use crate::{
    error::{Error, Result},
    interfaces::{
        auth::Caller,
        http::{
            App,
            access::{admit, no_credential},
            extract::{Path, parse_query},
        },
    },
};

const HEARTBEAT: Duration = Duration::from_secs(15);
/// The injected clock cannot wake anyone, so a token's expiry is looked for this often.
const EXPIRY_CHECK: Duration = Duration::from_secs(1);

/// My group's ranking, live
///
/// Server-sent events named `ranking`: the ranking at once, then its latest state after changes.
/// The stream follows the period's turn and splits, and ends when the token expires.
#[utoipa::path(
    get, path = "/v1/boards/{board}/ranking/stream", tag = "rankings",
    params(
        ("board" = String, Path, example = "weekly"),
        RankingQuery,
        ("access_token" = Option<String>, Query, description = "A player token, never a key, for clients that cannot set headers."),
    ),
    responses((status = 200, description = "The stream.", content_type = "text/event-stream", body = String)),
)]
pub async fn stream_ranking(
    caller: Option<Caller>,
    State(app): State<App>,
    Path(board): Path<String>,
    uri: Uri,
) -> Result<Response> {
    let (token, query) = split_off_token(uri.query().unwrap_or_default());
    let caller = match (caller, token) {
        (Some(caller), None) => caller,
        (None, Some(token)) => admit(&app, Caller::Player(app.credentials.tokens.verify(token).await?))?,
        (None, None) => return Err(no_credential()),
        (Some(_), Some(_)) => {
            return Err(Error::parameter("access_token", "cannot be combined with an Authorization header"));
        }
    };
    let request = parse_query::<RankingQuery>(&query)?.request(board, &caller)?;
    let player = match caller {
        Caller::Player(player) => Some(player),
        Caller::Admin | Caller::Server => None,
    };

    let seat = app.capacity.streams.clone().try_acquire_owned();
    let seat = seat.map_err(|_| Error::Overloaded("this instance has as many streams open as it allows"))?;
    let allowance = player.as_ref().map(|player| app.throttle.open_stream(&player.user_id)).transpose()?;
    let rankings = app.engine.live_ranking(request).await?;
    let counted = Counted::new(app.engine.metrics.streams.clone());

    let end = async move {
        let _held = (seat, allowance, counted);
        let expiry = async {
            while player.as_ref().is_none_or(|player| app.engine.clock.now() < player.expires_at) {
                tokio::time::sleep(EXPIRY_CHECK).await;
            }
        };
        app.stopping.run_until_cancelled(expiry).await;
    };
    let events = rankings
        .map(|json| Ok::<_, Infallible>(Event::default().event("ranking").data(String::from_utf8_lossy(&json))));
    let stream = Sse::new(events.take_until(end)).keep_alive(KeepAlive::new().interval(HEARTBEAT));
    // Without this header, nginx holds events back until its buffer is full.
    Ok(([(header::HeaderName::from_static("x-accel-buffering"), "no")], stream).into_response())
}

/// A JWT has no character that needs escaping, so it can be cut from the query as it is.
fn split_off_token(query: &str) -> (Option<&str>, String) {
    let (tokens, rest): (Vec<&str>, Vec<&str>) = query.split('&').partition(|pair| pair.starts_with("access_token="));
    (tokens.first().and_then(|pair| pair.strip_prefix("access_token=")), rest.join("&"))
}

struct Counted(Gauge);

impl Counted {
    fn new(gauge: Gauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}
