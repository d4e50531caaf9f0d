//! Ending a console session for every instance and every copy of its cookie.

use crate::{engine::Engine, error::Result, store::console::nonces};

impl Engine {
    pub async fn end_session(&self, id: &str) -> Result<()> {
        self.write(&self.pools.admin, async |tx| nonces::spend(tx, id, self.clock.real().now()).await.map(drop)).await
    }

    pub async fn has_session_ended(&self, id: &str) -> Result<bool> {
        Ok(self.pools.reads.run(async |conn| nonces::spent_on(conn, id).await).await?.is_some())
    }
}
