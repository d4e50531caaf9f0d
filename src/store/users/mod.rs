//! Profiles, hiding and erasure.

pub mod audit;
pub mod busy;
pub mod merges;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::value::RawValue;
use sqlx::{FromRow, PgConnection};
use utoipa::ToSchema;

pub use self::audit::Subject;
use super::{Change, Sql, Transaction, changes, locks, sql_file};
use crate::error::Result;

#[derive(Serialize, ToSchema, FromRow)]
pub struct User {
    pub user_id: String,
    #[sqlx(json(nullable))]
    #[schema(value_type = Option<Object>, required)]
    pub profile: Option<Box<RawValue>>,
    pub hidden: bool,
}

/// `None` if nothing is known of them.
pub async fn find(conn: &mut PgConnection, user_id: &str) -> Result<Option<User>> {
    // By itself, since Citus cannot mix the ledger with the other tables in this way.
    let in_ledger = Sql::new("SELECT true FROM weekboard.events WHERE user_id = :user_id LIMIT 1");
    let has_events = !in_ledger.bind("user_id", user_id).column::<bool>(conn).await?.is_empty();
    sql_file!("users/find_user").bind("user_id", user_id).bind("has_events", has_events).optional(conn).await
}

pub async fn profile(conn: &mut PgConnection, user_id: &str) -> Result<Option<Box<RawValue>>> {
    let query = Sql::new("SELECT profile::text FROM weekboard.users WHERE user_id = :user_id AND profile IS NOT NULL");
    let json: Option<String> = query.bind("user_id", user_id).column(conn).await?.pop();
    Ok(json.and_then(|json| RawValue::from_string(json).ok()))
}

/// Rows are written in key order, so two such calls cannot deadlock.
pub async fn set_profiles(tx: &mut Transaction<'_>, profiles: BTreeMap<String, String>) -> Result<()> {
    let (user_ids, profiles): (Vec<_>, Vec<_>) = profiles.into_iter().unzip();
    Sql::new("SELECT weekboard._recall_hidings(:user_ids)").bind("user_ids", &user_ids).execute(tx).await?;
    sql_file!("users/set_profiles").bind("user_ids", &user_ids).bind("profiles", profiles).execute(tx).await?;
    tx.log(Change::Users(user_ids)).await
}

/// Returns whether that is a change.
pub async fn set_hidden(tx: &mut Transaction<'_>, user_id: &str, hidden: bool) -> Result<bool> {
    locks::share_hiding(tx).await?;
    // First, and by itself: a batch that brings an erased user back moves their hiding from here to `users`.
    let unmark = "UPDATE weekboard.erasures SET hidden = false \
                  WHERE user_hash = sha256(convert_to(:user_id, 'UTF8')) AND hidden";
    let was_marked = Sql::new(unmark).bind("user_id", user_id).execute(tx).await? > 0;
    let statement = if hidden {
        "INSERT INTO weekboard.users AS old (user_id, hidden) VALUES (:user_id, true) \
         ON CONFLICT (user_id) DO UPDATE SET hidden = true WHERE NOT old.hidden"
    } else {
        "UPDATE weekboard.users SET hidden = false WHERE user_id = :user_id AND hidden"
    };
    let is_written = Sql::new(statement).bind("user_id", user_id).execute(tx).await? > 0;
    // Even so, since another instance may have done it a moment ago, and this one must show what it acknowledges.
    tx.log(Change::Users(vec![user_id.to_owned()])).await?;
    Ok(if hidden { is_written && !was_marked } else { is_written || was_marked })
}

/// The caller holds the user and has seen that no step is at work on their periods, so no row can come back.
pub async fn erase(tx: &mut Transaction<'_>, user_id: &str, now: DateTime<Utc>) -> Result<()> {
    let erase = sql_file!("users/erase_user").bind("user_id", user_id).bind("alias", changes::alias(user_id));
    let scores = erase.bind("now", now).rows(tx).await?;
    tx.log_erased(Change::Scores(scores)).await?;
    tx.log_erased(Change::Users(vec![user_id.to_owned()])).await
}
