//! Voids, merges and erasures, which change single users' scores beside events and background work.

use std::time::{Duration, Instant};

use serde_json::json;

use super::{Engine, Role, opt_outs::opt_out};
use crate::{
    error::{Error, Result},
    rules::{Fault, pruning::gone},
    store::{
        Actor, Board, BoardPeriod, Transaction, boards,
        events::{ledger::StoredEvent, voids},
        grouping::seats,
        locks, periods,
        pruning::{self, bases},
        scores::carry,
        users::{
            self, Subject,
            busy::{BUSY, Busy},
            merges::{self, Merge, Merged},
            opt_outs,
        },
    },
};

const VOIDS_AT_ONCE: usize = 50;
const AWAITS_CARRY: &str = "carry-over is still on its way through sealed periods";
const PAUSE: Duration = Duration::from_millis(200);

impl Engine {
    /// The user's events with this id, of one kind or of all, stop counting, and so do the copies that merges made.
    pub async fn void_event(&self, actor: Actor, user_id: &str, event_id: &str, kind: Option<&str>) -> Result<()> {
        self.void(actor, &[(user_id, event_id, kind)]).await
    }

    /// A few at a time, since their users' events wait meanwhile.
    pub async fn void_all(&self, actor: Actor, events: &[StoredEvent]) -> Result<()> {
        let names = Vec::from_iter(events.iter().map(|event| (&*event.user_id, &*event.event_id, Some(&*event.kind))));
        for names in names.chunks(VOIDS_AT_ONCE) {
            self.void(actor, names).await?;
        }
        Ok(())
    }

