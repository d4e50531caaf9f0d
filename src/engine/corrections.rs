//! Voids and merges, which rescore single users in the periods that are not final.

use serde_json::json;

use super::Engine;
use crate::{
    error::{Error, Result},
    rules::Fault,
    store::{
        Transaction,
        boards::{self, Board, BoardPeriod, periods},
        connection::locks,
        events::{ledger::StoredEvent, voids},
        grouping::seats,
        scores::carry,
        users::{
            Actor, Subject,
            merges::{self, Merge, Merged},
        },
    },
};

const VOIDS_AT_ONCE: usize = 50;

impl Engine {
    /// The user's events with this id, of one kind or of all, stop counting.
    pub async fn void_event(&self, actor: Actor, user_id: &str, event_id: &str, kind: Option<&str>) -> Result<()> {
        self.correct(async |tx| {
            locks::all_boards(tx).await?;
            locks::users(tx, &[user_id]).await?;
            self.void(tx, actor, user_id, event_id, kind).await
        })
        .await
    }

    /// A few at a time, since their users' events wait meanwhile.
    pub async fn void_all(&self, actor: Actor, events: &[&StoredEvent]) -> Result<()> {
        for events in events.chunks(VOIDS_AT_ONCE) {
            self.correct(async |tx| {
                locks::all_boards(tx).await?;
                locks::users(tx, &Vec::from_iter(events.iter().map(|event| event.user_id.as_str()))).await?;
                for StoredEvent { user_id, event_id, kind, .. } in events {
                    self.void(tx, actor, user_id, event_id, Some(kind)).await?;
                }
                Ok(())
            })
            .await?;
        }
        Ok(())
    }

    async fn void(
        &self,
        tx: &mut Transaction<'_>,
        actor: Actor,
        user_id: &str,
        event_id: &str,
        kind: Option<&str>,
    ) -> Result<()> {
        let occurred_ats = voids::mark(tx, user_id, event_id, kind, self.clock.now()).await?;
        if occurred_ats.is_empty() {
            let of_kind = kind.map(|kind| format!(" of the kind {kind:?}")).unwrap_or_default();
            return Err(Error::NotFound(format!("the user {user_id:?} has no event {event_id:?}{of_kind}")));
        }
        for board in boards::all(tx).await? {
            for period in periods::open_for(tx, user_id).await?.into_iter().filter(|period| period.board_id == board.id)
            {
                if occurred_ats.iter().any(|occurred_at| period.bounds.contains(*occurred_at)) {
                    voids::rescore(tx, &board, &period, user_id).await?;
                    carry_forward(tx, &board, period, user_id).await?;
                }
            }
        }
        let detail = json!({"event_id": event_id, "kind": kind});
        self.audit(actor).record(tx, "event.voided", Subject::User(user_id), detail).await
    }

    /// The guest's events count for the user instead.
    pub async fn merge_user(&self, actor: Actor, user_id: &str, guest_id: &str) -> Result<Merged> {
        if user_id == guest_id {
            return Err(Fault::new("from", "is the user's own id; a user cannot be merged into themselves").into());
        }
        let merge = Merge { user_id, guest_id };
        self.correct(async |tx| {
            locks::all_boards(tx).await?;
            // The events would meet their own voided originals, and count for nobody.
            if merges::with_guests(tx, guest_id).await?.iter().any(|guest| guest == user_id) {
                return Err(Error::Conflict(format!(
                    "{user_id:?} has been merged into {guest_id:?}, which cannot be undone"
                )));
            }
            locks::users(tx, &[user_id, guest_id]).await?;
            let was_merged = merge.record(tx).await?;
            let merged = merge.copy_events(tx, self.clock.now()).await?;
            let open = periods::open_for(tx, guest_id).await?;
            seats::lock_counters(tx, &open).await?;
            for board in boards::all(tx).await? {
                let open = open.iter().filter(|period| period.board_id == board.id).cloned().collect();
                merge_on(tx, &board, open, merge, was_merged).await?;
            }
            merge.inherit_profile_and_hiding(tx).await?;
            self.audit(actor).record(tx, "user.merged", Subject::Merge { user_id, guest_id }, json!(merged)).await?;
            Ok(merged)
        })
        .await
    }

    async fn correct<T>(&self, work: impl AsyncFnOnce(&mut Transaction<'_>) -> Result<T>) -> Result<T> {
        let outcome = self.write(&self.pools.erasure, work).await?;
        // A job that it waited for may have given a period a new id, which this instance's readers must know too.
        self.rankings.catch_up().await.map(|()| outcome)
    }
}

async fn merge_on(
    tx: &mut Transaction<'_>,
    board: &Board,
    mut open: Vec<BoardPeriod>,
    merge: Merge<'_>,
    was_merged: bool,
) -> Result<()> {
    let (level, mut has_last_seat) = (merge.league_of_guest(tx, board, was_merged).await?, false);
    for period in &open {
        has_last_seat = merge.move_score(tx, period, has_last_seat).await?;
        voids::rescore(tx, board, period, merge.user_id).await?;
    }
    if let Some(last_final) = periods::find(tx, board.id, &board.final_through).await?
        && merge.transfer_carry(tx, &last_final).await?
    {
        open.insert(0, last_final);
    }
    for period in open {
        carry_forward(tx, board, period, merge.user_id).await?;
    }
    merge.inherit_league(tx, board, level).await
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
