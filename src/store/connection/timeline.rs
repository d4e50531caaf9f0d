//! Noticing that the database's history has changed: a promotion, a restore, another server at the
//! same address. Commits may have been taken back then, so nothing that was remembered holds.

use std::time::{Duration, Instant};

use sqlx::PgConnection;
use tokio::sync::watch;

use super::sql::Sql;
use crate::error::{Error, Result};

/// What all of a process's connections share.
#[derive(Clone, Default)]
pub struct Timeline(watch::Sender<Option<Seen>>);

struct Seen {
    id: String,
    /// `None` for the first that this process has met.
    since: Option<Instant>,
}

impl Timeline {
    /// Reads and notes the timeline of a connection's server, unless that is read-only.
    pub async fn read(&self, conn: &mut PgConnection) -> Result<String> {
        let query = Sql::new("SELECT weekboard._timeline(), current_setting('transaction_read_only')::boolean");
        let (id, is_read_only): (String, _) = query.one(conn).await?;
        if is_read_only {
            return Err(Error::lost_database("the server is read-only"));
        }
        self.observe(&id);
        Ok(id)
    }

    pub fn observe(&self, id: &str) {
        self.0.send_if_modified(|seen| match seen {
            Some(seen) if seen.id == id => false,
            _ => {
                let since = seen.is_some().then(Instant::now);
                since.inspect(|_| {
                    tracing::warn!("the database was restarted, replaced or restored; dropping all caches")
                });
                *seen = Some(Seen { id: id.to_owned(), since });
                since.is_some()
            }
        });
    }

    /// When it last changed.
    pub fn changed_at(&self) -> Option<Instant> {
        self.0.borrow().as_ref()?.since
    }

    /// Whether a connection of this age may lead to a server that has been replaced since.
    pub(in crate::store) fn has_changed_within(&self, age: Duration) -> bool {
        self.changed_at().is_some_and(|since| since.elapsed() < age)
    }

    /// Ends at the next change after this call.
    pub(in crate::store) fn next_change(&self) -> impl Future<Output = ()> + use<> {
        let mut changes = self.0.subscribe();
        async move { drop(changes.changed().await) }
    }
}
