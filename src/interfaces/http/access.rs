//! Extractors that say who may use a route.

use axum::{
    extract::{FromRequestParts, OptionalFromRequestParts},
    http::{header, request::Parts},
};

use super::App;
use crate::{
    engine::Actor,
    error::{Error, Result},
    interfaces::auth::Caller,
    rules::text::check_id,
};

/// The server key or the admin key.
pub struct ServerKey(pub Actor);

/// The admin key.
pub struct AdminKey;

/// The metrics key, the server key or the admin key.
pub struct MetricsKey;

pub fn no_credential() -> Error {
    Error::Unauthenticated("send a key or a player token as Authorization: Bearer …".to_owned())
}

fn bearer(parts: &Parts) -> Result<Option<&str>> {
    let Some(value) = parts.headers.get(header::AUTHORIZATION) else { return Ok(None) };
    let (scheme, bearer) =
        str::from_utf8(value.as_bytes()).ok().and_then(|text| text.split_once(' ')).unwrap_or_default();
    if scheme.eq_ignore_ascii_case("bearer") { Ok(Some(bearer.trim())) } else { Err(no_credential()) }
}

/// Counts a player's request against their allowance.
pub fn admit(app: &App, caller: Caller) -> Result<Caller> {
    if let Caller::Player(player) = &caller {
        app.throttle.admit(&player.user_id, app.engine.clock.real().now())?;
    }
    Ok(caller)
}

impl Caller {
    /// The user to read as: a player is themselves, and a key names one.
    pub fn acting_as(&self, user_id: Option<String>) -> Result<String> {
        match (self, user_id) {
            (Self::Player(player), Some(other)) if other != player.user_id => {
                Err(Error::Forbidden("a player token reads as its own user alone".to_owned()))
            }
            (Self::Player(player), _) => Ok(player.user_id.clone()),
            (_, Some(user_id)) => {
                check_id(&user_id).map(|()| user_id).map_err(|cause| Error::parameter("user_id", cause))
            }
            (_, None) => Err(Error::parameter("user_id", "is required with a key")),
        }
    }

    pub fn friends(&self) -> Result<Vec<String>> {
        let Self::Player(player) = self else {
            return Err(Error::parameter("friends", "needs a player token; with a key, name the friends in among"));
        };
        let friends = player.friends.as_deref().map(<[_]>::to_vec);
        friends.map_err(|cause| Error::parameter("friends", format!("the player token {cause}")))
    }

    pub fn require_key(&self, what: &str) -> Result<()> {
        match self {
            Self::Admin | Self::Server => Ok(()),
            Self::Player(_) => Err(Error::Forbidden(format!("{what} needs the server key"))),
        }
    }
}

impl OptionalFromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Option<Self>> {
        let Some(bearer) = bearer(parts)? else { return Ok(None) };
        admit(app, app.credentials.identify(bearer).await?).map(Some)
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        Option::<Self>::from_request_parts(parts, app).await?.ok_or_else(no_credential)
    }
}

impl FromRequestParts<App> for ServerKey {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = <Caller as FromRequestParts<App>>::from_request_parts(parts, app).await?;
        caller.require_key("this route")?;
        Ok(Self(if matches!(caller, Caller::Admin) { Actor::Admin } else { Actor::Server }))
    }
}

impl FromRequestParts<App> for MetricsKey {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        if bearer(parts)?.is_some_and(|key| app.credentials.metrics.contain(key)) {
            return Ok(Self);
        }
        match <Caller as FromRequestParts<App>>::from_request_parts(parts, app).await? {
            Caller::Admin | Caller::Server => Ok(Self),
            Caller::Player(_) => Err(Error::Forbidden("this route needs the metrics key or the server key".to_owned())),
        }
    }
}

impl FromRequestParts<App> for AdminKey {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        match <Caller as FromRequestParts<App>>::from_request_parts(parts, app).await? {
            Caller::Admin => Ok(Self),
            _ => Err(Error::Forbidden("this route needs the admin key".to_owned())),
        }
    }
}
