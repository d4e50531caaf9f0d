//! Profiles, attributes, hiding and erasure.

pub mod audit;
pub mod busy;
pub mod merges;
pub mod opt_outs;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::value::RawValue;
use sqlx::{FromRow, PgConnection, types::Json};
use utoipa::ToSchema;

pub use self::audit::Subject;
use super::{
    BoardId, Change, Sql, Transaction, changes,
    grouping::segments::{self, Changed},
    locks, sql_file,
};
use crate::{
    error::Result,
    rules::{attributes::Attributes, opt_out::OptOut, profile::Details},
};

#[derive(Serialize, ToSchema, FromRow)]
pub struct User {
    pub user_id: String,
    #[sqlx(json(nullable))]
    #[schema(value_type = Option<Object>, required)]
    pub profile: Option<Box<RawValue>>,
    pub hidden: bool,
    #[sqlx(json)]
    #[schema(value_type = Object)]
    pub attributes: Attributes,
    /// The boards that they have left.
    pub opted_out: Vec<String>,
}

/// What a ranking needs to know of a caller whom it does not list.
#[derive(Default, FromRow)]
pub struct Unranked {
    #[sqlx(json(nullable))]
    pub profile: Option<Box<RawValue>>,
    #[sqlx(json(nullable))]
    pub opt_outs: Option<Vec<(BoardId, OptOut)>>,
}

/// `None` if nothing is known of them.
pub async fn find(conn: &mut PgConnection, user_id: &str) -> Result<Option<User>> {
    let (user, is_known) = read(conn, user_id).await?;
    Ok(Some(user).filter(|user| is_known || user.hidden))
}

/// Also whether more is known of them than a hiding, which outlasts an erasure.
pub async fn read(conn: &mut PgConnection, user_id: &str) -> Result<(User, bool)> {
    #[derive(FromRow)]
    struct Row {
        #[sqlx(flatten)]
        user: User,
        is_known: bool,
    }
    // By itself, since Citus cannot mix the ledger with the other tables in this way.
    let in_ledger = Sql::new("SELECT true FROM weekboard.events WHERE user_id = :user_id LIMIT 1");
    let has_events = !in_ledger.bind("user_id", user_id).column::<bool>(conn).await?.is_empty();
    let row: Row =
        sql_file!("users/find_user").bind("user_id", user_id).bind("has_events", has_events).one(conn).await?;
    Ok((row.user, row.is_known))
}

/// For each of these users in turn.
pub async fn unranked(conn: &mut PgConnection, user_ids: &[&str]) -> Result<Vec<Unranked>> {
    sql_file!("users/unranked_users").bind("user_ids", user_ids).rows(conn).await
}

/// Returns the users whose attributes that has changed.
pub async fn set_details(tx: &mut Transaction<'_>, users: BTreeMap<String, Details>) -> Result<Vec<Changed>> {
    let (attributed, attributes): (Vec<_>, Vec<_>) =
        users.iter().filter_map(|(user_id, user)| Some((user_id, Json(user.attributes.as_ref()?)))).unzip();
    if !attributed.is_empty() {
        locks::share_intake(tx).await?;
    }
    let (user_ids, profiles): (Vec<_>, Vec<_>) = users.iter().map(|(user_id, user)| (user_id, &user.profile)).unzip();
    Sql::new("SELECT weekboard._recall_hidings(:user_ids)").bind("user_ids", &user_ids).execute(tx).await?;
    sql_file!("users/set_profiles").bind("user_ids", &user_ids).bind("profiles", profiles).execute(tx).await?;
    let mut changed = Vec::new();
    if !attributed.is_empty() {
        let update = sql_file!("users/set_attributes").bind("user_ids", attributed).bind("attributes", attributes);
        changed = update.planned_each_time().rows(tx).await?;
        segments::queue(tx, &changed).await?;
    }
    tx.log(Change::Users(users.into_keys().collect())).await.map(|()| changed)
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
