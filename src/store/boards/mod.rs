//! The rows of boards.

pub mod jobs;
pub mod periods;
pub mod recorded;
pub mod retention;
pub mod spans;

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::{FromRow, PgConnection, types::Json};

use self::retention::Delays;
use super::{BoardId, BoardPeriod, Change, RulesVersion, Sql, Transaction, changes, schema, sql_file};
use crate::{
    error::{Error, Result},
    rules::{
        board::BoardSettings,
        closing::{PeriodStatus, Schedule},
        filter::Filter,
        period::Period,
        text::check_board_name,
    },
};

#[derive(Debug, Clone)]
pub struct Board {
    pub id: BoardId,
    pub name: String,
    pub settings: BoardSettings,
    /// Events that were stored under an earlier version predate the board, and count only after a rebuild.
    pub first_version: RulesVersion,
    pub kept_from: String,
    pub schedule: Schedule,
    /// The label of the last final period, or empty.
    pub final_through: String,
    /// The label of the last period whose review has begun, or empty.
    pub late_through: String,
    /// The label of the last sealed period, or empty. This and the next may be old in a cached board.
    pub sealed_through: String,
    pub pruned_before: Option<DateTime<Utc>>,
}

impl Board {
    pub fn keeps(&self, label: &str) -> bool {
        label >= self.kept_from.as_str()
    }

    pub fn is_final(&self, label: &str) -> bool {
        label <= self.final_through.as_str()
    }

    pub fn is_sealed(&self, label: &str) -> bool {
        label <= self.sealed_through.as_str()
    }

    /// `pruned_before`, if the period starts before it.
    pub fn pruned_in(&self, period: &Period) -> Option<DateTime<Utc>> {
        self.pruned_before.filter(|time| period.starts_at < Some(*time))
    }

    /// Seals the periods that have lost events and can take no more. The view `periods` says the same.
    pub fn with_seals(self) -> Self {
        let Some(pruned_before) = self.pruned_before else { return self };
        let calendar = self.settings.calendar();
        let begun =
            Some(calendar.at(pruned_before - TimeDelta::microseconds(1))).filter(|last| self.pruned_in(last).is_some());
        let closed = begun.map(|last| last.label.min(self.final_through.clone()));
        let ended = calendar.last_ended(pruned_before).filter(|_| self.settings.close_after.is_none());
        let sealed_through =
            closed.into_iter().chain(ended.map(|last| last.label)).fold(self.sealed_through.clone(), String::max);
        Self { sealed_through, ..self }
    }

    /// The oldest period that is kept and not sealed, unless that is the first of all.
    pub fn first_unsealed(&self) -> Option<Period> {
        let calendar = self.settings.calendar();
        match self.keeps(&self.sealed_through) {
            true => calendar.after(&calendar.parse(&self.sealed_through).ok()?),
            false => calendar.parse(&self.kept_from).ok(),
        }
    }

    /// Whether only corrections and reopenings may change it: it is final, or in review.
    pub fn is_frozen(&self, period: &BoardPeriod) -> bool {
        period.results.is_some() || period.label() <= self.late_through.as_str()
    }

    pub fn last_final(&self) -> Option<Period> {
        self.settings.calendar().parse(&self.final_through).ok()
    }

    /// The last period whose time to close has come, whether or not it is final yet.
    pub fn last_due(&self, now: DateTime<Utc>) -> Option<Period> {
        let due = self.schedule.last_due(self.settings.calendar(), now);
        due.filter(|due| !self.is_final(&due.label)).or_else(|| self.last_final())
    }

    /// The last period that takes no more events.
    pub fn last_late(&self, now: DateTime<Utc>) -> Option<Period> {
        let (calendar, marked) = (self.settings.calendar(), (&self.late_through).max(&self.final_through));
        let late = self.schedule.last_late(calendar, now);
        late.filter(|late| late.label > *marked).or_else(|| calendar.parse(marked).ok())
    }

    pub fn is_late(&self, label: &str, now: DateTime<Utc>) -> bool {
        self.last_late(now).is_some_and(|last| label <= last.label.as_str())
    }

    /// Whether the period of this time takes no more events, and is not yet final.
    pub fn is_in_review_at(&self, time: DateTime<Utc>, now: DateTime<Utc>) -> bool {
        let label = self.settings.calendar().at(time).label;
        self.settings.runs_at(time) && self.is_late(&label, now) && !self.is_final(&label)
    }

    /// The time by which to tell which periods have ended. Another instance's clock may have said so of more.
    pub fn latest_time(&self, now: DateTime<Utc>) -> DateTime<Utc> {
        self.last_late(now).and_then(|last| last.ends_at).map_or(now, |end| end.max(now))
    }

    /// Whether the period's close gets a webhook. One that lies outside the season gets none.
    pub fn announces(&self, period: &Period) -> bool {
        self.schedule.announces(period) && self.settings.runs_in(period)
    }

    /// How many seconds late it would be to close these periods now, where that matters to `keep_periods`.
    pub fn close_delays<'p>(&self, periods: impl Iterator<Item = &'p Period>, now: DateTime<Utc>) -> Delays {
        let delay =
            |period: &Period| Some((period.label.clone(), (now - self.schedule.closes_at(period)?).num_seconds()));
        periods.filter_map(delay).filter(|(_, seconds)| *seconds > 0 && self.settings.keep_periods.is_some()).collect()
    }

    pub fn status(&self, period: Period) -> PeriodStatus {
        let is_final = self.is_final(&period.label);
        PeriodStatus::new(period, &self.schedule, is_final)
    }

    /// Reads `current`, `previous` or a label, and refuses a period that has been dropped.
    pub fn period(&self, name: &str, now: DateTime<Utc>) -> Result<Period> {
        let period = self.settings.calendar().resolve(name, now).map_err(|cause| Error::parameter("period", cause))?;
        if self.keeps(&period.label) { Ok(period) } else { Err(Error::Dropped(period.label)) }
    }
}