    async fn void(&self, actor: Actor, names: &[voids::EventName<'_>]) -> Result<()> {
        self.correct(async |tx, busy| {
            let mut families = Vec::new();
            for (user_id, ..) in names {
                families.push(merges::with_accounts(tx, user_id).await?);
            }
            locks::users(tx, &families.concat()).await?;
            let boards = boards::all(tx).await?;
            for (&name @ (user_id, event_id, kind), user_ids) in names.iter().zip(&families) {
                let voided = voids::mark(tx, name, user_ids, self.clock.now()).await?;
                if voided.is_empty() {
                    let of_kind = kind.map(|kind| format!(" of the kind {kind:?}")).unwrap_or_default();
                    let mut causes = vec![format!("the user {user_id:?} has no event {event_id:?}{of_kind}")];
                    causes.extend(pruning::read(tx).await?.pruned_before.map(gone));
                    return Err(Error::NotFound(causes.join("; ")));
                }
                for board in &boards {
                    for event in &voided {
                        let period = periods::at(tx, board, event.occurred_at).await?;
                        let Some(period) = period.filter(|period| busy.may_count(period, event)) else { continue };
                        if period.results.is_none() && !board.is_sealed(period.label()) {
                            busy.check(&period)?;
                            voids::rescore(tx, board, &period, &event.user_id).await?;
                            carry_forward(tx, busy, board, period, &event.user_id).await?;
                        }
                    }
                }
                let detail = json!({"event_id": event_id, "kind": kind});
                self.audit(actor).record(tx, "event.voided", Subject::User(user_id), detail).await?;
            }
            Ok(())
        })
        .await
    }

    /// The guest's events count for the user instead.
    pub async fn merge_user(&self, actor: Actor, user_id: &str, guest_id: &str) -> Result<Merged> {
        if user_id == guest_id {
            return Err(Fault::new("from", "is the user's own id; a user cannot be merged into themselves").into());
        }
        self.correct(async |tx, busy| {
            // The events would meet their own voided originals, and count for nobody.
            if merges::with_guests(tx, guest_id).await?.iter().any(|guest| guest == user_id) {
                let cause = format!("{user_id:?} has been merged into {guest_id:?}, which cannot be undone");
                return Err(Error::Conflict(cause));
            }
            locks::users(tx, &[user_id, guest_id]).await?;
            busy.check_users(tx, &[guest_id.to_owned()]).await?;
            let merge = Merge { user_id, guest_id, now: self.clock.now() };
            let was_merged = merge.record(tx).await?;
            let merged = merge.copy_events(tx).await?;
            merge.inherit_details(tx).await?;
            let open = periods::open_for(tx, guest_id).await?;
            seats::lock_counters(tx, &open).await?;
            let left = opt_outs::boards_of(tx, guest_id).await?;
            for board in boards::all(tx).await? {
                if left.contains(&board.id) {
                    opt_out(tx, busy, self.audit(actor), &board, user_id).await?;
                }
                let level = merge.league_of_guest(tx, &board, was_merged).await?;
                merge_scores(tx, busy, &board, &open, merge).await?;
                merge.inherit_league(tx, &board, level).await?;
            }
            self.audit(actor).record(tx, "user.merged", Subject::Merge { user_id, guest_id }, json!(merged)).await?;
            Ok(merged)
        })
        .await
    }

    /// The guests who were merged into the user go too.
    pub async fn erase_user(&self, actor: Actor, user_id: &str) -> Result<()> {
        // Outside the transaction, which must not wait for Redis.
        let expected = self.pools.admin.run(async |conn| merges::with_guests(conn, user_id).await).await?;
        self.rankings.before_erasing(&expected).await;
        self.correct(async |tx, busy| {
            let user_ids = merges::with_guests(tx, user_id).await?;
            locks::feeds(tx).await?;
            locks::users(tx, &user_ids).await?;
            busy.check_users(tx, &user_ids).await?;
            for user_id in &user_ids {
                users::erase(tx, user_id, self.clock.now()).await?;
            }
            self.audit(actor).record(tx, "user.erased", Subject::Erased, json!({"guests": user_ids.len() - 1})).await
        })
        .await
    }

    /// Tries again for as long as `work` meets a busy period. Between tries it holds nothing, not even a connection.
    pub(super) async fn correct<T>(
        &self,
        work: impl AsyncFnOnce(&mut Transaction<'_>, &mut Busy) -> Result<T> + Clone,
    ) -> Result<T> {
        let (db, started, mut busy) = (&self.pools.corrections, Instant::now(), Busy::default());
        loop {
            // One at a time may keep the connection to queue for a period, so that those who need not wait get it too.
            let (queuing, work) = (busy.has_waited().then(|| self.queuing.try_lock().ok()).flatten(), work.clone());
            let attempt = self.write(db, async |tx| {
                busy.take_turn(tx, queuing.is_some()).await?;
                work(tx, &mut busy).await
            });
            match attempt.await {
                // A command has no time limit, and there may be no server to do this.
                Err(Error::Overloaded(AWAITS_CARRY)) if self.role == Role::Command => {
                    self.finish_carry().await?;
                    tokio::time::sleep(PAUSE).await
                }
                Err(Error::Overloaded(BUSY | AWAITS_CARRY)) if started.elapsed() < db.time_limit => {
                    // One who queues has just waited in PostgreSQL, and would miss a turn by pausing.
                    tokio::time::sleep(if queuing.is_some() { Duration::ZERO } else { PAUSE }).await
                }
                // A job may have given a period a new id, which this instance's readers must know too.
                Ok(outcome) => return self.rankings.catch_up().await.map(|()| outcome),
                failure => return failure,
            }
        }
    }
}

/// `open` has the guest's periods that are not final, on all boards.
async fn merge_scores(
    tx: &mut Transaction<'_>,
    busy: &mut Busy,
    board: &Board,
    open: &[BoardPeriod],
    merge: Merge<'_>,
) -> Result<()> {
    let (mut changed, mut has_last_seat) = (Vec::new(), false);
    // Unlike a final period, a sealed one may have yet to get its carry, and with it what the guest hands on.
    if board.sealed_through > board.final_through
        && carry::sources(tx, board, "", merge.now, Some(1)).await?.iter().any(|source| *source < board.sealed_through)
    {
        return Err(Error::Overloaded(AWAITS_CARRY));
    }
    if let Some(last_fixed) = periods::find(tx, board.id, (&board.final_through).max(&board.sealed_through)).await?
        && merge.transfer_carry(tx, &last_fixed).await?
    {
        changed.push(last_fixed);
    }
    for period in open.iter().filter(|period| period.board_id == board.id && !board.is_sealed(period.label())) {
        has_last_seat = merge.move_score(tx, period, has_last_seat).await?;
        bases::hand_over(tx, board, period, merge.user_id, merge.guest_id).await?;
        voids::rescore(tx, board, period, merge.user_id).await?;
        changed.push(period.clone());
    }
    for period in changed {
        carry_forward(tx, busy, board, period, merge.user_id).await?;
    }
    Ok(())
}

/// Brings one user's carry up to date in the periods after `source`, so that the next read shows it.
async fn carry_forward(
    tx: &mut Transaction<'_>,
    busy: &mut Busy,
    board: &Board,
    mut source: BoardPeriod,
    user_id: &str,
) -> Result<()> {
    while let Some(next) = board.settings.calendar().after(&source.bounds).filter(|_| source.feeds_next)
        && let Some(target) = periods::find(tx, board.id, &next.label).await?
    {
        busy.check(&target)?;
        if !carry::carry_users(tx, &source, &target, vec![user_id.to_owned()]).await? {
            break;
        }
        source = target;
    }
    Ok(())
}
