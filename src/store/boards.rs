//! Boards: reading them, and changing them between two batches of events.

use chrono::{DateTime, Utc};
use sqlx::{PgConnection, types::Json};

use super::{
    begin,
    changes::{self, Change},
    locks,
};
use crate::{
    error::{Error, Result},
    rules::{Fault, board::BoardSettings, period::Span, text::check_board_name},
};

const MAX_BOARDS: i64 = 100;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Board {
    pub id: i32,
    pub name: String,
    #[sqlx(json)]
    pub settings: BoardSettings,
    pub hears_from: i32,
    pub kept_from: String,
}

impl Board {
    pub fn keeps(&self, label: &str) -> bool {
        label >= self.kept_from.as_str()
    }

    /// Reads `current`, `previous` or a label, and refuses a period that has been dropped.
    pub fn span(&self, period: &str, now: DateTime<Utc>) -> Result<Span> {
        let span = self.settings.calendar().resolve(period, now).map_err(|cause| Error::parameter("period", cause))?;
        if self.keeps(&span.label) { Ok(span) } else { Err(Error::Dropped(span.label)) }
    }
}

pub async fn all(conn: &mut PgConnection) -> Result<Vec<Board>> {
    Ok(sqlx::query_as("SELECT * FROM weekboard.boards WHERE name IS NOT NULL ORDER BY name").fetch_all(conn).await?)
}

pub async fn by_id(conn: &mut PgConnection, id: i32) -> Result<Option<Board>> {
    let query = sqlx::query_as("SELECT * FROM weekboard.boards WHERE id = $1 AND name IS NOT NULL");
    Ok(query.bind(id).fetch_optional(conn).await?)
}

pub async fn find(conn: &mut PgConnection, name: &str) -> Result<Option<Board>> {
    if check_board_name(name).is_err() {
        return Ok(None);
    }
    Ok(sqlx::query_as("SELECT * FROM weekboard.boards WHERE name = $1").bind(name).fetch_optional(conn).await?)
}

pub async fn named(conn: &mut PgConnection, name: &str) -> Result<Board> {
    find(conn, name).await?.ok_or_else(|| Error::no_board(name))
}

pub struct Saved {
    pub board: Board,
    pub previous: Option<BoardSettings>,
    /// The first period that has not opened yet. An all-time board's one period may have.
    pub effective_from: Option<Span>,
}

/// Creates or changes a board within `tx`. `edit` gets its present settings, if it exists.
pub async fn save(
    tx: &mut PgConnection,
    name: &str,
    now: DateTime<Utc>,
    edit: impl FnOnce(Option<&BoardSettings>) -> Result<BoardSettings>,
) -> Result<Saved> {
    check_board_name(name).map_err(|cause| Error::parameter("board", cause))?;
    let old = lock(tx, name).await?;
    let settings = edit(old.as_ref().map(|old| &old.settings))?;
    settings.check()?;

    let board = match &old {
        Some(old) if old.settings == settings => old.clone(),
        Some(old) => match settings.reshapes(&old.settings) {
            None => update(tx, old, &settings, now).await?,
            Some(field) => {
                if has_scores(tx, old).await? {
                    return Err(Error::Conflict(format!(
                        "{field} cannot change, because {name} has scores; make another board and rebuild it from the ledger"
                    )));
                }
                // Its empty periods were cut by the old rules, so it starts afresh.
                retire(tx, old).await?;
                create(tx, name, &settings, now).await?
            }
        },
        None => create(tx, name, &settings, now).await?,
    };

    let calendar = board.settings.calendar();
    let current = calendar.at(now);
    let opened: Vec<String> =
        sqlx::query_scalar("SELECT label FROM weekboard.board_periods WHERE board_id = $1 AND label >= $2")
            .bind(board.id)
            .bind(&current.label)
            .fetch_all(tx)
            .await?;
    let effective_from = calendar.onward(current).find(|span| !opened.contains(&span.label));
    Ok(Saved { board, previous: old.map(|old| old.settings), effective_from })
}

/// For a transaction that saves several boards, whose locks could not otherwise be taken in order.
pub async fn lock_all(tx: &mut PgConnection) -> Result<()> {
    locks::everything(tx).await
}

/// Frees the name at once. The scores are swept away in the background, and the ledger stays.
pub async fn delete(conn: &mut PgConnection, name: &str) -> Result<()> {
    let mut tx = begin(conn).await?;
    let board = lock(&mut tx, name).await?.ok_or_else(|| Error::no_board(name))?;
    retire(&mut tx, &board).await?;
    announce(&mut tx).await?;
    Ok(tx.commit().await?)
}

/// Tells writers and caches that the boards have changed.
pub(super) async fn announce(tx: &mut PgConnection) -> Result<i32> {
    changes::log(tx, &Change::Boards).await?;
    changes::bump_rules_version(tx).await
}

/// Waits for the board's background work first, so that events are not held up meanwhile.
async fn lock(tx: &mut PgConnection, name: &str) -> Result<Option<Board>> {
    if let Some(board) = find(tx, name).await? {
        locks::board(tx, board.id).await?;
    }
    locks::intake(tx).await?;
    find(tx, name).await
}

async fn create(tx: &mut PgConnection, name: &str, settings: &BoardSettings, now: DateTime<Utc>) -> Result<Board> {
    let boards: i64 = sqlx::query_scalar("SELECT count(name) FROM weekboard.boards").fetch_one(&mut *tx).await?;
    if boards >= MAX_BOARDS {
        return Err(Fault::new("", format!("a database holds at most {MAX_BOARDS} boards")).into());
    }
    let version = announce(tx).await?;
    let insert =
        "INSERT INTO weekboard.boards (name, settings, hears_from, kept_from) VALUES ($1, $2, $3, $4) RETURNING *";
    let query = sqlx::query_as(insert).bind(name).bind(Json(settings)).bind(version);
    Ok(query.bind(settings.oldest_kept(now).unwrap_or_default()).fetch_one(tx).await?)
}

async fn update(tx: &mut PgConnection, board: &Board, settings: &BoardSettings, now: DateTime<Utc>) -> Result<Board> {
    if board.settings.carry_over.0 == 0.0 && settings.carry_over.0 > 0.0 {
        let mark = "UPDATE weekboard.board_periods SET predates_carry = true WHERE board_id = $1 AND next_label < $2";
        sqlx::query(mark).bind(board.id).bind(settings.calendar().at(now).label).execute(&mut *tx).await?;
    }
    announce(tx).await?;
    let query = sqlx::query_as("UPDATE weekboard.boards SET settings = $2 WHERE id = $1 RETURNING *");
    Ok(query.bind(board.id).bind(Json(settings)).fetch_one(tx).await?)
}

async fn retire(tx: &mut PgConnection, board: &Board) -> Result<()> {
    sqlx::query("UPDATE weekboard.boards SET name = NULL WHERE id = $1").bind(board.id).execute(tx).await?;
    Ok(())
}

async fn has_scores(tx: &mut PgConnection, board: &Board) -> Result<bool> {
    let query = "SELECT EXISTS (SELECT FROM weekboard.board_periods p WHERE p.board_id = $1 AND \
                     (SELECT true FROM weekboard.scores s WHERE s.period_id = p.id AND s.group_id IS NOT NULL \
                      ORDER BY s.group_id LIMIT 1))";
    Ok(sqlx::query_scalar(query).bind(board.id).fetch_one(tx).await?)
}
