//! Files that say one thing for each of many users: a JSON array, or NDJSON.

use std::{io::Read, path::Path};

use anyhow::{Context, anyhow};
use serde_json::value::RawValue;

use crate::{
    error::Error,
    rules::event_json::{BatchError, MAX_EVENTS, split_batch},
};

/// Passes the file's items to `store`; `-` is standard input.
pub async fn with_items<T>(
    file: &Path,
    store: impl AsyncFnOnce(&[&RawValue]) -> Result<T, Error>,
) -> anyhow::Result<T> {
    let storing = async {
        let source: Box<dyn Read> =
            if file == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(file)?) };
        let text = std::io::read_to_string(encoding_rs_io::DecodeReaderBytes::new(source))?;
        let items = split_batch(text.as_bytes()).map_err(|error| match error {
            BatchError::Syntax(cause) => anyhow!("it is not a JSON array or NDJSON: {cause}"),
            _ => anyhow!("it has more than {MAX_EVENTS} items; cut NDJSON into parts with `split -l {MAX_EVENTS}`"),
        })?;
        anyhow::Ok(store(&items).await?)
    };
    storing.await.with_context(|| format!("nothing was stored: {}", file.display()))
}
