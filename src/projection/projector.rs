//! Follows the change log into Redis, and builds the groups that readers ask for.

use std::{
    collections::{BTreeSet, HashMap},
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};

use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::{
    RETRY, Redis,
    term::{Term, USERS_PER_WRITE, Write},
};
use crate::{
    error::Error,
    rules::{order::Score, table::Rows},
    store::{
        Change, Connector, Db, GroupKey, PeriodId, ScoreKey,
        changes::{self, Position, is_alias},
        periods, scores,
    },
};

const TURN: Duration = Duration::from_millis(100);
/// Readers learn of a change a moment after the projector, and need a position later than that.
const BUSY_FOR: Duration = Duration::from_secs(1);
/// How often an idle projector renews its lease.
const IDLE_GAP: Duration = Duration::from_secs(1);
/// The same while others use the PostgreSQL server: their commits make the position look old.
const SHARED_IDLE_GAP: Duration = Duration::from_millis(500);
/// How often it writes even so, which keeps the last write's number from expiring.
const LONGEST_WRITE_GAP: Duration = Duration::from_secs(60);
const GROUPS_PER_BUILD: usize = 200;
const DATABASE_TIME_LIMIT: Duration = Duration::from_secs(30);

/// Groups that are being copied to Redis beside the projector's turns.
struct Build {
    /// The copies include everything up to here; later changes are applied again at the end.
    since: Position,
    copying: AbortOnDropHandle<anyhow::Result<Vec<GroupKey>>>,
}

/// Stands for election, and projects while elected, for as long as it is polled.
pub async fn project(redis: &Arc<Redis>, database: &Connector) {
    let db = database.pool(2, DATABASE_TIME_LIMIT);
    loop {
        let error = match Term::win(redis).await {
            Ok(term) => {
                tracing::info!("this instance now projects to Redis");
                let Err(error) = serve(Arc::new(term), &db).await;
                tracing::warn!(error = format!("{error:#}"), "this instance no longer projects to Redis");
                error
            }
            Err(error) => error,
        };
        if let Some(error) = error.downcast_ref() {
            redis.failed(error);
        }
        sleep(RETRY).await;
    }
}

async fn serve(term: Arc<Term>, db: &Db) -> anyhow::Result<Infallible> {
    let mut position = db.run(async |conn| changes::since(conn, None, &[]).await).await?.position;
    let mut build: Option<Build> = None;
    let mut told = position.snapshot.clone();
    term.advance(&told).await?;
    let [mut told_at, mut changed_at, mut written_at] = [Instant::now(); 3];
    loop {
        let mut built = Vec::new();
        if let Some(Build { since, copying }) = build.take_if(|build| build.copying.is_finished()) {
            (built, position) = (copying.await??, since);
        }

        let news = db.run(async |conn| changes::since(conn, Some(&position), &[]).await).await?;
        position = news.position;
        let changes = news.changes.context("the change log has moved on too far")?;
        if !changes.is_empty() || !built.is_empty() {
            changed_at = Instant::now();
        }
        refresh(&term, db, &touched_users(&term, db, changes).await?, &built).await?;
        term.write(built.iter().map(|group| term.complete(*group)).collect()).await?;

        let gap = match position.snapshot == told {
            true => IDLE_GAP,
            false if changed_at.elapsed() < BUSY_FOR => Duration::ZERO,
            false => SHARED_IDLE_GAP,
        };
        if told_at.elapsed() >= gap {
            (told, told_at) = (position.snapshot.clone(), Instant::now());
            term.advance(&told).await?;
        }
        if written_at.elapsed() >= LONGEST_WRITE_GAP {
            written_at = Instant::now();
            term.write(vec![Write::default()]).await?;
        }

        if build.is_none() {
            let groups = term.take_wanted(GROUPS_PER_BUILD).await?;
            build = (!groups.is_empty()).then(|| Build {
                copying: AbortOnDropHandle::new(tokio::spawn(copy(term.clone(), db.clone(), groups))),
                since: position.clone(),
            });
        }
        sleep(TURN).await;
    }
}

