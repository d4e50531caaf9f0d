//! Posted forms, within the time that any body has.

use axum::{
    extract::{FromRequest, Request},
    response::{IntoResponse, Response},
};
use serde::de::DeserializeOwned;

use super::page::Failure;
use crate::interfaces::http::in_time;

/// It takes nothing from the API's budget for bodies, because anyone may post the sign-in form.
pub struct Form<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Form<T> {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        match in_time(axum::Form::from_request(request, state)).await {
            Ok(form) => form.map(|form| Self(form.0)).map_err(IntoResponse::into_response),
            Err(slow) => Err(Failure::from(slow).into_response()),
        }
    }
}
