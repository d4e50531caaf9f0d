//! Periods: opening them with their number of groups, and changing that number.

use std::{collections::BTreeMap, num::NonZeroU32};

use sqlx::{FromRow, PgConnection, Row, postgres::PgRow, types::Json};

use super::{
    begin,
    boards::{self, Board},
    changes::{self, Change},
    locks,
};
use crate::{
    error::{Error, Result},
    rules::{Number, group::group_of, period::Span, policy::Policy},
};

/// How many groups are counted to size a new period. Up to this many, the count is exact.
const SIZING_SAMPLE: u32 = 4_096;

macro_rules! select_periods {
    ($rest:literal) => {
        concat!("SELECT *, carry_over::double precision AS share FROM weekboard.board_periods ", $rest)
    };
}

#[derive(Debug, Clone)]
pub struct Period {
    pub id: i32,
    pub span: Span,
    pub total_groups: NonZeroU32,
    pub split_size: Option<NonZeroU32>,
    pub policy: Policy,
    pub carry_over: Number,
    pub hears_from: i32,
    pub revision: i32,
    pub feeds_next: bool,
    pub backlog_queued: bool,
}

/// Names one group's scores under one set of rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct GroupKey {
    pub period_id: i32,
    pub revision: i32,
    pub group_id: u32,
}

impl Period {
    /// The period as `board` would open it for so many players, with an id that no score has.
    pub fn unopened(board: &Board, span: Span, players: u64) -> Self {
        let settings = &board.settings;
        Self {
            id: 0,
            span,
            total_groups: settings.groups_for(players),
            split_size: settings.target_size().filter(|_| settings.auto_split),
            policy: settings.policy.clone(),
            carry_over: settings.carry_over,
            hears_from: board.hears_from,
            revision: 0,
            feeds_next: false,
            backlog_queued: false,
        }
    }

    pub fn group_of(&self, user_id: &str) -> u32 {
        group_of(user_id, &self.span.label, self.total_groups)
    }

    pub fn key(&self, group_id: u32) -> GroupKey {
        GroupKey { period_id: self.id, revision: self.revision, group_id }
    }

    /// `total_groups` as the `integer` that it is in SQL.
    pub fn groups(&self) -> i32 {
        self.total_groups.get() as i32
    }
}

impl FromRow<'_, PgRow> for Period {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let count = |column| row.try_get::<Option<i32>, _>(column).map(|n| NonZeroU32::new(n.unwrap_or(0) as u32));
        Ok(Self {
            id: row.try_get("id")?,
            span: Span::from_row(row)?,
            total_groups: count("total_groups")?.unwrap_or(NonZeroU32::MIN),
            split_size: count("split_size")?,
            policy: row.try_get::<Json<Policy>, _>("policy")?.0,
            carry_over: Number(row.try_get("share")?),
            hears_from: row.try_get("hears_from")?,
            revision: row.try_get("revision")?,
            feeds_next: row.try_get("feeds_next")?,
            backlog_queued: row.try_get("backlog_queued")?,
        })
    }
}

pub async fn find(conn: &mut PgConnection, board_id: i32, label: &str) -> Result<Option<Period>> {
    let query = sqlx::query_as(select_periods!("WHERE board_id = $1 AND label = $2"));
    Ok(query.bind(board_id).bind(label).fetch_optional(conn).await?)
}

/// The period as it is, or as it would be if it opened now.
pub async fn find_or_imagine(conn: &mut PgConnection, board: &Board, span: &Span) -> Result<Period> {
    match find(conn, board.id, &span.label).await? {
        Some(period) => Ok(period),
        None => imagine(conn, board, span, 0).await,
    }
}

pub async fn by_ids(conn: &mut PgConnection, ids: &[i32]) -> Result<Vec<Period>> {
    Ok(sqlx::query_as(select_periods!("WHERE id = ANY ($1)")).bind(ids).fetch_all(conn).await?)
}

/// The board's periods that are open and kept, oldest first.
pub async fn of_board(conn: &mut PgConnection, board: &Board) -> Result<Vec<Period>> {
    let query = sqlx::query_as(select_periods!("WHERE board_id = $1 AND label >= $2 ORDER BY label"));
    Ok(query.bind(board.id).bind(&board.kept_from).fetch_all(conn).await?)
}

/// A period to open, and how many users an import is about to bring to it.
pub struct Opening {
    pub span: Span,
    pub arriving: u64,
}

pub async fn open_one(conn: &mut PgConnection, board: &Board, span: &Span) -> Result<Period> {
    let opened = open(conn, board.id, [Opening { span: span.clone(), arriving: 0 }]).await?;
    opened.into_iter().next().ok_or_else(|| Error::no_board(&board.name))
}

