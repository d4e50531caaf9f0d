use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use axum::{
    Extension,
    body::Body,
    extract::State,
    http::{Uri, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use prometheus_client::metrics::gauge::Gauge;
use tokio::{
    sync::{Mutex, OwnedSemaphorePermit},
    time::{Instant, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;

use super::rankings::RankingQuery;
use crate::{
    engine::LiveRanking,
    error::{Error, Result},
    interfaces::{
        auth::Caller,
        http::{
            App,
            access::{admit, no_credential},
            extract::{Path, parse_query},
            outgoing::guarded,
            socket::StallLimit,
        },
    },
};

const HEARTBEAT: Duration = Duration::from_secs(15);
const STALL_LIMIT: Duration = Duration::from_secs(10);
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
    Extension(stall_limit): Extension<StallLimit>,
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

    let permit = app.capacity.streams.clone().try_acquire_owned();
    let permit = permit.map_err(|_| Error::Overloaded("this instance has as many streams open as it allows"))?;
    let allowance = player.as_ref().map(|player| app.throttle.open_stream(&player.user_id)).transpose()?;
    let mut ranking = app.engine.live_ranking(request);
    // Once before the answer begins, so that a bad request gets its status.
    ranking.render().await?;
    ranking.retract();
    stall_limit.shorten(STALL_LIMIT);

    let (events, counted) = (events(app.clone(), ranking), Counted::new(app.engine.metrics.streams.clone()));
    // A task of its own, because the body is not polled while the client does not read.
    let end = AbortOnDropHandle::new(tokio::spawn(async move {
        let _held = (permit, allowance, counted);
        let expiry = async {
            while player.as_ref().is_none_or(|player| app.engine.clock.real().now() < player.expires_at) {
                tokio::time::sleep(EXPIRY_CHECK).await;
            }
        };
        app.stopping.run_until_cancelled(expiry).await;
    }));
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-cache"),
        // Without this, nginx holds events back until its buffer is full.
        (header::HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    Ok((headers, Body::from_stream(events.map(Ok::<_, Infallible>).take_until(end))).into_response())
}

/// A stream holds at most one ranking that its client has not taken, and only with room in the budget.
fn events(app: App, mut ranking: LiveRanking) -> impl Stream<Item = Bytes> {
    async_stream::stream! {
        let (in_flight, mut room) = (Arc::new(Mutex::new(())), None::<OwnedSemaphorePermit>);
        let mut heartbeat_at = Instant::now() + HEARTBEAT;
        loop {
            let turn = in_flight.clone().lock_owned().await;
            let reserved = room.take();
            match ranking.render().await {
                Ok(Some(json)) => {
                    let event = [b"event: ranking\ndata: ", &json[..], b"\n\n"].concat();
                    let bytes = event.len();
                    drop(json);
                    let reserved = reserved.filter(|room| room.num_permits() >= bytes);
                    let Some(reserved) = reserved.or_else(|| app.capacity.outgoing.try_reserve(bytes)) else {
                        // It is rendered anew once there is room, for keeping it meanwhile would take that memory.
                        drop(event);
                        ranking.retract();
                        room = app.capacity.outgoing.reserve(bytes).await;
                        continue;
                    };
                    heartbeat_at = Instant::now() + HEARTBEAT;
                    yield guarded(event, (reserved, turn));
                }
                Err(error) if !error.is_transient() => break,
                Ok(None) | Err(_) => drop(reserved),
            }
            let mut changed = pin!(ranking.changed());
            while timeout_at(heartbeat_at, &mut changed).await.is_err() {
                heartbeat_at = Instant::now() + HEARTBEAT;
                yield Bytes::from_static(b":\n\n");
            }
        }
    }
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