impl Sql {
    pub fn board(self, board: &Board) -> Self {
        self.bind("board_id", board.id)
            .bind("kept_from", &board.kept_from)
            .bind("carries_over", board.settings.carry_over.0 > 0.0)
    }

    /// Binds and fills all that the fragment `of_board` needs.
    pub fn filter(self, board: &Board, filter: &Filter) -> Self {
        self.board(board)
            .bind("kinds", &filter.kinds)
            .fill("conditions", filter.conditions_sql())
            .bind("season_start", board.settings.starts_at)
            .bind("season_end", board.settings.ends_at)
    }

    /// The same for a period that would open now.
    pub fn board_filter(self, board: &Board) -> Self {
        self.filter(board, &board.settings.filter())
    }
}

macro_rules! select_boards {
    ($rest:literal) => {
        Sql::new(concat!(
            "SELECT id, name, settings, first_version, kept_from, close_schedule, final_through, late_through, \
                    sealed_through, pruned_before FROM weekboard._boards ",
            $rest
        ))
    };
}

#[derive(FromRow)]
struct Row {
    id: BoardId,
    name: String,
    settings: Json<serde_json::Value>,
    first_version: RulesVersion,
    kept_from: String,
    #[sqlx(json)]
    close_schedule: Schedule,
    final_through: String,
    late_through: String,
    sealed_through: String,
    pruned_before: Option<DateTime<Utc>>,
}

async fn fetch(conn: &mut PgConnection, query: Sql) -> Result<Vec<Board>> {
    let decode = |row: Row| {
        let board = Board {
            id: row.id,
            settings: schema::decode(row.settings, format_args!("the board {}", row.name))?,
            name: row.name,
            first_version: row.first_version,
            kept_from: row.kept_from,
            schedule: row.close_schedule,
            final_through: row.final_through,
            late_through: row.late_through,
            sealed_through: row.sealed_through,
            pruned_before: row.pruned_before,
        };
        Ok(board.with_seals())
    };
    query.rows(conn).await?.into_iter().map(decode).collect()
}

pub async fn all(conn: &mut PgConnection) -> Result<Vec<Board>> {
    fetch(conn, select_boards!("ORDER BY name")).await
}

pub async fn by_id(conn: &mut PgConnection, id: BoardId) -> Result<Option<Board>> {
    Ok(fetch(conn, select_boards!("WHERE id = :board_id").bind("board_id", id)).await?.pop())
}

pub async fn find(conn: &mut PgConnection, name: &str) -> Result<Option<Board>> {
    if check_board_name(name).is_err() {
        return Ok(None);
    }
    Ok(fetch(conn, select_boards!("WHERE name = :board").bind("board", name)).await?.pop())
}

pub async fn named(conn: &mut PgConnection, name: &str) -> Result<Board> {
    find(conn, name).await?.ok_or_else(|| Error::no_board(name))
}

pub async fn count(conn: &mut PgConnection) -> Result<i64> {
    Sql::new("SELECT count(*) FROM weekboard._boards").value(conn).await
}

pub async fn has_scores(conn: &mut PgConnection, board: &Board) -> Result<bool> {
    sql_file!("boards/has_scores").board(board).value(conn).await
}

pub async fn create(tx: &mut Transaction<'_>, name: &str, settings: &BoardSettings, kept_from: &str) -> Result<()> {
    let insert = "INSERT INTO weekboard.boards (name, settings, first_version, kept_from) \
                  VALUES (:board, :settings, :first_version, :kept_from)";
    let insert = Sql::new(insert).bind("board", name).bind("settings", Json(settings)).bind("kept_from", kept_from);
    insert.bind("first_version", announce(tx).await?).run(tx).await
}

/// Stores the board's settings, what it keeps, and what is sealed, which other settings must not unseal.
pub async fn update(tx: &mut Transaction<'_>, board: &Board) -> Result<()> {
    let update = "UPDATE weekboard.boards SET settings = :settings, kept_from = :kept_from, \
                  sealed_through = :sealed_through WHERE id = :board_id";
    let update = Sql::new(update).board(board).bind("settings", Json(&board.settings));
    update.bind("sealed_through", &board.sealed_through).run(tx).await?;
    announce(tx).await.map(drop)
}

/// From now on, the periods that open count only the events that arrive later, as those of a new board do.
pub async fn start_anew(tx: &mut Transaction<'_>, board: &Board) -> Result<()> {
    let update =
        Sql::new("UPDATE weekboard.boards SET first_version = :first_version WHERE id = :board_id").board(board);
    update.bind("first_version", announce(tx).await?).run(tx).await
}

/// Frees the name at once. The scores are swept away in the background, and the ledger stays.
pub async fn retire(tx: &mut Transaction<'_>, board: &Board) -> Result<()> {
    let retire = "WITH forgotten AS (DELETE FROM weekboard.close_delays WHERE board_id = :board_id), \
                  unqueued AS (DELETE FROM weekboard.segment_changes WHERE board_id = :board_id), \
                  reminded AS (DELETE FROM weekboard.reminders WHERE board_id = :board_id) \
                  UPDATE weekboard.boards SET name = NULL WHERE id = :board_id";
    Sql::new(retire).board(board).execute(tx).await?;
    announce(tx).await.map(drop)
}

/// Tells writers and caches that the boards have changed.
pub(in crate::store) async fn announce(tx: &mut Transaction<'_>) -> Result<RulesVersion> {
    tx.log(Change::Boards).await?;
    changes::bump_rules_version(tx).await
}
