//! What a client prefers, by the `q` values of its `Accept` headers.

use axum::http::{HeaderMap, HeaderName, header};

/// CSV goes only to a client that names it, and likes it no less than NDJSON.
pub fn prefers_csv(headers: &HeaderMap) -> bool {
    let csv = quality(headers, &header::ACCEPT, &["text/csv"]);
    csv > 0.0 && csv >= quality(headers, &header::ACCEPT, &["application/x-ndjson", "application/*", "*/*"])
}

pub fn takes_gzip(headers: &HeaderMap) -> bool {
    let gzip = quality(headers, &header::ACCEPT_ENCODING, &["gzip", "x-gzip", "*"]);
    gzip > 0.0 && gzip >= quality(headers, &header::ACCEPT_ENCODING, &["identity"])
}

/// The weight of the first of `names` that the header lists, or 0.
fn quality(headers: &HeaderMap, header: &HeaderName, names: &[&str]) -> f32 {
    let items =
        || headers.get_all(header).iter().filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(','));
    names.iter().find_map(|name| items().find_map(|item| weight(item, name))).unwrap_or(0.0)
}

fn weight(item: &str, name: &str) -> Option<f32> {
    let mut parts = item.split(';').map(str::trim);
    parts.next().filter(|named| named.eq_ignore_ascii_case(name))?;
    Some(parts.find_map(|part| part.strip_prefix(['q', 'Q'])?.strip_prefix('=')?.parse().ok()).unwrap_or(1.0))
}
