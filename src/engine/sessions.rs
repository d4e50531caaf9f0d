//! Ending a console session for every instance and every copy of its cookie.

use super::Engine;
use crate::{error::Result, store::tickets};

impl Engine {
    pub async fn end_session(&self, id: &str) -> Result<()> {
        self.write(&self.pools.admin, async |tx| tickets::spend(tx, id, self.clock.now()).await.map(drop)).await
    }

    pub async fn has_session_ended(&self, id: &str) -> Result<bool> {
        Ok(self.pools.reads.run(async |conn| tickets::spent_on(conn, id).await).await?.is_some())
    }
}
