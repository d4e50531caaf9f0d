//! Who is calling: the admin, a server, or one player.

mod friends;
mod jwks;
mod throttle;
mod tokens;

use std::hint::black_box;

use subtle::ConstantTimeEq;

pub use self::{
    friends::MAX_FRIENDS,
    jwks::KeySet,
    throttle::Throttle,
    tokens::{Player, Tokens},
};
use crate::error::{Error, Result};

#[derive(Debug, Clone)]
pub enum Caller {
    Admin,
    Server,
    Player(Player),
}

/// The keys of one role. There may be several, so that they can be rotated.
pub struct Keys(pub Vec<String>);

impl Keys {
    /// Takes the same time wherever a wrong key first differs, and whichever key matches.
    pub fn contain(&self, offered: &str) -> bool {
        self.0.iter().fold(false, |found, key| black_box(found | bool::from(key.as_bytes().ct_eq(offered.as_bytes()))))
    }
}

pub struct Credentials {
    pub admin: Keys,
    pub server: Keys,
    pub support: Keys,
    pub metrics: Keys,
    pub tokens: Tokens,
}

impl Credentials {
    /// The support key and the metrics key are no callers, so a route is shut to them unless it asks for them itself.
    pub async fn identify(&self, bearer: &str) -> Result<Caller> {
        if self.admin.contain(bearer) {
            Ok(Caller::Admin)
        } else if self.server.contain(bearer) {
            Ok(Caller::Server)
        } else if self.support.contain(bearer) {
            Err(Error::Forbidden("the support key opens only the console; sign in with it at /console".to_owned()))
        } else if self.metrics.contain(bearer) {
            Err(Error::Forbidden("the metrics key opens only /metrics; this route needs another credential".to_owned()))
        } else if bearer.split('.').count() == 3 {
            self.tokens.verify(bearer).await.map(Caller::Player)
        } else {
            Err(Error::Unauthenticated("the credential is neither a known key nor a player token".to_owned()))
        }
    }
}
