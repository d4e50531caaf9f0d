//! Setting users' leagues by hand.

use serde_json::value::RawValue;

use super::Engine;
use crate::{
    error::{Error, Result},
    rules::placement,
    store::{boards, leagues},
};

impl Engine {
    /// Sets the league of each user's next new place, for all of them or none. Returns how many users that is.
    pub async fn place_users(&self, board: &str, placements: &[&RawValue]) -> Result<usize> {
        self.write(&self.pools.admin, async |tx| {
            let board = boards::named(tx, board).await?;
            let levels = placement::levels(placements, board.settings.leagues.as_deref().unwrap_or_default());
            let levels = levels.map_err(Error::Invalid)?;
            let users = levels.len();
            leagues::place(tx, &board, levels).await.map(|()| users)
        })
        .await
    }
}
