//! Errors as `application/problem+json` (RFC 9457).

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{error::Error, rules::Fault};

pub const CONTENT_TYPE: &str = "application/problem+json";

#[derive(Serialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`; `code` tells problems apart.
    r#type: &'static str,
    title: &'static str,
    status: u16,
    /// Stable, for programs.
    code: &'static str,
    /// The cause, for people.
    detail: String,
    /// Each field or parameter that is wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    errors: Option<Vec<Fault>>,
}

/// The inner cause of a failure, on its way to the request's log line.
#[derive(Clone)]
pub struct Cause(pub String);

pub fn status_of(error: &Error) -> (StatusCode, &'static str) {
    match error {
        Error::Malformed(_) => (StatusCode::BAD_REQUEST, "malformed"),
        Error::BadParameter(_) => (StatusCode::BAD_REQUEST, "invalid_parameter"),
        Error::Unauthenticated(_) => (StatusCode::UNAUTHORIZED, "unauthenticated"),
        Error::Forbidden(_) => (StatusCode::FORBIDDEN, "forbidden"),
        Error::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
        Error::MethodNotAllowed => (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed"),
        Error::SlowBody(_) => (StatusCode::REQUEST_TIMEOUT, "slow_body"),
        Error::Conflict(_) => (StatusCode::CONFLICT, "conflict"),
        Error::Dropped(_) => (StatusCode::GONE, "period_dropped"),
        Error::CursorExpired => (StatusCode::GONE, "cursor_expired"),
        Error::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
        Error::Invalid(_) => (StatusCode::UNPROCESSABLE_ENTITY, "invalid_body"),
        Error::RateLimited(_) => (StatusCode::TOO_MANY_REQUESTS, "rate_limited"),
        Error::Database(_) | Error::Panicked(_) => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
        Error::Overloaded(_) | Error::Revised => (StatusCode::SERVICE_UNAVAILABLE, "overloaded"),
        Error::TooNew(_) => (StatusCode::SERVICE_UNAVAILABLE, "too_new"),
        Error::ClockSkew { .. } => (StatusCode::SERVICE_UNAVAILABLE, "clock_skew"),
        Error::KeysUnavailable => (StatusCode::SERVICE_UNAVAILABLE, "keys_unavailable"),
        Error::DatabaseUnavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, "database_unavailable"),
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, code) = status_of(&self);
        let (detail, cause) = (self.to_string(), Cause(self.with_cause()));
        let errors = match self {
            Self::Invalid(faults) => Some(faults),
            Self::BadParameter(fault) => Some(vec![fault]),
            _ => None,
        };
        let title = status.canonical_reason().unwrap_or_default();
        let problem = Problem { r#type: "about:blank", title, status: status.as_u16(), code, detail, errors };
        let mut response = (status, [(header::CONTENT_TYPE, CONTENT_TYPE)], Json(problem)).into_response();
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        if status.is_server_error() {
            response.extensions_mut().insert(cause);
        }
        response
    }
}
