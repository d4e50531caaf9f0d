//! The periods that boards have opened, each with the rules that it keeps.

use std::num::NonZeroU32;

use chrono::{DateTime, Utc};
use sqlx::{FromRow, PgConnection, types::Json};

use super::{Board, recorded};
use crate::{
    error::Result,
    rules::{
        Number,
        division::{Division, GroupRange},
        event::Event,
        filter::Filter,
        idleness::Idleness,
        league::Quota,
        order::{Order, Ties},
        period::Period,
        policy::Policy,
        scoring::Scoring,
    },
    store::{BoardId, Change, PeriodId, RulesVersion, Sql, Transaction, changes, schema, sql_file, sql_text},
};

#[derive(Debug, Clone)]
pub struct BoardPeriod {
    pub id: PeriodId,
    pub board_id: BoardId,
    pub bounds: Period,
    pub total_groups: NonZeroU32,
    pub split_size: Option<NonZeroU32>,
    pub policy: Policy,
    /// When each of its days but the first starts; empty until its policy has a daily cap.
    pub day_starts: Vec<DateTime<Utc>>,
    pub carry_over: Number,
    pub filter: Filter,
    pub order: Order,
    /// The board's, or before all once the period has been rebuilt from the whole ledger.
    pub first_version: RulesVersion,
    pub revision: i32,
    /// The feed compares ranks only within one.
    pub generation: i32,
    pub feeds_next: bool,
    pub backlog_queued: bool,
    /// `None` without waves, leagues and segments. With them, `total_groups` means nothing: each range has its own.
    pub division: Option<Division>,
    /// `None` until it is final.
    pub results: Option<Results>,
}

#[derive(Debug, Clone, Copy)]
pub struct Results {
    /// Events and voids from this version on came after the close.
    pub closed_version: RulesVersion,
    /// 1, and one more for each reopening.
    pub version: i32,
}

/// Names one group's scores under one set of rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct GroupKey {
    pub period_id: PeriodId,
    pub revision: i32,
    pub group_id: u32,
    pub order: Order,
}

impl BoardPeriod {
    /// The period as `board` would open it for so many players in each league.
    pub fn unopened(board: &Board, bounds: Period, players: &[u64]) -> Self {
        let settings = &board.settings;
        let previous_is_final = settings.calendar().before(&bounds).is_some_and(|before| board.is_final(&before.label));
        let period = Self {
            id: PeriodId::UNOPENED,
            board_id: board.id,
            total_groups: settings.groups_for(players.first().copied().unwrap_or_default()),
            division: settings.division(&bounds, previous_is_final),
            bounds,
            split_size: settings.target_size().filter(|_| settings.auto_split && settings.groups_per_wave.is_none()),
            policy: Policy::default(),
            day_starts: Vec::new(),
            carry_over: settings.carry_over,
            filter: settings.filter(),
            order: settings.order(),
            first_version: board.first_version,
            revision: 0,
            generation: 0,
            feeds_next: false,
            backlog_queued: false,
            results: None,
        };
        period.with_policy(board, settings.policy.clone())
    }

    /// Days that it has keep their bounds, as the period does.
    pub fn with_policy(mut self, board: &Board, policy: Policy) -> Self {
        if policy.has_daily_cap() && self.day_starts.is_empty() {
            self.day_starts = board.settings.calendar().day_starts(&self.bounds);
        }
        Self { policy, ..self }
    }

    pub fn label(&self) -> &str {
        &self.bounds.label
    }

    /// All its groups, unless it is divided.
    pub fn whole_range(&self) -> Option<GroupRange> {
        let total_groups = self.total_groups;
        self.division.is_none().then_some(GroupRange { first_group: 0, total_groups, level: 0, segment: None })
    }

    /// The group of a score that has changed, where that can be told.
    pub fn group_of(&self, user_id: &str, named: Option<i32>) -> Option<u32> {
        named.map(|id| id as u32).or_else(|| Some(self.whole_range()?.group_of(user_id, self.label())))
    }

    /// From 0, as PostgreSQL's `width_bucket` numbers it.
    pub fn day_of(&self, event: &Event) -> i32 {
        self.day_starts.partition_point(|start| *start <= event.occurred_at) as i32
    }

    pub fn key(&self, group_id: u32) -> GroupKey {
        GroupKey { period_id: self.id, revision: self.revision, group_id, order: self.order }
    }

