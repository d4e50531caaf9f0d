//! Profiles, hiding and erasure.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::{
    Transaction,
    changes::Change,
    locks,
    sql::{Sql, sql_file},
};
use crate::error::Result;

pub async fn set_profile(tx: &mut Transaction<'_>, user_id: &str, profile: &str) -> Result<()> {
    let upsert = "INSERT INTO weekboard.users (user_id, profile) VALUES (:user_id, :profile::json) \
                  ON CONFLICT (user_id) DO UPDATE SET profile = excluded.profile";
    Sql::new(upsert).bind("user_id", user_id).bind("profile", profile).execute(tx).await?;
    tx.log(Change::Users(vec![user_id.to_owned()])).await
}

pub async fn set_hidden(tx: &mut Transaction<'_>, user_id: &str, hidden: bool) -> Result<()> {
    let statement = if hidden {
        "INSERT INTO weekboard.users (user_id, hidden) VALUES (:user_id, true) \
         ON CONFLICT (user_id) DO UPDATE SET hidden = true"
    } else {
        "UPDATE weekboard.users SET hidden = false WHERE user_id = :user_id"
    };
    Sql::new(statement).bind("user_id", user_id).execute(tx).await?;
    tx.log(Change::Users(vec![user_id.to_owned()])).await
}

pub async fn is_hidden(conn: &mut PgConnection, user_id: &str) -> Result<bool> {
    let query = Sql::new("SELECT EXISTS (SELECT FROM weekboard.users WHERE user_id = :user_id AND hidden)");
    query.bind("user_id", user_id).value(conn).await
}

/// Holds off background work and the user's own events, so that nothing in flight can bring a row back.
pub async fn erase(tx: &mut Transaction<'_>, user_id: &str, now: DateTime<Utc>) -> Result<()> {
    locks::all_boards(tx).await?;
    locks::users(tx, &[user_id]).await?;
    let erase = sql_file!("erase_user").bind("user_id", user_id).bind("now", now);
    let scores = erase.rows(tx).await?;
    tx.log(Change::Scores(scores)).await
}
