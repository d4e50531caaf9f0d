//! Turning templates and errors into responses.

use std::ops::Range;

use askama::Template;
use axum::response::{Html, IntoResponse, Response};
use serde::Deserialize;

use crate::{error::Error, interfaces::http::status_of};

const ROWS_PER_PAGE: i64 = 100;

pub type Page = Result<Response, Failure>;

pub fn render(template: &impl Template) -> Response {
    Html(template.render().expect("nothing in a template can fail")).into_response()
}

/// An error, on its way to the guard, which knows the way back.
#[derive(Clone)]
pub struct Failure(pub Error);

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (status_of(&self.0).0, axum::Extension(self)).into_response()
    }
}

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage<'a> {
    title: &'static str,
    detail: String,
    retry: Option<&'a str>,
}

pub fn failure_page(error: &Error, retry: Option<&str>) -> Response {
    let (status, _) = status_of(error);
    if status.is_server_error() {
        tracing::warn!(error = error.with_cause(), "a console page failed");
    }
    let (title, retry) = (status.canonical_reason().unwrap_or_default(), retry.filter(|_| status.is_server_error()));
    (status, render(&FailurePage { title, detail: error.to_string(), retry })).into_response()
}

pub async fn not_found() -> Failure {
    Error::NotFound("the console has no such page".to_owned()).into()
}

/// The query of a page that shows a part of one period.
#[derive(Deserialize)]
pub struct View {
    #[serde(default = "current")]
    pub period: String,
    /// From 0.
    #[serde(default)]
    page: u32,
}

fn current() -> String {
    "current".to_owned()
}

impl View {
    /// This page's rows and one more, which shows whether there is a next page.
    pub fn rows(&self) -> Range<i64> {
        let first = i64::from(self.page) * ROWS_PER_PAGE;
        first..first + ROWS_PER_PAGE + 1
    }

    /// The query of a link that keeps the period and these pairs.
    pub fn query(&self, kept: &[(&str, &str)]) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).append_pair("period", &self.period).finish()
    }

    /// With a label for `current` or `previous`, which may mean another period by the time that a link is followed.
    pub fn of(&self, label: &str) -> Self {
        Self { period: label.to_owned(), page: self.page }
    }

    /// Takes that extra row away.
    pub fn pager<T>(&self, rows: &mut Vec<T>, kept: &[(&str, &str)]) -> Pager {
        let has_more = rows.len() > ROWS_PER_PAGE as usize;
        rows.truncate(ROWS_PER_PAGE as usize);
        Pager { query: self.query(kept), page: self.page.into(), has_more }
    }
}

#[derive(Template)]
#[template(path = "pager.html")]
pub struct Pager {
    query: String,
    page: u64,
    has_more: bool,
}