    pub fn scoring(&self) -> Scoring<'_> {
        Scoring { policy: &self.policy, order: self.order }
    }

    pub fn quota(&self, level: usize) -> Option<Quota> {
        self.division.as_ref()?.quota(level, self.order.direction)
    }

    pub fn segment_by(&self) -> Option<&str> {
        self.division.as_ref()?.segment_by.as_deref()
    }

    /// Whether each of its segments is one ranking.
    pub fn ranks_segments(&self) -> bool {
        self.division.as_ref().is_some_and(Division::ranks_segments)
    }

    pub fn idleness(&self) -> Option<&Idleness> {
        self.division.as_ref()?.idleness.as_ref()
    }

    /// `None` without leagues.
    pub fn top_level(&self) -> Option<i32> {
        Some(self.division.as_ref()?.leagues.as_ref()?.len() as i32 - 1)
    }

    /// A league's name, or its number if there is none such.
    pub fn league_name(&self, level: i32) -> String {
        let league = self.division.as_ref().and_then(|division| division.leagues.as_ref()?.get(level as usize));
        league.map_or_else(|| level.to_string(), |league| league.name.clone())
    }

    /// When a user with only a carry reached their points, where that matters.
    pub(in crate::store) fn start_for_ties(&self) -> Option<i64> {
        (self.order.ties == Ties::Earliest).then(|| self.bounds.starts_at.map_or(0, |start| start.timestamp_micros()))
    }
}

impl Sql {
    pub fn bounds(self, period: &Period) -> Self {
        self.bind("label", &period.label).bind("starts_at", period.starts_at).bind("ends_at", period.ends_at)
    }

    pub fn period(self, period: &BoardPeriod) -> Self {
        self.bounds(&period.bounds)
            .bind("period_id", period.id)
            .bind("total_groups", period.total_groups.get() as i32)
            .bind("carry_over", period.carry_over.to_string())
            .bind("first_version", period.first_version)
            .bind("period_start", period.start_for_ties())
            .bind("feeds_next", period.feeds_next)
            .bind("is_divided", period.division.is_some())
            .bind("top_level", period.top_level())
            .bind("segment_by", period.segment_by())
            .bind("idleness", period.idleness().map(Json))
            .bind("day_starts", &period.day_starts)
            .bind("closed_version", period.results.map_or(RulesVersion::AFTER_ALL, |results| results.closed_version))
            .bind("results_version", period.results.map_or(0, |results| results.version))
    }
}

#[derive(FromRow)]
struct Row {
    id: PeriodId,
    board_id: BoardId,
    #[sqlx(flatten)]
    bounds: Period,
    total_groups: i32,
    split_size: Option<i32>,
    policy: Json<serde_json::Value>,
    #[sqlx(json)]
    day_starts: Vec<DateTime<Utc>>,
    carry_over: f64,
    first_version: RulesVersion,
    revision: i32,
    generation: i32,
    feeds_next: bool,
    backlog_queued: bool,
    closed_version: Option<RulesVersion>,
    results_version: Option<i32>,
    division: Option<Json<serde_json::Value>>,
    filter: Json<serde_json::Value>,
    ordering: Json<serde_json::Value>,
}

macro_rules! select_periods {
    ($rest:literal) => {
        Sql::new(concat!(sql_text!("boards/select_periods"), $rest))
    };
}

async fn fetch(conn: &mut PgConnection, query: Sql) -> Result<Vec<BoardPeriod>> {
    let decode = |row: Row| {
        let closed = row.closed_version.zip(row.results_version);
        Ok(BoardPeriod {
            id: row.id,
            board_id: row.board_id,
            total_groups: NonZeroU32::new(row.total_groups as u32).unwrap_or(NonZeroU32::MIN),
            split_size: row.split_size.and_then(|size| NonZeroU32::new(size as u32)),
            policy: schema::decode(row.policy, format_args!("the period {}", row.bounds.label))?,
            division: row.division.map(|division| schema::decode(division, &row.bounds.label)).transpose()?,
            filter: schema::decode(row.filter, &row.bounds.label)?,
            order: schema::decode(row.ordering, &row.bounds.label)?,
            bounds: row.bounds,
            day_starts: row.day_starts,
            carry_over: Number(row.carry_over),
            first_version: row.first_version,
            revision: row.revision,
            generation: row.generation,
            feeds_next: row.feeds_next,
            backlog_queued: row.backlog_queued,
            results: closed.map(|(closed_version, version)| Results { closed_version, version }),
        })
    };
    query.rows(conn).await?.into_iter().map(decode).collect()
}

pub async fn find(conn: &mut PgConnection, board_id: BoardId, label: &str) -> Result<Option<BoardPeriod>> {
    let query = select_periods!("WHERE board_id = :board_id AND label = :label");
    Ok(fetch(conn, query.bind("board_id", board_id).bind("label", label)).await?.pop())
}

pub async fn by_labels(conn: &mut PgConnection, board_id: BoardId, labels: &[String]) -> Result<Vec<BoardPeriod>> {
    let query = select_periods!("WHERE board_id = :board_id AND label = ANY (:labels)");
    fetch(conn, query.bind("board_id", board_id).bind("labels", labels)).await
}

/// The kept period that holds an instant. Under other time zone rules, that may be the calendar's neighbour.
pub async fn at(conn: &mut PgConnection, board: &Board, instant: DateTime<Utc>) -> Result<Option<BoardPeriod>> {
    let (calendar, own) = (board.settings.calendar(), board.settings.calendar().at(instant));
    let near = [calendar.before(&own), calendar.after(&own), Some(own)].into_iter().flatten();
    let found = by_labels(conn, board.id, &Vec::from_iter(near.map(|period| period.label))).await?;
    Ok(found.into_iter().find(|period| period.bounds.contains(instant) && board.keeps(period.label())))
}

