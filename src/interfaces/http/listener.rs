//! Accepts connections, with the limits that `axum::serve` does not offer.

use std::time::Duration;

use axum::Router;
use hyper::{
    Request,
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::sync::CancellationToken;

use super::socket::{Socket, StallLimit};

/// Connections that are allowed beyond the cap on streams.
const SPARE_CONNECTIONS: usize = 10_000;
/// Bounds a request's head, and what is buffered for a client that does not read.
const BUFFER_BYTES: usize = 128 << 10;
const DRAIN_TIME_LIMIT: Duration = Duration::from_secs(20);

/// Serves until `stopping`, then answers the requests that are under way.
pub async fn serve(
    listener: TcpListener,
    router: Router,
    max_streams: u32,
    idle_timeout: Duration,
    stopping: CancellationToken,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(idle_timeout).max_buf_size(BUFFER_BYTES);
    let (graceful, mut connections) = (GracefulShutdown::new(), JoinSet::new());
    loop {
        let has_room = connections.len() < max_streams as usize + SPARE_CONNECTIONS;
        tokio::select! {
            () = stopping.cancelled() => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if has_room => match accepted {
                Ok((socket, _)) => {
                    let (router, limit) = (TowerToHyperService::new(router.clone()), StallLimit::default());
                    let socket = TokioIo::new(Socket::new(socket, limit.clone()));
                    let service = service_fn(move |mut request: Request<Incoming>| {
                        request.extensions_mut().insert(limit.clone());
                        router.call(request)
                    });
                    connections.spawn(graceful.watch(http.serve_connection(socket, service)));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    if tokio::time::timeout(DRAIN_TIME_LIMIT, graceful.shutdown()).await.is_err() {
        tracing::warn!("closing connections that did not finish in time");
    }
}
