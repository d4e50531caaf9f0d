//! Profiles, hiding, voiding and erasure.

use super::Engine;
use crate::{
    error::{Error, Result},
    rules::{Fault, json::small_object},
    store::{
        Transaction,
        boards::{self, Board},
        carry, locks,
        periods::{self, BoardPeriod},
        users, voids,
    },
};

impl Engine {
    pub async fn set_profile(&self, user_id: &str, json: &str) -> Result<()> {
        let profile = small_object(json).map_err(|cause| Fault::new("profile", cause))?;
        self.write(&self.pools.admin, async |tx| users::set_profile(tx, user_id, &profile).await).await
    }

    pub async fn set_hidden(&self, user_id: &str, hidden: bool) -> Result<()> {
        self.write(&self.pools.admin, async |tx| users::set_hidden(tx, user_id, hidden).await).await
    }

    /// The user's events with this id, of one kind or of all, stop counting in every period that is not final.
    pub async fn void_event(&self, user_id: &str, event_id: &str, kind: Option<&str>) -> Result<()> {
        self.write(&self.pools.erasure, async |tx| {
            locks::all_boards(tx).await?;
            locks::users(tx, &[user_id]).await?;
            let occurred_ats = voids::mark(tx, user_id, event_id, kind, self.clock.now()).await?;
            if occurred_ats.is_empty() {
                let of_kind = kind.map(|kind| format!(" of the kind {kind:?}")).unwrap_or_default();
                return Err(Error::NotFound(format!("the user {user_id:?} has no event {event_id:?}{of_kind}")));
            }
            for board in boards::all(tx).await? {
                let periods = periods::scored_at(tx, &board, user_id, &occurred_ats).await?;
                for period in periods.iter().filter(|period| period.results.is_none()) {
                    voids::rescore(tx, &board, period, user_id).await?;
                    carry_forward(tx, &board, period.clone(), user_id).await?;
                }
            }
            Ok(())
        })
        .await
    }

    pub async fn erase_user(&self, user_id: &str) -> Result<()> {
        self.write(&self.pools.erasure, async |tx| users::erase(tx, user_id, self.clock.now()).await).await
    }
}

/// Brings one user's carry up to date in the periods after `source`, so that the next read shows it.
async fn carry_forward(tx: &mut Transaction<'_>, board: &Board, mut source: BoardPeriod, user_id: &str) -> Result<()> {
    while let Some(next) = board.settings.calendar().after(&source.bounds).filter(|_| source.feeds_next)
        && let Some(target) = periods::find(tx, board.id, &next.label).await?
        && carry::carry_users(tx, &source, &target, vec![user_id.to_owned()]).await?
    {
        source = target;
    }
    Ok(())
}
