//! Signing in with the admin key or the support key.
//!
//! A session is a signed cookie, so any instance honours it. It ends when its key is withdrawn, or when its id is
//! spent by signing out. The key itself is never stored in the browser, and nor is the role: that goes by which key
//! signed the cookie.

use askama::Template;
use axum::{
    Form,
    extract::{Query, State},
    http::{HeaderMap, StatusCode, header},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use chrono::TimeDelta;
use cookie::{Cookie, SameSite};
use jsonwebtoken::{DecodingKey, EncodingKey, Header, Validation};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::{
    page::{Page, render},
    role::Role,
};
use crate::{error::Result, interfaces::http::App};

const SESSION_COOKIE: &str = "weekboard_console";
const WAY_BACK_COOKIE: &str = "weekboard_way_back";
const SESSION: TimeDelta = TimeDelta::hours(12);

#[derive(Serialize, Deserialize)]
struct Ticket {
    exp: i64,
    jti: String,
}

struct Session {
    id: String,
    role: Role,
}

pub fn random_id() -> String {
    format!("{:x}", fastrand::u128(..))
}

/// Distinct from the key, so that a ticket is never a valid player token or the reverse.
fn signing_secret(key: &str) -> Vec<u8> {
    format!("console session:{key}").into_bytes()
}

fn issue(app: &App, key: &str) -> String {
    let ticket = Ticket { exp: (app.engine.clock.real().now() + SESSION).timestamp(), jti: random_id() };
    EncodingKey::from_secret(&signing_secret(key))
        .and_then(|key| jsonwebtoken::encode(&Header::default(), &ticket, &key))
        .expect("HS256 signs with any secret that is not empty")
}

/// The session, if its ticket is ours and in date.
fn session_of(app: &App, ticket: &str) -> Option<Session> {
    let validation = Validation { validate_exp: false, ..Validation::default() };
    let decode = |key: &String| {
        jsonwebtoken::decode::<Ticket>(ticket, &DecodingKey::from_secret(&signing_secret(key)).ok()?, &validation).ok()
    };
    Role::ALL.into_iter().find_map(|role| {
        let Ticket { exp, jti } = role.keys(&app.credentials).0.iter().find_map(decode)?.claims;
        (exp > app.engine.clock.real().now().timestamp()).then_some(Session { id: jti, role })
    })
}

async fn role_if_open(app: &App, session: Option<Session>) -> Result<Option<Role>> {
    Ok(match session {
        Some(Session { id, role }) if !app.engine.has_session_ended(&id).await? => Some(role),
        _ => None,
    })
}

fn cookies<'a>(headers: &'a HeaderMap, name: &'a str) -> impl Iterator<Item = String> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| str::from_utf8(line.as_bytes()).ok());
    let cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.filter(move |cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}

fn current_session(app: &App, headers: &HeaderMap) -> Option<Session> {
    cookies(headers, SESSION_COOKIE).find_map(|ticket| session_of(app, &ticket))
}

pub async fn signed_in_as(app: &App, headers: &HeaderMap) -> Result<Option<Role>> {
    role_if_open(app, current_session(app, headers)).await
}

/// A path that signs its holder in.
pub fn sign_in_link(app: &App) -> String {
    format!("/console/sign-in?ticket={}", issue(app, &app.credentials.admin.0[0]))
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    refusal: Option<&'static str>,
    next: &'a str,
}

/// What was typed into a form may be too long for a cookie, so the sign-in form then holds it itself.
pub fn ask_to_sign_in(way_back: &str, was_posted: bool, headers: &HeaderMap) -> Response {
    if was_posted {
        return refuse("Your session has ended, so nothing was done. Sign in to get back to your form.", way_back);
    }
    let value = utf8_percent_encode(way_back, NON_ALPHANUMERIC).to_string();
    ([set_cookie(WAY_BACK_COOKIE, &value, TimeDelta::hours(1), headers)], Redirect::to("/console/sign-in"))
        .into_response()
}

#[derive(Deserialize)]
pub struct Link {
    ticket: Option<String>,
}

pub async fn sign_in_page(State(app): State<App>, Query(link): Query<Link>, headers: HeaderMap) -> Page {
    let way_back = cookies(&headers, WAY_BACK_COOKIE).next().unwrap_or_default();
    let next = percent_decode_str(&way_back).decode_utf8_lossy();
    Ok(match link.ticket {
        Some(ticket) if role_if_open(&app, session_of(&app, &ticket)).await?.is_some() => {
            enter(&ticket, SESSION, &next, &headers)
        }
        Some(_) => refuse("This link has expired, or its session was signed out.", &next),
        None => render(&SignInPage { refusal: None, next: &next }),
    })
}

#[derive(Deserialize)]
pub struct SignIn {
    key: String,
    #[serde(default)]
    next: String,
}

pub async fn sign_in(State(app): State<App>, headers: HeaderMap, Form(SignIn { key, next }): Form<SignIn>) -> Response {
    match Role::ALL.iter().any(|role| role.keys(&app.credentials).contain(key.trim())) {
        true => enter(&issue(&app, key.trim()), SESSION, &next, &headers),
        false => refuse("That is not the admin key or the support key.", &next),
    }
}

pub async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Page {
    if let Some(Session { id, .. }) = current_session(&app, &headers) {
        app.engine.end_session(&id).await?;
    }
    Ok(enter("", TimeDelta::zero(), "", &headers))
}

fn enter(ticket: &str, lifetime: TimeDelta, next: &str, request: &HeaderMap) -> Response {
    let is_ours = next.starts_with("/console/") && next.bytes().all(|byte| byte.is_ascii_graphic());
    let cookies = [
        set_cookie(SESSION_COOKIE, ticket, lifetime, request),
        set_cookie(WAY_BACK_COOKIE, "", TimeDelta::zero(), request),
    ];
    (AppendHeaders(cookies), Redirect::to(if is_ours { next } else { "/console" })).into_response()
}

fn set_cookie(name: &str, value: &str, lifetime: TimeDelta, request: &HeaderMap) -> (header::HeaderName, String) {
    let mut hints = ["origin", "x-forwarded-proto"].iter().filter_map(|name| request.get(*name));
    let over_https = hints.any(|value| value.as_bytes().starts_with(b"https"));
    let cookie = Cookie::build((name, value))
        .path("/console")
        .max_age(cookie::time::Duration::seconds(lifetime.num_seconds()))
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(over_https);
    (header::SET_COOKIE, cookie.to_string())
}

fn refuse(why: &'static str, next: &str) -> Response {
    (StatusCode::FORBIDDEN, render(&SignInPage { refusal: Some(why), next })).into_response()
}