pub async fn by_ids(conn: &mut PgConnection, ids: &[PeriodId]) -> Result<Vec<BoardPeriod>> {
    fetch(conn, select_periods!("WHERE id = ANY (:period_ids)").bind("period_ids", ids)).await
}

/// The board's periods that are open and kept, from a label on, oldest first.
pub async fn since(conn: &mut PgConnection, board: &Board, label: &str) -> Result<Vec<BoardPeriod>> {
    let query = select_periods!(
        "WHERE board_id = :board_id AND label >= greatest(:label, :kept_from COLLATE \"C\") ORDER BY label"
    );
    fetch(conn, query.board(board).bind("label", label)).await
}

/// The first so many of the kept periods that are labelled after `after`, up to `through`.
pub async fn between(
    conn: &mut PgConnection,
    board: &Board,
    after: &str,
    through: &str,
    limit: usize,
) -> Result<Vec<BoardPeriod>> {
    let query = select_periods!(
        "WHERE board_id = :board_id AND label > :after AND label >= :kept_from AND label <= :label \
         ORDER BY label LIMIT :limit"
    );
    fetch(conn, query.board(board).bind("after", after).bind("label", through).bind("limit", limit as i64)).await
}

/// The first so many of the kept periods that are not sealed, and overlap a stretch of time.
pub async fn unsealed(
    conn: &mut PgConnection,
    board: &Board,
    from: DateTime<Utc>,
    until: DateTime<Utc>,
    limit: usize,
) -> Result<Vec<BoardPeriod>> {
    let query = select_periods!(
        "WHERE board_id = :board_id AND label > :after AND label >= :kept_from \
           AND tstzrange(starts_at, ends_at) && tstzrange(:starts_at, :ends_at) ORDER BY label LIMIT :limit"
    );
    let query = query.board(board).bind("after", &board.sealed_through).bind("limit", limit as i64);
    fetch(conn, query.bind("starts_at", from).bind("ends_at", until)).await
}

/// The periods of all boards that are not final and in which the user has a score, each board's oldest first.
pub async fn open_for(conn: &mut PgConnection, user_id: &str) -> Result<Vec<BoardPeriod>> {
    let query = select_periods!(
        "WHERE id = ANY (ARRAY(SELECT s.period_id FROM weekboard.scores s WHERE user_id = :user_id)) \
           AND results_version IS NULL ORDER BY label"
    );
    fetch(conn, query.bind("user_id", user_id)).await
}

/// The board's first period whose leagues are provisional. In order of labels, it would read all those before.
pub async fn first_provisional(conn: &mut PgConnection, board: &Board) -> Result<Option<BoardPeriod>> {
    let query = select_periods!(
        "WHERE id = ANY (ARRAY(SELECT d.period_id FROM weekboard.period_divisions d WHERE is_provisional)) \
           AND board_id = :board_id ORDER BY starts_at LIMIT 1"
    );
    Ok(fetch(conn, query.board(board)).await?.pop())
}

/// Each board's latest period.
pub async fn latest(conn: &mut PgConnection) -> Result<Vec<BoardPeriod>> {
    let query = select_periods!(
        "WHERE id = ANY (ARRAY(SELECT (SELECT id FROM weekboard.board_periods WHERE board_id = b.id \
                                       ORDER BY label DESC LIMIT 1) FROM weekboard._boards b))"
    );
    fetch(conn, query).await
}

/// When instances race, the first insert fixes the rules and gets the id.
pub async fn insert(tx: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<Option<PeriodId>> {
    let calendar = board.settings.calendar();
    let insert = with_rules(sql_file!("boards/open_period").board(board), period)
        .bind("previous_label", calendar.before(&period.bounds).map(|before| before.label))
        .bind("next_label", calendar.after(&period.bounds).map(|after| after.label))
        .bind("ties", if period.order.ties == Ties::Earliest { "earliest" } else { "shared" })
        .bind("split_size", period.split_size.map(|size| size.get() as i32));
    Ok(insert.column(tx).await?.pop())
}

fn with_rules(statement: Sql, period: &BoardPeriod) -> Sql {
    let statement = statement.period(period).bind("stored_days", Json(&period.day_starts));
    statement.bind("policy", Json(&period.policy)).bind("filter", Json(&period.filter))
}

/// Keeps the feed from comparing the period's ranks from now on with any from before.
pub async fn begin_generation(tx: &mut PgConnection, period_id: PeriodId) -> Result<()> {
    let update = Sql::new("UPDATE weekboard.board_periods SET generation = generation + 1 WHERE id = :period_id");
    update.bind("period_id", period_id).run(tx).await
}

/// Stores a period's changed rules, and tells writers and caches.
pub async fn revise(tx: &mut Transaction<'_>, period: &BoardPeriod) -> Result<()> {
    with_rules(sql_file!("boards/revise_period"), period).execute(tx).await?;
    recorded::record(tx, &[period.id]).await?;
    tx.log(Change::Periods(vec![period.id])).await?;
    changes::bump_rules_version(tx).await.map(drop)
}
