//! Compresses large answers for the clients that ask.

use std::io::Write;

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use flate2::{Compression, write::GzEncoder};
use futures_util::Stream;

use super::{accept, outgoing::guarded};
use crate::error::Result;

/// Above a usual group's ranking, which would take longer to compress than to serve.
const LARGE_BYTES: u64 = 16 << 10;
const IN_MEMORY: &str = "writing to memory cannot fail";

/// On a 304, the size of the page that it stands for, whose `ETag` and `Vary` it must have.
#[derive(Clone, Copy)]
pub struct UnsentBytes(pub u64);

/// Streams have no known size, and so pass untouched.
pub async fn large_pages(request: Request, next: Next) -> Response {
    let wanted = accept::takes_gzip(request.headers());
    let mut response = next.run(request).await;
    let unsent = response.extensions().get().map(|UnsentBytes(bytes)| *bytes);
    if unsent.or(response.body().size_hint().exact()).is_none_or(|bytes| bytes < LARGE_BYTES) {
        return response;
    }
    response.headers_mut().append(header::VARY, header::ACCEPT_ENCODING.into());
    if !wanted {
        return response;
    }
    // A strong tag would promise the same bytes as the plain page has.
    if let Some(tag) = response.headers_mut().get_mut(header::ETAG) {
        *tag = HeaderValue::from_bytes(&[b"W/", tag.as_bytes()].concat()).expect("a prefix keeps a header valid");
    }
    if unsent.is_some() {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let Some(compressed) = whole(body).await else { return StatusCode::INTERNAL_SERVER_ERROR.into_response() };
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    Response::from_parts(head, compressed.into())
}

async fn whole(body: Body) -> Option<Bytes> {
    let page = axum::body::to_bytes(body, usize::MAX).await.ok()?;
    let mut encoder = encoder();
    // In pieces, so that other requests get their turn.
    for piece in page.chunks(64 << 10) {
        encoder.write_all(piece).expect(IN_MEMORY);
        tokio::task::yield_now().await;
    }
    // The page holds its share of the budget for answers.
    Some(guarded(encoder.finish().expect(IN_MEMORY), page))
}

/// After an error, gzip's own ending is missing too.
pub fn stream(chunks: impl Stream<Item = Result<Vec<u8>>>) -> impl Stream<Item = Result<Vec<u8>>> {
    async_stream::try_stream! {
        let mut encoder = encoder();
        for await chunk in chunks {
            encoder.write_all(&chunk?).expect(IN_MEMORY);
            yield std::mem::take(encoder.get_mut());
        }
        yield encoder.finish().expect(IN_MEMORY);
    }
}

fn encoder() -> GzEncoder<Vec<u8>> {
    GzEncoder::new(Vec::new(), Compression::fast())
}