/// The users whose rows may have changed, by group. A rebuild or regroup needs no handling:
/// it raises the period's revision, and readers ask for groups under new keys.
async fn touched_users(
    term: &Term,
    db: &Db,
    changes: Vec<Change>,
) -> anyhow::Result<HashMap<GroupKey, BTreeSet<String>>> {
    let (mut rows, mut everywhere) = (Vec::new(), Vec::new());
    for change in changes {
        match change {
            Change::Scores(_) | Change::Batch(_) => rows.extend(change.score_keys().into_iter().cloned()),
            Change::Users(user_ids) => everywhere.extend(user_ids),
            Change::Periods(_) | Change::Boards => {}
        }
    }
    if !everywhere.is_empty() {
        rows.extend(db.run(async |conn| scores::of_users_everywhere(conn, &everywhere).await).await?);
    }
    let mut touched: HashMap<GroupKey, BTreeSet<String>> = HashMap::new();
    if rows.is_empty() {
        return Ok(touched);
    }
    let period_ids: Vec<PeriodId> = rows.iter().map(|key| key.period_id).collect::<BTreeSet<_>>().into_iter().collect();
    let periods = db.run(async |conn| periods::by_ids(conn, &period_ids).await).await?;
    let periods: HashMap<PeriodId, _> = periods.iter().map(|period| (period.id, period)).collect();
    for ScoreKey { period_id, mut user_id, group_id: named } in rows {
        let Some(period) = periods.get(&period_id) else { continue };
        if is_alias(&user_id) {
            user_id = term.erased_user(&user_id).await?.unwrap_or(user_id);
        }
        ensure!(named.is_some() || !is_alias(&user_id), "a user was erased before their change was read");
        match period.group_of(&user_id, named).map(|group_id| period.key(group_id)) {
            Some(group) if is_alias(&user_id) => term.write(vec![term.discard(group)]).await?,
            Some(group) => drop(touched.entry(group).or_default().insert(user_id)),
            None => {}
        }
    }
    Ok(touched)
}

/// Copies the present rows of touched users into those groups that Redis has. It copies state,
/// not differences, so doing it twice is harmless.
async fn refresh(
    term: &Term,
    db: &Db,
    touched: &HashMap<GroupKey, BTreeSet<String>>,
    built: &[GroupKey],
) -> anyhow::Result<()> {
    let groups: Vec<GroupKey> = touched.keys().copied().collect();
    let mut by_period: HashMap<PeriodId, Vec<(GroupKey, &str)>> = HashMap::new();
    for (group, completed) in groups.iter().zip(term.completed(&groups).await?) {
        if completed || built.contains(group) {
            let users = touched[group].iter().map(|user_id| (*group, user_id.as_str()));
            by_period.entry(group.period_id).or_default().extend(users);
        }
    }
    for (period_id, users) in by_period {
        for users in users.chunks(USERS_PER_WRITE) {
            let user_ids: Vec<&str> = users.iter().map(|(_, user_id)| *user_id).collect();
            let rows = db.run(async |conn| scores::of_users(conn, period_id, None, &user_ids).await).await?;
            let seated = db.run(async |conn| scores::seat_groups(conn, period_id, &user_ids).await).await?;
            term.write(replacements(term, users, &rows, &seated)).await?;
        }
    }
    Ok(())
}

fn replacements(
    term: &Term,
    users: &[(GroupKey, &str)],
    rows: &Rows,
    seated: &HashMap<String, Option<u32>>,
) -> Vec<Write> {
    let present: HashMap<&str, (&Score, bool)> = rows.iter().map(|row| (&*row.0.user_id, row)).collect();
    let writes = users.chunk_by(|a, b| a.0 == b.0).map(|members| {
        let user_ids: Vec<&str> = members.iter().map(|(_, user_id)| *user_id).collect();
        // In a divided period a user may have gone to another group since.
        let is_here =
            |user_id: &&&str| seated.get(**user_id).is_none_or(|group_id| *group_id == Some(members[0].0.group_id));
        let scores: Vec<(&Score, bool)> =
            user_ids.iter().filter(is_here).filter_map(|user_id| present.get(user_id).copied()).collect();
        term.put(members[0].0, &user_ids, &scores)
    });
    writes.collect()
}

/// Returns the groups that it copied: those whose periods have not been revised since they were asked for.
async fn copy(term: Arc<Term>, db: Db, groups: Vec<GroupKey>) -> anyhow::Result<Vec<GroupKey>> {
    let mut copied = Vec::new();
    for group in groups {
        let rows = match db.run(async |conn| scores::of_whole_group(conn, group).await).await {
            Err(Error::Revised) => continue,
            rows => rows?,
        };
        let scores: Vec<(&Score, bool)> = rows.iter().collect();
        term.write(vec![term.start(group)]).await?;
        for chunk in scores.chunks(USERS_PER_WRITE) {
            term.write(vec![term.put(group, &[], chunk)]).await?;
        }
        copied.push(group);
    }
    Ok(copied)
}