/// Returns the periods, opening those that are new. When instances race, the first insert fixes
/// the rules and the others read them. Returns none if the board has been deleted.
pub async fn open(
    conn: &mut PgConnection,
    board_id: i32,
    openings: impl IntoIterator<Item = Opening>,
) -> Result<Vec<Period>> {
    // Inserting in label order keeps racing transactions from deadlocking.
    let mut missing: BTreeMap<String, Opening> =
        openings.into_iter().map(|opening| (opening.span.label.clone(), opening)).collect();
    let labels: Vec<String> = missing.keys().cloned().collect();
    let select =
        || sqlx::query_as(select_periods!("WHERE board_id = $1 AND label = ANY ($2)")).bind(board_id).bind(&labels);
    let found: Vec<Period> = select().fetch_all(&mut *conn).await?;
    for period in &found {
        missing.remove(&period.span.label);
    }
    if missing.is_empty() {
        return Ok(found);
    }

    let mut tx = begin(conn).await?;
    locks::share_intake(&mut tx).await?;
    let Some(board) = boards::by_id(&mut tx, board_id).await? else { return Ok(Vec::new()) };
    for opening in missing.values() {
        let period = imagine(&mut tx, &board, &opening.span, opening.arriving).await?;
        insert(&mut tx, &board, &period).await?;
    }
    let periods = select().fetch_all(&mut *tx).await?;
    tx.commit().await?;
    Ok(periods)
}

/// Sizes a period for the most players in view: those arriving, or in either period before it.
async fn imagine(conn: &mut PgConnection, board: &Board, span: &Span, arriving: u64) -> Result<Period> {
    Ok(Period::unopened(board, span.clone(), arriving.max(players_before(conn, board, span).await?)))
}

/// The players of the larger of the two periods before `span`, if the board's groups depend on that.
pub async fn players_before(conn: &mut PgConnection, board: &Board, span: &Span) -> Result<u64> {
    let mut players = 0;
    if board.settings.target_size().is_some() {
        let earlier: Vec<Span> = board.settings.calendar().backward(span.clone()).skip(1).take(2).collect();
        for span in earlier {
            if let Some(period) = find(conn, board.id, &span.label).await? {
                players = players.max(estimate_players(conn, &period, SIZING_SAMPLE).await?);
            }
        }
    }
    Ok(players)
}

/// Counts the first `sample` groups and scales up: the hash makes them a random sample.
pub async fn estimate_players(conn: &mut PgConnection, period: &Period, sample: u32) -> Result<u64> {
    let sample = sample.min(period.total_groups.get());
    let counted: i64 =
        sqlx::query_scalar("SELECT count(*) FROM weekboard.scores WHERE period_id = $1 AND group_id < $2")
            .bind(period.id)
            .bind(sample as i32)
            .fetch_one(conn)
            .await?;
    Ok(counted as u64 * u64::from(period.total_groups.get()) / u64::from(sample))
}

async fn insert(tx: &mut PgConnection, board: &Board, period: &Period) -> Result<()> {
    let calendar = board.settings.calendar();
    sqlx::query(
        "INSERT INTO weekboard.board_periods (board_id, label, previous_label, next_label, starts_at, ends_at, \
             total_groups, split_size, policy, carry_over, hears_from) \
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10::text::numeric, $11) ON CONFLICT DO NOTHING",
    )
    .bind(board.id)
    .bind(&period.span.label)
    .bind(calendar.before(&period.span).map(|span| span.label))
    .bind(calendar.after(&period.span).map(|span| span.label))
    .bind(period.span.starts_at)
    .bind(period.span.ends_at)
    .bind(period.groups())
    .bind(period.split_size.map(|size| size.get() as i32))
    .bind(Json(&period.policy))
    .bind(period.carry_over.to_string())
    .bind(period.hears_from)
    .execute(tx)
    .await?;
    Ok(())
}

/// Moves every user at once: `group_id` is generated from the number written here.
pub async fn regroup(tx: &mut PgConnection, period: Period, total_groups: NonZeroU32) -> Result<()> {
    let period = Period { total_groups, ..period };
    locks::period(tx, period.id).await?;
    sqlx::query(
        "UPDATE weekboard.scores SET total_groups = $2 WHERE period_id = $1 AND group_id IS NOT NULL AND total_groups <> $2",
    )
    .bind(period.id)
    .bind(period.groups())
    .execute(&mut *tx)
    .await?;
    revise(tx, &period).await
}

/// Stores a period's changed rules, and tells writers and caches.
pub(super) async fn revise(tx: &mut PgConnection, period: &Period) -> Result<()> {
    sqlx::query(
        "UPDATE weekboard.board_periods SET total_groups = $2, policy = $3, carry_over = $4::text::numeric, \
             hears_from = $5, revision = revision + 1 WHERE id = $1",
    )
    .bind(period.id)
    .bind(period.groups())
    .bind(Json(&period.policy))
    .bind(period.carry_over.to_string())
    .bind(period.hears_from)
    .execute(&mut *tx)
    .await?;
    changes::log(tx, &Change::Periods(vec![period.id])).await?;
    changes::bump_rules_version(tx).await.map(drop)
}
