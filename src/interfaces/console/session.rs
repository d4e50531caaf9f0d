//! Signing in with the admin key.
//!
//! A session is a signed cookie, so any instance honours it, and it ends when its key is
//! withdrawn. The key itself is never stored in the browser.

use askama::Template;
use axum::{
    extract::{FromRequestParts, Query, State},
    http::{HeaderMap, Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use chrono::TimeDelta;
use cookie::{Cookie, SameSite};
use jsonwebtoken::{DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

use super::{
    form::Form,
    page::{Failure, Page, render},
};
use crate::{error::Error, interfaces::http::App};

const COOKIE: &str = "weekboard_console";
const SESSION: TimeDelta = TimeDelta::hours(12);

#[derive(Serialize, Deserialize)]
struct Ticket {
    exp: i64,
}

/// Distinct from the key, so that a ticket is never a valid player token or the reverse.
fn signing_secret(admin_key: &str) -> Vec<u8> {
    format!("console session:{admin_key}").into_bytes()
}

fn issue(app: &App, admin_key: &str) -> String {
    let ticket = Ticket { exp: (app.engine.clock.now() + SESSION).timestamp() };
    EncodingKey::from_secret(&signing_secret(admin_key))
        .and_then(|key| jsonwebtoken::encode(&Header::default(), &ticket, &key))
        .expect("HS256 signs with any secret that is not empty")
}

fn is_valid(app: &App, ticket: &str) -> bool {
    let validation = Validation { validate_exp: false, ..Validation::default() };
    app.credentials.admin.0.iter().any(|admin_key| {
        let decoded = DecodingKey::from_secret(&signing_secret(admin_key))
            .and_then(|key| jsonwebtoken::decode::<Ticket>(ticket, &key, &validation));
        decoded.is_ok_and(|ticket| ticket.claims.exp > app.engine.clock.now().timestamp())
    })
}

/// A path that signs its holder in.
pub fn sign_in_link(app: &App) -> String {
    format!("/console/sign-in?ticket={}", issue(app, &app.credentials.admin.0[0]))
}

/// Refuses a post that another site made the browser send. Cookies alone would not do:
/// SameSite counts every port and subdomain as the same site.
pub struct SameOrigin;

impl<S: Sync> FromRequestParts<S> for SameOrigin {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        let header = |name: &str| parts.headers.get(name).and_then(|value| value.to_str().ok());
        // Browsers send Sec-Fetch-Site only to HTTPS and loopback, and Origin with every post.
        let same_origin = match header("sec-fetch-site") {
            Some(site) => site == "same-origin",
            None => header("origin")
                .and_then(|origin| origin.split_once("://"))
                .is_some_and(|(_, host)| Some(host) == header("host")),
        };
        match same_origin || [Method::GET, Method::HEAD].contains(&parts.method) {
            true => Ok(Self),
            false => Err(Error::Forbidden("this form was not sent from the console".to_owned()).into()),
        }
    }
}

/// Someone who has signed in.
pub struct Operator;

impl FromRequestParts<App> for Operator {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Response> {
        SameOrigin::from_request_parts(parts, app).await.map_err(IntoResponse::into_response)?;
        let cookies =
            parts.headers.get_all(header::COOKIE).iter().filter_map(|line| str::from_utf8(line.as_bytes()).ok());
        let mut cookies = cookies.flat_map(Cookie::split_parse).flatten();
        match cookies.any(|cookie| cookie.name() == COOKIE && is_valid(app, cookie.value())) {
            true => Ok(Self),
            false => Err(Redirect::to("/console/sign-in").into_response()),
        }
    }
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage {
    refusal: Option<&'static str>,
}

#[derive(Deserialize)]
pub struct Link {
    ticket: Option<String>,
}

pub async fn sign_in_page(State(app): State<App>, Query(link): Query<Link>, headers: HeaderMap) -> Response {
    match link.ticket {
        Some(ticket) if is_valid(&app, &ticket) => enter(&ticket, SESSION, &headers),
        Some(_) => refuse("This link has expired."),
        None => render(&SignInPage { refusal: None }),
    }
}

#[derive(Deserialize)]
pub struct SignIn {
    key: String,
}

pub async fn sign_in(_: SameOrigin, State(app): State<App>, headers: HeaderMap, Form(form): Form<SignIn>) -> Page {
    let key = form.key.trim();
    Ok(if app.credentials.admin.contain(key) {
        enter(&issue(&app, key), SESSION, &headers)
    } else {
        refuse("That is not the admin key.")
    })
}

pub async fn sign_out(_: SameOrigin, headers: HeaderMap) -> Response {
    enter("", TimeDelta::zero(), &headers)
}

fn enter(ticket: &str, lifetime: TimeDelta, request: &HeaderMap) -> Response {
    let over_https = ["origin", "x-forwarded-proto"]
        .iter()
        .filter_map(|name| request.get(*name))
        .any(|value| value.as_bytes().starts_with(b"https"));
    let cookie = Cookie::build((COOKIE, ticket))
        .path("/console")
        .max_age(cookie::time::Duration::seconds(lifetime.num_seconds()))
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(over_https);
    ([(header::SET_COOKIE, cookie.to_string())], Redirect::to("/console")).into_response()
}

fn refuse(why: &'static str) -> Response {
    (StatusCode::FORBIDDEN, render(&SignInPage { refusal: Some(why) })).into_response()
}
