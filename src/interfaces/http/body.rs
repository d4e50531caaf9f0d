//! Reading request bodies in bounded time and memory.

use std::{io::Write, time::Duration};

use axum::{
    body::{Body, HttpBody},
    extract::{FromRequest, Request},
    http::{HeaderMap, header},
};
use flate2::write::MultiGzDecoder;
use http_body_util::BodyExt;
use tokio::sync::SemaphorePermit;

use super::App;
use crate::error::{Error, Result};

pub const EVENTS_BYTES: usize = 16 << 20;
pub const SETTINGS_BYTES: usize = 64 << 10;
/// Three of the largest bodies, with room left for small ones.
pub const ALL_BODIES_BYTES: usize = 3 * EVENTS_BYTES + (4 << 20);
const COMPRESSIONS: [&str; 6] = ["gzip", "x-gzip", "deflate", "br", "zstd", "compress"];
/// gzip can grow a thousandfold, so a step yields at most a quarter of a MiB.
const GZIP_STEP_BYTES: usize = 256;
/// Twice as many as a client makes that compresses each event by itself.
const GZIP_MEMBERS: usize = 20_000;
const TIME_LIMIT: Duration = Duration::from_secs(20);

/// The body, and its share of the memory for all bodies. Keep that while what was parsed from it lives.
pub async fn read(app: &App, request: Request, limit: usize) -> Result<(Vec<u8>, SemaphorePermit<'_>)> {
    let compressed = is_gzip(request.headers())?;
    let (bytes, _share) = match in_time(receive(app, request.into_body(), limit)).await?? {
        plain if !compressed => return Ok(plain),
        received => received,
    };
    decompress(app, &bytes, limit).await
}

/// Names that are no compression are passed over: some clients put their charset here.
fn is_gzip(headers: &HeaderMap) -> Result<bool> {
    let lists = headers.get_all(header::CONTENT_ENCODING).iter().filter_map(|list| list.to_str().ok());
    let known = |name: &str| COMPRESSIONS.into_iter().find(|known| known.eq_ignore_ascii_case(name.trim()));
    match lists.flat_map(|list| list.split(',')).filter_map(known).collect::<Vec<_>>()[..] {
        [] => Ok(false),
        ["gzip" | "x-gzip"] => Ok(true),
        _ => Err(Error::Malformed("the body is compressed in a way that is not supported; use gzip".to_owned())),
    }
}

async fn receive(app: &App, mut body: Body, limit: usize) -> Result<(Vec<u8>, SemaphorePermit<'_>)> {
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut share = reserve(app, 0)?;
    grow(app, &mut share, declared, limit)?;
    let mut bytes = Vec::with_capacity(declared);
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| Error::Malformed("the body was cut short".to_owned()))?;
        let data = frame.into_data().unwrap_or_default();
        grow(app, &mut share, bytes.len() + data.len(), limit)?;
        bytes.extend_from_slice(&data);
    }
    Ok((bytes, share))
}

async fn decompress<'a>(app: &'a App, gzip: &[u8], limit: usize) -> Result<(Vec<u8>, SemaphorePermit<'a>)> {
    let broken = |cause| Error::Malformed(format!("the body is not valid gzip: {cause}"));
    let (mut decoder, mut share) = (MultiGzDecoder::new(Vec::new()), reserve(app, 0)?);
    let mut members = 0;
    for (index, step) in gzip.chunks(GZIP_STEP_BYTES).enumerate() {
        decoder.write_all(step).map_err(broken)?;
        // Each member and each block costs time to set up, even one that holds nothing.
        members += step.windows(3).filter(|start| start == b"\x1f\x8b\x08").count();
        if members > GZIP_MEMBERS || index * GZIP_STEP_BYTES > SETTINGS_BYTES + 2 * decoder.get_ref().len() {
            return Err(Error::Malformed("the body's gzip has too many parts for what it holds".to_owned()));
        }
        grow(app, &mut share, decoder.get_ref().len(), limit)?;
        tokio::task::coop::consume_budget().await;
    }
    let bytes = decoder.finish().map_err(broken)?;
    grow(app, &mut share, bytes.len(), limit)?;
    Ok((bytes, share))
}

/// Makes `share` cover a body of `length` bytes.
fn grow<'a>(app: &'a App, share: &mut SemaphorePermit<'a>, length: usize, limit: usize) -> Result<()> {
    if length > limit {
        return Err(Error::TooLarge(format!("this route takes a body of at most {limit} bytes")));
    }
    if length > share.num_permits() {
        share.merge(reserve(app, length - share.num_permits())?);
    }
    Ok(())
}

fn reserve(app: &App, bytes: usize) -> Result<SemaphorePermit<'_>> {
    let full = |_| Error::Overloaded("too many large requests are under way");
    app.capacity.body_bytes.try_acquire_many(bytes as u32).map_err(full)
}

pub async fn in_time<T>(reading: impl Future<Output = T>) -> Result<T> {
    let slow = |_| Error::SlowBody(format!("the body did not arrive within {} seconds", TIME_LIMIT.as_secs()));
    tokio::time::timeout(TIME_LIMIT, reading).await.map_err(slow)
}

/// A small JSON body, whatever its declared content type.
pub struct JsonBody<T = serde_json::Value>(pub T);

impl<T: serde::de::DeserializeOwned> FromRequest<App> for JsonBody<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (bytes, _share) = read(app, request, SETTINGS_BYTES).await?;
        serde_json::from_slice(&bytes).map(Self).map_err(Error::not_json)
    }
}

/// Refuses a body that says anything: `{"hidden": false}` must not be passed over.
pub struct NoBody;

impl FromRequest<App> for NoBody {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        match read(app, request, SETTINGS_BYTES).await?.0.trim_ascii() {
            b"" | b"{}" | b"null" => Ok(Self),
            _ => Err(Error::Malformed("this route takes no body; its method alone says what to do".to_owned())),
        }
    }
}
