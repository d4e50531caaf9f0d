//! Profiles, hiding and erasure.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::{
    PeriodId, Transaction,
    changes::{self, Change},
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

/// Stops all other writing for a moment, so that no batch or job in flight can bring a row back.
pub async fn erase(tx: &mut Transaction<'_>, user_id: &str, now: DateTime<Utc>) -> Result<()> {
    locks::everything(tx).await?;
    let erase = sql_file!("erase_user").bind("user_id", user_id).bind("now", now);
    let period_ids: Vec<PeriodId> = erase.column(tx).await?;
    tx.log(Change::Scores { user_ids: vec![user_id.to_owned(); period_ids.len()], period_ids }).await?;
    // A batch that was waiting for the lock has a snapshot without the tombstone, and must retry.
    changes::bump_rules_version(tx).await.map(drop)
}
