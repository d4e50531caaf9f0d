//! Statements with `:named` parameters and `{{slots}}` for SQL that is made at run time.
//! `sql/service/README.md` says what each name means.

use std::{fmt::Write, ops::Range};

use futures_util::{StreamExt, stream::BoxStream};
use sqlx::{
    Arguments, AssertSqlSafe, Connection, Encode, FromRow, PgConnection, Postgres, Type,
    error::BoxDynError,
    postgres::{PgArguments, PgRow},
    query::Query,
};

use super::Transaction;
use crate::error::Result;

/// The text of a file in `sql/service`.
macro_rules! sql_text {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/sql/service/", $name, ".sql"))
    };
}

/// A statement from `sql/service`.
macro_rules! sql_file {
    ($name:literal) => {
        $crate::store::connection::Sql::from_file($name, $crate::store::connection::sql_text!($name))
    };
}
pub(in crate::store) use {sql_file, sql_text};

/// Slots that are always filled with the same SQL, which may have parameters and slots of its own.
const FRAGMENTS: &[(&str, &str)] = &[
    ("expected_scores", sql_text!("scores/expected_scores")),
    ("kind_measures", sql_text!("scores/kind_measures")),
    ("next_takes_carry", sql_text!("scores/next_takes_carry")),
    ("actual_scores", "SELECT * FROM weekboard.scores WHERE period_id = :period_id AND {{chosen_scores}}"),
    ("counted_events", sql_text!("events/counted_events")),
    ("events_with_days", "SELECT *, width_bucket(occurred_at, :day_starts) AS day FROM ({{counted_events}}) counted"),
    (
        "opted_out",
        "SELECT user_id FROM weekboard.opt_outs \
         WHERE board_id = :board_id AND weekboard._is_out(out_at, back_at, :ends_at)",
    ),
    ("newcomers", sql_text!("grouping/newcomers")),
    ("period_of_group", sql_text!("scores/period_of_group")),
    ("group_rows", sql_text!("scores/group_rows")),
    ("unranked", sql_text!("users/unranked")),
    ("oldest_needed", sql_text!("feed/oldest_needed")),
    (
        "of_board",
        "(:kinds IS NULL OR kind = ANY (:kinds)) AND {{conditions}} \
         AND occurred_at >= coalesce(:season_start, '-infinity') AND occurred_at < coalesce(:season_end, 'infinity')",
    ),
    ("in_period", "occurred_at >= coalesce(:starts_at, '-infinity') AND occurred_at < coalesce(:ends_at, 'infinity')"),
    ("seat_group", "weekboard._seat_group(first_group, group_id)"),
    // The index by group is partial, so that the planner cannot use it to find one user. A statement that
    // wants a whole period repeats its predicate, which is always true.
    ("whole_period", "group_id IS NOT NULL"),
    // For statements that are planned each time, so that only one branch is left.
    ("chosen_users", "CASE WHEN :user_ids IS NULL THEN true ELSE user_id = ANY (:user_ids) END"),
    ("in_slice", "occurred_at >= :slice_start AND occurred_at < :slice_end AND {{chosen_users}}"),
    ("chosen_scores", "CASE WHEN :user_ids IS NULL THEN {{whole_period}} ELSE user_id = ANY (:user_ids) END"),
];

#[must_use]
#[derive(Default)]
pub struct Sql {
    file: Option<&'static str>,
    template: &'static str,
    slots: Vec<(&'static str, String)>,
    parts: Vec<(&'static str, &'static str)>,
    names: Vec<&'static str>,
    arguments: PgArguments,
    /// Why a value could not be bound.
    failure: Option<BoxDynError>,
    is_planned_each_time: bool,
}

impl Sql {
    pub fn new(template: &'static str) -> Self {
        Self { template, ..Self::default() }
    }

    /// Its text starts with the file's name and those of its parameters, for PostgreSQL's logs and the snapshots.
    pub fn from_file(file: &'static str, template: &'static str) -> Self {
        Self { file: Some(file), ..Self::new(template) }
    }

    /// The statement need not use every name that is bound.
    pub fn bind<'t>(mut self, name: &'static str, value: impl Encode<'t, Postgres> + Type<Postgres>) -> Self {
        self.names.push(name);
        self.failure = self.failure.or(self.arguments.add(value).err());
        self
    }

    /// `sql` goes in as it is, so that colons and braces in a policy's kinds stay text.
    pub fn fill(mut self, slot: &'static str, sql: impl Into<String>) -> Self {
        self.slots.push((slot, sql.into()));
        self
    }

    /// Fills a slot with SQL of our own, which may have parameters and slots.
    pub fn include(mut self, slot: &'static str, template: &'static str) -> Self {
        self.parts.push((slot, template));
        self
    }

    /// Binds `:offset` and `:limit`.
    pub fn window(self, rows: Range<i64>) -> Self {
        self.bind("offset", rows.start).bind("limit", rows.end - rows.start)
    }

    /// For a statement whose best plan depends on its values, or that is run only once.
    pub fn planned_each_time(self) -> Self {
        Self { is_planned_each_time: true, ..self }
    }

    /// sqlx parses and binds in two round trips. Between them a pooler may hand the session on, and it keeps no
    /// statement without a name, as those are that are planned each time.
    fn needs_transaction(&self, conn: &PgConnection) -> bool {
        self.is_planned_each_time && !conn.is_in_transaction()
    }

