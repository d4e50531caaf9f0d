//! Finding users, and what has become of an id.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;
use sqlx::{FromRow, PgConnection, Row};

use crate::{
    error::Result,
    rules::name_search::{NameSearch, fold},
    store::{Sql, sql_file},
};

pub struct Namesakes {
    /// Ids and names, by name.
    pub page: Vec<(String, String)>,
    pub total: usize,
}

/// It reads every profile.
pub async fn by_name(conn: &mut PgConnection, search: &NameSearch, rows: Range<i64>) -> Result<Namesakes> {
    let query = "SELECT user_id, profile ->> 'name' FROM weekboard.users WHERE profile IS NOT NULL";
    let (mut profiles, mut first, mut total) = (Sql::new(query).stream(conn), BTreeSet::new(), 0);
    while let Some(row) = profiles.try_next().await? {
        if let Some(name) = row.try_get::<Option<&str>, _>(1)?.filter(|name| search.finds(name)) {
            first.insert((fold(name), row.try_get::<String, _>(0)?, name.to_owned()));
            total += 1;
            if first.len() > rows.end as usize {
                first.pop_last();
            }
        }
    }
    let page = first.into_iter().skip(rows.start as usize).map(|(_, user_id, name)| (user_id, name));
    Ok(Namesakes { page: page.collect(), total })
}

/// By id, for those who have one.
pub async fn names(conn: &mut PgConnection, user_ids: &[&str]) -> Result<HashMap<String, String>> {
    let query = "SELECT user_id, profile ->> 'name' FROM weekboard.users \
                 WHERE user_id = ANY (:user_ids) AND profile ->> 'name' IS NOT NULL";
    Ok(Sql::new(query).bind("user_ids", user_ids).rows(conn).await?.into_iter().collect())
}

pub async fn erased_at(conn: &mut PgConnection, user_id: &str) -> Result<Option<DateTime<Utc>>> {
    let query =
        Sql::new("SELECT erased_at FROM weekboard.erasures WHERE user_hash = sha256(convert_to(:user_id, 'UTF8'))");
    Ok(query.bind("user_id", user_id).column(conn).await?.pop())
}

#[derive(FromRow)]
pub struct PastMerge {
    pub user_id: String,
    pub guest_id: String,
    /// `None` once the audit log has forgotten it.
    pub at: Option<DateTime<Utc>>,
}

/// Those in which the user was the account or the guest, newest first.
pub async fn merges(conn: &mut PgConnection, user_id: &str) -> Result<Vec<PastMerge>> {
    sql_file!("console/merges").bind("user_id", user_id).rows(conn).await
}
