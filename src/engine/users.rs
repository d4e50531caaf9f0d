//! Profiles, hiding and erasure.

use super::Engine;
use crate::{
    error::Result,
    rules::{Fault, json::small_object},
    store::users,
};

impl Engine {
    pub async fn set_profile(&self, user_id: &str, json: &str) -> Result<()> {
        let profile = small_object(json).map_err(|cause| Fault::new("profile", cause))?;
        self.write(&self.pools.admin, async |tx| users::set_profile(tx, user_id, &profile).await).await
    }

    pub async fn set_hidden(&self, user_id: &str, hidden: bool) -> Result<()> {
        self.write(&self.pools.admin, async |tx| users::set_hidden(tx, user_id, hidden).await).await
    }

    pub async fn erase_user(&self, user_id: &str) -> Result<()> {
        self.write(&self.pools.erasure, async |tx| users::erase(tx, user_id, self.clock.now()).await).await
    }
}