    fn text(&self) -> Result<AssertSqlSafe<String>> {
        let mut text = String::with_capacity(self.template.len());
        if let Some(file) = self.file {
            let _ = writeln!(text, "-- {file}({})", self.names.join(", "));
        }
        self.render(self.template, &mut text).map_err(sqlx::Error::InvalidArgument)?;
        Ok(AssertSqlSafe(text))
    }

    fn query(self) -> Result<Query<'static, Postgres, PgArguments>> {
        let text = self.text()?;
        self.failure.map_or(Ok(()), |failure| Err(sqlx::Error::Encode(failure)))?;
        Ok(sqlx::query_with(text, self.arguments).persistent(!self.is_planned_each_time))
    }

    pub async fn run(self, conn: &mut PgConnection) -> Result<()> {
        self.execute(conn).await.map(drop)
    }

    /// The same, and returns the number of rows affected.
    pub async fn execute(self, conn: &mut PgConnection) -> Result<u64> {
        let done = if !self.needs_transaction(conn) {
            self.query()?.execute(conn).await?
        } else if self.names.is_empty() {
            // One round trip, by the simple protocol. Some, such as a concurrent build, cannot run in a transaction.
            sqlx::raw_sql(self.text()?).execute(conn).await?
        } else {
            let mut tx = Transaction::begin(conn).await?;
            let done = self.query()?.execute(&mut *tx).await?;
            tx.commit().await.map(|_| done)?
        };
        Ok(done.rows_affected())
    }

    pub async fn rows<T: for<'r> FromRow<'r, PgRow>>(self, conn: &mut PgConnection) -> Result<Vec<T>> {
        let rows = if self.needs_transaction(conn) {
            let mut tx = Transaction::begin(conn).await?;
            let rows = self.query()?.fetch_all(&mut *tx).await?;
            tx.commit().await.map(|_| rows)?
        } else {
            self.query()?.fetch_all(conn).await?
        };
        Ok(rows.iter().map(T::from_row).collect::<sqlx::Result<_>>()?)
    }

    /// The rows as they arrive, for a result that may be too large to hold twice.
    pub fn stream(self, conn: &mut PgConnection) -> BoxStream<'_, Result<PgRow>> {
        let rows = async_stream::try_stream! {
            let needs_transaction = self.needs_transaction(conn);
            let query = self.query()?;
            if needs_transaction {
                let mut tx = Transaction::begin(conn).await?;
                for await row in query.fetch(&mut *tx) {
                    yield row?;
                }
                tx.commit().await?;
            } else {
                for await row in query.fetch(conn) {
                    yield row?;
                }
            }
        };
        rows.boxed()
    }

    /// Reads to the end even so, where a failed commit would be reported.
    pub async fn optional<T: for<'r> FromRow<'r, PgRow>>(self, conn: &mut PgConnection) -> Result<Option<T>> {
        Ok(self.rows(conn).await?.pop())
    }

    pub async fn one<T: for<'r> FromRow<'r, PgRow>>(self, conn: &mut PgConnection) -> Result<T> {
        Ok(self.optional(conn).await?.ok_or(sqlx::Error::RowNotFound)?)
    }

    pub async fn column<T>(self, conn: &mut PgConnection) -> Result<Vec<T>>
    where
        (T,): for<'r> FromRow<'r, PgRow>,
    {
        Ok(self.rows::<(T,)>(conn).await?.into_iter().map(|(value,)| value).collect())
    }

    pub async fn value<T>(self, conn: &mut PgConnection) -> Result<T>
    where
        (T,): for<'r> FromRow<'r, PgRow>,
    {
        Ok(self.one::<(T,)>(conn).await?.0)
    }

    fn render(&self, template: &str, text: &mut String) -> Result<(), String> {
        let mut rest = template;
        while let Some(start) = rest.find([':', '{', '-', '\'']) {
            text.push_str(&rest[..start]);
            rest = self.render_token(&rest[start..], text)?;
        }
        text.push_str(rest);
        Ok(())
    }

    /// Writes what `source` starts with, and returns the rest.
    fn render_token<'s>(&self, source: &'s str, text: &mut String) -> Result<&'s str, String> {
        let verbatim = match source.as_bytes() {
            [b'-', b'-', ..] => return Ok(source.find('\n').map_or("", |end| &source[end..])),
            [b'{', b'{', ..] => {
                let (name, rest) = source[2..].split_once("}}").ok_or("a slot is not closed")?;
                if let Some((_, fragment)) = FRAGMENTS.iter().chain(&self.parts).find(|part| part.0 == name) {
                    return self.render(fragment, text).map(|()| rest);
                }
                let slot = self.slots.iter().find(|slot| slot.0 == name);
                text.push_str(&slot.ok_or_else(|| format!("the slot {name} is not filled"))?.1);
                return Ok(rest);
            }
            [b':', b'a'..=b'z', ..] => {
                let end = source[1..].find(|c: char| !c.is_ascii_lowercase() && c != '_');
                let (name, rest) = source[1..].split_at(end.unwrap_or(source.len() - 1));
                let index = self.names.iter().position(|bound| *bound == name);
                let _ = write!(text, "${}", index.ok_or_else(|| format!(":{name} is not bound"))? + 1);
                return Ok(rest);
            }
            [b':', b':', ..] => 2,
            [b'\'', ..] => source[1..].find('\'').ok_or("a string is not closed")? + 2,
            _ => 1,
        };
        text.push_str(&source[..verbatim]);
        Ok(&source[verbatim..])
    }
}
