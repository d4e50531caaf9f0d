//! Reading request bodies in bounded time and memory.

use std::time::Duration;

use axum::{
    body::HttpBody,
    extract::{FromRequest, Request},
    http::header,
};
use http_body_util::BodyExt;
use tokio::sync::SemaphorePermit;

use super::App;
use crate::error::{Error, Result};

pub const EVENTS_BYTES: usize = 16 << 20;
pub const SETTINGS_BYTES: usize = 64 << 10;
/// Three of the largest bodies, with room left for small ones.
pub const ALL_BODIES_BYTES: usize = 3 * EVENTS_BYTES + (4 << 20);
const COMPRESSIONS: [&str; 4] = ["gzip", "deflate", "br", "zstd"];
const TIME_LIMIT: Duration = Duration::from_secs(20);

/// The body, and its share of the memory for all bodies. Keep that while what was parsed from it lives.
pub async fn read(app: &App, request: Request, limit: usize) -> Result<(Vec<u8>, SemaphorePermit<'_>)> {
    if request
        .headers()
        .get(header::CONTENT_ENCODING)
        .is_some_and(|encoding| COMPRESSIONS.iter().any(|name| encoding == name))
    {
        return Err(Error::Malformed("the body is compressed; send it without a Content-Encoding".to_owned()));
    }
    let mut body = request.into_body();
    let too_large = || Error::TooLarge(format!("this route takes a body of at most {limit} bytes"));
    let reserve = |bytes: usize| {
        let full = |_| Error::Overloaded("too many large requests are under way");
        app.capacity.body_bytes.try_acquire_many(bytes as u32).map_err(full)
    };
    let declared =
        usize::try_from(body.size_hint().lower()).ok().filter(|bytes| *bytes <= limit).ok_or_else(too_large)?;
    let mut share = reserve(declared)?;
    let mut bytes = Vec::with_capacity(declared);

    let reading = async {
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| Error::Malformed("the body was cut short".to_owned()))?;
            let data = frame.into_data().unwrap_or_default();
            let length = bytes.len() + data.len();
            if length > limit {
                return Err(too_large());
            }
            if length > share.num_permits() {
                share.merge(reserve(length - share.num_permits())?);
            }
            bytes.extend_from_slice(&data);
        }
        Ok(())
    };
    in_time(reading).await??;
    Ok((bytes, share))
}

pub async fn in_time<T>(reading: impl Future<Output = T>) -> Result<T> {
    let slow = |_| Error::SlowBody(format!("the body did not arrive within {} seconds", TIME_LIMIT.as_secs()));
    tokio::time::timeout(TIME_LIMIT, reading).await.map_err(slow)
}

pub fn not_json(cause: impl std::fmt::Display) -> Error {
    Error::Malformed(format!("the body is not valid JSON: {cause}"))
}

/// A small JSON body, whatever its declared content type.
pub struct JsonBody<T = serde_json::Value>(pub T);

impl<T: serde::de::DeserializeOwned> FromRequest<App> for JsonBody<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (bytes, _share) = read(app, request, SETTINGS_BYTES).await?;
        serde_json::from_slice(&bytes).map(Self).map_err(not_json)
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
