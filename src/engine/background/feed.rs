//! Keeps the feeds of overtakings, in three kinds of step. The first reads the change log and queues the groups that
//! have changed. The second compares those that are due, and the third deletes what is old.
//!
//! A step holds the feeds' lock and no board's, so a job holds up no feed, and writers pay nothing.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgConnection;

use super::{Progress, Round, Task};
use crate::{
    engine::Engine,
    error::{Error, Result},
    rules::{comparison::Comparison, notification::KEPT_FOR},
    store::{
        Board, BoardId, BoardPeriod, Change, Transaction, boards,
        feed::{
            self, Feed,
            comparisons::{self, Compared},
            items, queue,
        },
        locks, periods,
        users::merges,
    },
};

/// An erasure waits for the step under way, and so many are compared in about a fifth of a second.
const PLAYERS_PER_STEP: usize = 15_000;
const GROUPS_PER_STEP: usize = 500;

impl Engine {
    pub(super) async fn keep_feeds(&self, round: &mut Round, boards: &[Board]) -> Result<()> {
        let kept_since = self.clock.agreed() - KEPT_FOR;
        let find_work = async |conn: &mut PgConnection| feed::work(conn, self.clock.now(), kept_since).await;
        let mut found = self.look(find_work).await?;
        if boards.iter().any(|board| board.settings.notify_every.is_some()) || found.iter().any(|work| work.is_watching)
        {
            let step = self.with_feeds(async |tx| queue_changes(tx, self.clock.now()).await);
            self.step(round, Task::Notifications, BoardId::NONE, step).await;
            found = self.look(find_work).await?;
        }
        for work in found {
            if let Some(board) = boards.iter().find(|board| board.id == work.board_id && work.has_due_groups) {
                let step = self.with_feeds(async |tx| compare(tx, board, self.clock.now()).await);
                self.step(round, Task::Notifications, board.id, step).await;
            }
            if work.has_leftovers {
                let step = self.with_feeds(async |tx| {
                    let has_more = items::prune(tx, work.board_id, kept_since).await?;
                    Ok(if has_more { Progress::Worked } else { Progress::Idle })
                });
                self.step(round, Task::Notifications, work.board_id, step).await;
            }
        }
        Ok(())
    }

    async fn with_feeds(&self, work: impl AsyncFnOnce(&mut Transaction<'_>) -> Result<Progress>) -> Result<Progress> {
        let step = self.write(&self.pools.background, async |tx| {
            if !locks::try_feeds(tx).await? {
                return Ok(Progress::Waiting);
            }
            feed::prefer_indexes(tx).await?;
            work(tx).await
        });
        match step.await {
            Err(Error::Revised) => Ok(Progress::Worked),
            progress => progress,
        }
    }
}

/// The log is read before the periods, so a revision between the two shows in the next step.
async fn queue_changes(tx: &mut PgConnection, now: DateTime<Utc>) -> Result<Progress> {
    let changes = feed::read_log(tx).await?;
    let (mut feeds, mut progress) = (feed::watching(tx).await?, Progress::Idle);
    for board in boards::all(tx).await? {
        let Some(notify_every) = board.settings.notify_every.map(|seconds| seconds.get() as i32) else { continue };
        let own = feeds.iter().position(|feed| feed.board_id == board.id);
        let Some(period) = current_period(tx, &board, own.map(|index| &feeds[index]), now).await? else { continue };
        let feed = match own.map(|index| feeds.swap_remove(index)) {
            Some(feed) if feed.watches(&period) && feed.notify_every == notify_every => feed,
            _ => feed::watch(tx, &period, notify_every).await?,
        };
        progress = progress.max(queue_groups(tx, &feed, &period, changes.as_deref(), now).await?);
    }
    for feed in &feeds {
        feed::stop_watching(tx, feed).await?;
    }
    Ok(progress)
}

/// A clock that is behind does not take the feed back to a period that another has seen end.
async fn current_period(
    conn: &mut PgConnection,
    board: &Board,
    feed: Option<&Feed>,
    now: DateTime<Utc>,
) -> Result<Option<BoardPeriod>> {
    match feed.filter(|feed| feed.label > board.settings.calendar().at(now).label) {
        Some(ahead) => periods::find(conn, board.id, &ahead.label).await,
        None => periods::at(conn, board, now).await,
    }
}

/// Without `changes`, any group may have changed.
async fn queue_groups(
    tx: &mut PgConnection,
    feed: &Feed,
    period: &BoardPeriod,
    changes: Option<&[Change]>,
    now: DateTime<Utc>,
) -> Result<Progress> {
    let first_unseen = match changes {
        Some(changes) if !queue::add_changed(tx, feed, period, changes, now).await? => feed.next_group,
        _ => Some(0),
    };
    match first_unseen {
        Some(first) if !queue::add_from(tx, feed, period, first, now).await? => Ok(Progress::Waiting),
        _ => Ok(Progress::Idle),
    }
}

async fn compare(tx: &mut PgConnection, board: &Board, now: DateTime<Utc>) -> Result<Progress> {
    let Some(feed) = feed::watching(tx).await?.into_iter().find(|feed| feed.board_id == board.id) else {
        return Ok(Progress::Idle);
    };
    let period = current_period(tx, board, Some(&feed), now).await?;
    let Some(period) = period.filter(|period| feed.watches(period)) else { return Ok(Progress::Waiting) };
    let group_size = board.settings.target_size().map_or(1, |size| size.get() as usize);
    let limit = (PLAYERS_PER_STEP / group_size).clamp(1, GROUPS_PER_STEP);
    let (group_ids, changed_ats): (Vec<_>, Vec<_>) = queue::take(tx, &feed, limit, now).await?.into_iter().unzip();

    let groups = comparisons::load(tx, &feed, &period, &group_ids).await?;
    let begun = Vec::from_iter(groups.iter().map(|group| Comparison::new(&group.last, group.table.entries().iter())));
    let guests = merges::guests_of(tx, begun.iter().flat_map(Comparison::possible_heirs).collect()).await?;
    let compared = Vec::from_iter(groups.iter().zip(begun).map(|(group, comparison)| {
        let (state, items) = comparison.finish(&guests);
        Compared { group_id: group.id, state, items }
    }));
    comparisons::store(tx, &feed, &compared, now).await?;

    // Groups that are compared in a rush are all due again at once. So it rests between steps while there is time.
    let is_pressing = |changed_at: &DateTime<Utc>| now - *changed_at > TimeDelta::seconds(feed.notify_every.into()) / 2;
    Ok(match group_ids.len() == limit {
        true if changed_ats.iter().any(is_pressing) => Progress::Worked,
        true => Progress::Waiting,
        false => Progress::Idle,
    })
}
