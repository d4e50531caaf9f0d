//! Setting users' leagues by hand.

use serde_json::{json, value::RawValue};

use super::Engine;
use crate::{
    error::{Error, Result},
    rules::placement,
    store::{Actor, boards, grouping::leagues, users::Subject},
};

impl Engine {
    /// Sets the league of each user's next new place, for all of them or none. Returns how many users that is.
    pub async fn place_users(&self, actor: Actor, board: &str, placements: &[&RawValue]) -> Result<usize> {
        self.write(&self.pools.admin, async |tx| {
            let board = boards::named(tx, board).await?;
            let leagues = board.settings.leagues.as_deref().unwrap_or_default();
            let levels = placement::levels(placements, &board.name, leagues).map_err(Error::Invalid)?;
            let entries = levels.iter().map(|(user_id, level)| {
                (Subject::User(user_id), json!({"board": board.name, "league": leagues[*level as usize].name}))
            });
            self.audit(actor).record_all(tx, "user.placed", entries.collect()).await?;
            let users = levels.len();
            leagues::place(tx, &board, levels).await.map(|()| users)
        })
        .await
    }
}
