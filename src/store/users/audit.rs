//! Who changed what, written in the transaction of the change.

use chrono::{DateTime, Utc};
use serde_json::Value;
use sqlx::{FromRow, PgConnection};

use crate::{
    error::Result,
    store::{Sql, Transaction},
};

/// Through what a change came. Keys are shared, so that is all that is known.
#[derive(Debug, Clone, Copy, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Actor {
    Admin,
    Server,
    Console,
    /// The console, opened with the support key.
    Support,
    Cli,
}

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Board(&'a str),
    User(&'a str),
    Merge { user_id: &'a str, guest_id: &'a str },
    Erased,
    Clock,
    Ledger,
}

pub struct Audit {
    pub actor: Actor,
    pub at: DateTime<Utc>,
}

/// What is logged once a change has committed.
pub(in crate::store) struct Notice {
    actor: Actor,
    action: &'static str,
    subject: String,
}

impl Notice {
    pub fn log(self) {
        let actor = format!("{:?}", self.actor).to_lowercase();
        tracing::info!(actor, action = self.action, subject = self.subject, "audit");
    }
}

impl Audit {
    pub async fn record(
        &self,
        tx: &mut Transaction<'_>,
        action: &'static str,
        subject: Subject<'_>,
        detail: Value,
    ) -> Result<()> {
        self.record_all(tx, action, vec![(subject, detail)]).await
    }

    pub async fn record_all(
        &self,
        tx: &mut Transaction<'_>,
        action: &'static str,
        entries: Vec<(Subject<'_>, Value)>,
    ) -> Result<()> {
        let columns = entries.into_iter().map(|(subject, detail)| match subject {
            Subject::Board(name) => (Some(name), None, None, detail),
            Subject::User(user_id) => (None, Some(user_id), None, detail),
            Subject::Merge { user_id, guest_id } => (None, Some(user_id), Some(guest_id), detail),
            // No board can have these names.
            Subject::Clock => (Some("(clock)"), None, None, detail),
            Subject::Ledger => (Some("(ledger)"), None, None, detail),
            Subject::Erased => (None, None, None, detail),
        });
        let (boards, user_ids, guest_ids, details): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = columns.collect();
        let subject = match details.len() {
            1 => boards[0].or(user_ids[0]).unwrap_or_default().to_owned(),
            users => format!("{users} users"),
        };
        tx.notices.push(Notice { actor: self.actor, action, subject });
        let insert = "INSERT INTO weekboard.audit_entries (at, actor, action, board, user_id, guest_id, detail) \
                      SELECT :now, :actor, :action, * FROM unnest(:boards, :user_ids, :guest_ids, :details)";
        let insert = Sql::new(insert).bind("now", self.at).bind("actor", self.actor).bind("action", action);
        let insert = insert.bind("boards", boards).bind("user_ids", user_ids).bind("guest_ids", guest_ids);
        insert.bind("details", details).run(tx).await
    }
}

#[derive(FromRow)]
pub struct AuditEntry {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub actor: String,
    pub action: String,
    pub subject: Option<String>,
    pub detail: Value,
}

impl AuditEntry {
    /// Its subject, if that is a user.
    pub fn user_id(&self) -> Option<&str> {
        self.subject.as_deref().filter(|_| self.action.starts_with("user.") || self.action.starts_with("event."))
    }
}

/// The entries that are wanted.
#[derive(Default)]
pub struct AuditFilter<'a> {
    /// Their subject, or the guest of a merge.
    pub user_id: Option<&'a str>,
    pub action: Option<&'a str>,
    /// An entry's id.
    pub before: Option<i64>,
}

/// Newest first.
pub async fn recent(conn: &mut PgConnection, filter: &AuditFilter<'_>, limit: u32) -> Result<Vec<AuditEntry>> {
    // The table has the indexes by user, and an analyst may read only the view.
    const OF_USER: &str = "id IN (SELECT id FROM weekboard.audit_entries WHERE :user_id IN (user_id, guest_id))";
    let query = "SELECT id, at, actor, action, subject, detail FROM weekboard.audit_log \
                 WHERE {{chosen}} AND (:action IS NULL OR action = :action) AND (:before_id IS NULL OR id < :before_id) \
                 ORDER BY id DESC LIMIT :limit";
    let query = Sql::new(query).include("chosen", if filter.user_id.is_some() { OF_USER } else { "true" });
    let query = query.bind("user_id", filter.user_id).bind("action", filter.action);
    query.bind("before_id", filter.before).bind("limit", i64::from(limit)).planned_each_time().rows(conn).await
}
