//! Who is signed in, by the key that they gave.

use crate::{
    engine::Actor,
    interfaces::auth::{Credentials, Keys},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Admin,
    /// Reads, hides and voids.
    Support,
}

impl Role {
    pub const ALL: [Self; 2] = [Self::Admin, Self::Support];

    pub fn keys(self, credentials: &Credentials) -> &Keys {
        match self {
            Self::Admin => &credentials.admin,
            Self::Support => &credentials.support,
        }
    }

    pub fn is_admin(self) -> bool {
        self == Self::Admin
    }

    pub fn actor(self) -> Actor {
        match self {
            Self::Admin => Actor::Console,
            Self::Support => Actor::Support,
        }
    }
}
