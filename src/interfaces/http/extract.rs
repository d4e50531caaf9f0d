//! Paths and query strings, refused by name when they are wrong.

use axum::{extract::FromRequestParts, http::request::Parts};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    error::{Error, Result},
    rules::Fault,
};

pub struct Query<T>(pub T);

/// For a route that takes no query parameter.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parse_query(parts.uri.query().unwrap_or_default()).map(Self)
    }
}

pub fn parse_query<T: DeserializeOwned>(query: &str) -> Result<T> {
    // The decoder would read `limit=` as if it were absent.
    if let Some((name, _)) = form_urlencoded::parse(query.as_bytes()).find(|(_, value)| value.is_empty()) {
        return Err(Error::parameter(&name, "has no value"));
    }
    let decoded = serde_path_to_error::deserialize(serde_html_form::Deserializer::from_bytes(query.as_bytes()));
    decoded.map_err(|error| Error::BadParameter(in_plain_words(error.into(), query)))
}

/// The decoder speaks of digits, types and sequences.
fn in_plain_words(fault: Fault, query: &str) -> Fault {
    let given = form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| *name == fault.field).count();
    let detail = match fault.detail.as_str() {
        unknown if unknown.starts_with("unknown field") => return fault,
        _ if given > 1 => "is given more than once",
        "invalid digit found in string" => "must be a whole number, and not negative",
        "invalid float literal" => "must be a number",
        "number too large to fit in target type" => "is too large",
        "number would be zero for non-zero type" => "must be at least 1",
        _ => return fault,
    };
    Fault::new(fault.field, detail)
}

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(path) => Ok(Self(path.0)),
            Err(rejection) => Err(Error::parameter("path", rejection.body_text())),
        }
    }
}
