//! Sends a long answer so that half of it cannot pass for the whole.

use std::{io, time::Duration};

use axum::{
    body::Body,
    http::{Version, header},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use tokio::{
    fs::File,
    io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt},
    sync::{OwnedSemaphorePermit, mpsc},
};

use crate::error::{Error, Result, within};

/// How long either PostgreSQL or the client may stall an export.
const STALL_LIMIT: Duration = Duration::from_secs(60);
const FILE_CHUNK_BYTES: usize = 64 << 10;

pub type Chunks = BoxStream<'static, Result<Vec<u8>>>;

/// `permit` is held until the last chunk has been handed over.
pub async fn respond(chunks: Chunks, version: Version, permit: OwnedSemaphorePermit) -> Result<Response> {
    // HTTP/1.0, which nginx speaks upstream by default, ends a body of unknown length by closing
    // the connection, just as a failure does. So the length is found first.
    if version == Version::HTTP_10 {
        match tempfile::tempfile() {
            Ok(file) => {
                let (length, chunks) = through_file(chunks, file.into()).await?;
                return Ok(([(header::CONTENT_LENGTH, length)], body(chunks, permit).await?).into_response());
            }
            Err(error) => {
                tracing::warn!(%error, "without a temporary file, HTTP/1.0 cannot show that an export is whole")
            }
        }
    }
    Ok(body(chunks, permit).await?.into_response())
}

async fn through_file(mut chunks: Chunks, mut file: File) -> Result<(u64, Chunks)> {
    while let Some(chunk) = within(STALL_LIMIT, chunks.try_next()).await? {
        file.write_all(&chunk).await.map_err(file_failed)?;
    }
    file.flush().await.map_err(file_failed)?;
    let length = file.stream_position().await.map_err(file_failed)?;
    file.rewind().await.map_err(file_failed)?;
    let chunks = futures_util::stream::try_unfold(file, async |mut file| {
        let mut chunk = Vec::with_capacity(FILE_CHUNK_BYTES);
        let read = file.read_buf(&mut chunk).await.map_err(file_failed)?;
        Ok((read > 0).then_some((chunk, file)))
    });
    Ok((length, chunks.boxed()))
}

fn file_failed(error: io::Error) -> Error {
    tracing::warn!(%error, "an export's temporary file failed");
    Error::Overloaded("the export does not fit in the server's temporary folder")
}

async fn body(mut chunks: Chunks, permit: OwnedSemaphorePermit) -> Result<Body> {
    let first = within(STALL_LIMIT, chunks.try_next()).await?.unwrap_or_default();

    // A task of its own gives the connection back even if the client stops reading.
    let (sender, mut receiver) = mpsc::channel(1);
    let pump = tokio::spawn(async move {
        let (_permit, mut next) = (permit, Some(first));
        while let Some(chunk) = next {
            let sent = sender.send_timeout(chunk, STALL_LIMIT).await;
            sent.inspect_err(|_| tracing::info!("a client stopped reading its export")).map_err(io::Error::other)?;
            next = within(STALL_LIMIT, chunks.try_next())
                .await
                .inspect_err(|error| tracing::warn!(error = error.with_cause(), "an export failed midway"))
                .map_err(io::Error::other)?;
        }
        io::Result::Ok(())
    });
    Ok(Body::from_stream(async_stream::stream! {
        while let Some(chunk) = receiver.recv().await {
            yield Ok(chunk);
        }
        // An error breaks the connection before the body's last chunk.
        if let Err(error) = pump.await.unwrap_or_else(|panic| Err(panic.into())) {
            yield Err(error);
        }
    }))
}
