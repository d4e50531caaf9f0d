//! What support asks about one user: who is meant, why they have their points, and what has happened to them.

use std::{collections::HashMap, ops::Range};

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::{
    engine::{Engine, history::PastResults},
    error::Result,
    rules::{name_search::NameSearch, text::check_id},
    store::{
        Board, BoardPeriod,
        console::{
            people::{self, Namesakes, PastMerge},
            support::{self, Part, UserEvent},
        },
        grouping::sizing,
        users::{
            self, User,
            audit::{self, AuditEntry, AuditFilter},
        },
    },
};

const PAST_PERIODS: usize = 10;
const AUDIT_ENTRIES: u32 = 10;

/// What is known of an id.
pub struct Person {
    pub user: User,
    pub merges: Vec<PastMerge>,
    pub erased_at: Option<DateTime<Utc>>,
    /// Whether they were erased, and have not come back.
    pub is_erased: bool,
}

pub struct UserReport {
    pub period: BoardPeriod,
    pub parts: Vec<Part>,
    pub carried_points: f64,
    pub events: Vec<UserEvent>,
}

pub struct Story<'a> {
    pub past: PastResults<'a>,
    /// The latest.
    pub entries: Vec<AuditEntry>,
}

impl Engine {
    /// Tries the text as an id, and then without the spaces around it.
    pub async fn look_up(&self, text: &str) -> Result<Option<Person>> {
        let find = async |conn: &mut PgConnection| {
            for user_id in [text, text.trim()].into_iter().filter(|id| check_id(id).is_ok()) {
                let (user, is_known) = users::read(conn, user_id).await?;
                let (merges, erased_at) =
                    (people::merges(conn, user_id).await?, people::erased_at(conn, user_id).await?);
                let is_known = is_known || !merges.is_empty();
                if is_known || user.hidden || erased_at.is_some() {
                    return Ok(Some(Person { user, merges, erased_at, is_erased: !is_known && erased_at.is_some() }));
                }
            }
            Ok(None)
        };
        self.pools.history.run(find).await
    }

    pub async fn namesakes(&self, text: &str, rows: Range<i64>) -> Result<Namesakes> {
        self.pools.bulk.run(async |conn| people::by_name(conn, &NameSearch::new(text), rows).await).await
    }

    /// By id, for those who have one.
    pub async fn names(&self, user_ids: &[&str]) -> Result<HashMap<String, String>> {
        self.pools.history.run(async |conn| people::names(conn, user_ids).await).await
    }

    pub async fn user_report(&self, board: &Board, label: &str, user_id: &str, rows: Range<i64>) -> Result<UserReport> {
        let load = async |conn: &mut PgConnection| {
            let period = sizing::existing_or_sized(conn, board, &board.period(label, self.clock.now())?).await?;
            let (parts, carried_points) = support::parts(conn, &period, user_id).await?;
            let events = support::events(conn, board, &period, user_id, rows).await?;
            Ok(UserReport { period, parts, carried_points, events })
        };
        self.pools.history.run(load).await
    }

    /// With the periods before `before`.
    pub async fn story<'a>(&self, board: &str, user_id: &'a str, before: Option<&str>) -> Result<Story<'a>> {
        let filter = AuditFilter { user_id: Some(user_id), ..AuditFilter::default() };
        Ok(Story {
            past: self.history(board, user_id, before, PAST_PERIODS).await?,
            entries: self.pools.history.run(async |conn| audit::recent(conn, &filter, AUDIT_ENTRIES).await).await?,
        })
    }
}
