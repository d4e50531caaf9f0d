//! What every page goes through: where a form came from, who is signed in, and the way back after a failure.
//!
//! Each form is posted to its own page, and that page can show the form's fields from its query. So the request's
//! address with its body as the query always leads back to what was typed.

use axum::{
    Extension,
    body::{Body, to_bytes},
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{
    page::{Failure, failure_page},
    role::Role,
    session,
};
use crate::{
    error::Error,
    interfaces::http::{App, in_time},
};

pub const FORM_BYTES: usize = 64 << 10;

#[derive(Clone)]
struct WayBack(String);

/// The body takes nothing from the API's budget, because anyone may post the sign-in form.
pub async fn forms_and_failures(request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let form = match in_time(to_bytes(body, FORM_BYTES)).await {
        _ if head.method == Method::POST && !is_same_origin(&head.headers) => {
            Err(Error::Forbidden("this form was not sent from the console".to_owned()))
        }
        read => read.and_then(|form| form.map_err(|_| Error::TooLarge("this form is too long".to_owned()))),
    };
    let form = match form {
        Ok(form) => form,
        Err(error) => return failure_page(&error, None),
    };
    let query = [head.uri.query().unwrap_or_default(), &String::from_utf8_lossy(&form)].join("&");
    // Sent back to a download, the browser would go on showing the sign-in form.
    let way_back = format!("{}?{}", head.uri.path().replace("/winners.xlsx", "/winners"), query.trim_matches('&'))
        .trim_end_matches('?')
        .to_owned();
    // The sign-in form holds the key, which must get into no address.
    let retry = (!way_back.starts_with("/console/sign-")).then(|| way_back.clone());
    head.extensions.insert(WayBack(way_back));

    let mut response = next.run(Request::from_parts(head, Body::from(form))).await;
    let is_plain =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/plain"));
    match response.extensions_mut().remove() {
        Some(Failure(error)) => failure_page(&error, retry.as_deref()),
        // The framework's own refusals speak of Rust's types.
        None if is_plain && response.status() >= StatusCode::BAD_REQUEST => {
            failure_page(&Error::Malformed("a part of this address or form is missing or mistyped".to_owned()), None)
        }
        None => response,
    }
}

/// Cookies alone would not do: SameSite counts every port and subdomain as the same site.
fn is_same_origin(headers: &HeaderMap) -> bool {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    // Browsers send Sec-Fetch-Site only to HTTPS and loopback, and Origin with every post.
    match header("sec-fetch-site") {
        Some(site) => site == "same-origin",
        None => header("origin")
            .and_then(|origin| origin.split_once("://"))
            .is_some_and(|(_, host)| Some(host) == header("host")),
    }
}

pub async fn signed_in(State(app): State<App>, mut request: Request, next: Next) -> Response {
    match session::signed_in_as(&app, request.headers()).await {
        Ok(Some(role)) => {
            request.extensions_mut().insert(role);
            next.run(request).await
        }
        Ok(None) => {
            let way_back = request.extensions().get::<WayBack>().map_or("", |way_back| &way_back.0);
            session::ask_to_sign_in(way_back, request.method() == Method::POST, request.headers())
        }
        Err(error) => Failure(error).into_response(),
    }
}

pub async fn admin_only(Extension(role): Extension<Role>, request: Request, next: Next) -> Response {
    if role.is_admin() {
        return next.run(request).await;
    }
    let why = "the support key may only read, hide and void; for this, sign out and sign in with the admin key";
    Failure(Error::Forbidden(why.to_owned())).into_response()
}
