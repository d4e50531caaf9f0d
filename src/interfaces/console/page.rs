//! Turning templates and errors into responses.

use askama::Template;
use axum::response::{Html, IntoResponse, Response};

use crate::{error::Error, interfaces::http::status_of};

pub type Page = Result<Response, Failure>;

pub fn render(template: &impl Template) -> Response {
    Html(template.render().expect("nothing in a template can fail")).into_response()
}

/// An error, shown as a page.
pub struct Failure(Error);

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage {
    title: &'static str,
    detail: String,
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let (status, _) = status_of(&self.0);
        if status.is_server_error() {
            tracing::warn!(error = self.0.with_cause(), "a console page failed");
        }
        (
            status,
            render(&FailurePage { title: status.canonical_reason().unwrap_or_default(), detail: self.0.to_string() }),
        )
            .into_response()
    }
}

/// `1,234,567`.
pub fn thousands(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}
