//! Everything that can go wrong, in words fit for the caller.

use std::{io, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use sqlx::postgres::PgDatabaseError;

use crate::rules::{
    Fault,
    event_json::{BatchError, MAX_EVENTS},
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// `Display` is what a caller is told. Inner causes are only ever logged.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    BadParameter(Fault),
    #[error("{}", summarize(.0))]
    Invalid(Vec<Fault>),
    #[error("{0}")]
    Unauthenticated(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("this route does not take that method")]
    MethodNotAllowed,
    #[error("{0}")]
    SlowBody(String),
    #[error("{0}")]
    Conflict(String),
    #[error("the scores of {0} were dropped by the board's keep_periods")]
    Dropped(String),
    #[error(
        "some items after this cursor are over three days old, and have been deleted; \
         leave out `after` to go on at the oldest item that is kept"
    )]
    CursorExpired,
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    RateLimited(String),
    #[error("{0}")]
    Overloaded(&'static str),
    #[error("the period was regrouped or rebuilt while it was being read")]
    Revised,
    #[error("the keys that sign player tokens could not be fetched")]
    KeysUnavailable,
    #[error("{0}; upgrade Weekboard")]
    TooNew(String),
    #[error(
        "this machine's clock says {own:?} and the database's {database:?}, so nothing is written; \
         set the wrong one right, or allow more than {limit} seconds with WEEKBOARD_MAX_CLOCK_SKEW"
    )]
    ClockSkew { own: DateTime<Utc>, database: DateTime<Utc>, limit: i64 },
    #[error("{0} stopped on an internal error; the log has the cause")]
    Panicked(&'static str),
    #[error("the database is unreachable or did not answer in time")]
    DatabaseUnavailable(#[source] Arc<sqlx::Error>),
    #[error("the database refused a statement")]
    Database(#[source] Arc<sqlx::Error>),
}

impl Error {
    pub fn parameter(name: &str, detail: impl Into<String>) -> Self {
        Self::BadParameter(Fault::new(name, detail))
    }

    pub fn no_board(name: &str) -> Self {
        Self::NotFound(format!("there is no board named {name:?}"))
    }

    /// `items` names what the batch holds.
    pub fn of_batch(error: BatchError, items: &str) -> Self {
        match error {
            BatchError::Syntax(cause) => Self::not_json(cause),
            BatchError::TooMany => Self::TooLarge(format!("one request may hold at most {MAX_EVENTS} {items}")),
            BatchError::Invalid(faults) => Self::Invalid(faults),
        }
    }

    pub fn not_json(cause: impl std::fmt::Display) -> Self {
        Self::Malformed(format!("the body is not valid JSON: {cause}"))
    }

    pub fn lost_database(cause: &str) -> Self {
        Self::DatabaseUnavailable(Arc::new(sqlx::Error::Io(io::Error::other(cause))))
    }

    /// PostgreSQL's code for the error, if it came from there.
    pub fn sqlstate(&self) -> Option<String> {
        let (Self::Database(cause) | Self::DatabaseUnavailable(cause)) = self else { return None };
        Some(cause.as_database_error()?.code()?.into_owned())
    }

    /// Whether the same call may succeed later without anyone's help.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Overloaded(_) | Self::Revised | Self::DatabaseUnavailable(_))
    }

    /// The message with its inner cause, for operators.
    pub fn with_cause(&self) -> String {
        match std::error::Error::source(self) {
            Some(cause) => format!("{self}: {cause}"),
            None => self.to_string(),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Invalid(vec![fault])
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls};
        // SQLSTATE classes: connection, read-only standby or idle timeout, rollback,
        // resources, not accepting connections, shutdown, and I/O, as to a worker of Citus.
        const TRANSIENT: [&str; 7] = ["08", "25", "40", "53", "55", "57", "58030"];
        // A statement that passes a limit such as temp_file_limit would pass it again.
        const CONFIGURED_LIMIT: &str = "53400";
        if let sqlx::Error::ColumnDecode { source, .. } = &error
            && source.is::<serde_json::Error>()
        {
            return Self::TooNew(format!("the database holds a value that is too new for this binary ({source})"));
        }
        let transient = match &error {
            Database(refusal) if refusal.try_downcast_ref().is_some_and(has_lost_a_worker) => true,
            Database(refusal) => refusal
                .code()
                .is_some_and(|code| code != CONFIGURED_LIMIT && TRANSIENT.iter().any(|class| code.starts_with(class))),
            Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed => true,
            _ => false,
        };
        if transient { Self::DatabaseUnavailable(error.into()) } else { Self::Database(error.into()) }
    }
}

/// Citus gives the code of an internal error when the connection to a worker breaks, so only its source tells.
fn has_lost_a_worker(refusal: &PgDatabaseError) -> bool {
    refusal.code() == "XX000" && matches!(refusal.file(), Some("remote_commands.c" | "remote_transaction.c"))
}

/// Gives up on `work` after `limit`, as on a lost database.
pub async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let timed_out = || Error::from(sqlx::Error::Io(io::ErrorKind::TimedOut.into()));
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| Err(timed_out()))
}

fn summarize(faults: &[Fault]) -> String {
    match faults {
        [] => "the input is invalid".to_owned(),
        [only] => only.to_string(),
        [first, rest @ ..] => format!("{first} (and {} more)", rest.len()),
    }
}
