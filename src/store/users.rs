//! Profiles, hiding and erasure. Each returns the change that it committed.

use chrono::{DateTime, Utc};
use sqlx::{PgConnection, Postgres, postgres::PgArguments, query::Query};

use super::{
    begin,
    changes::{self, Change},
    locks,
};
use crate::error::Result;

pub async fn set_profile(conn: &mut PgConnection, user_id: &str, profile: &str) -> Result<Change> {
    let upsert = "INSERT INTO weekboard.users (user_id, profile) VALUES ($1, $2::json) \
                  ON CONFLICT (user_id) DO UPDATE SET profile = excluded.profile";
    change_user(conn, user_id, sqlx::query(upsert).bind(user_id).bind(profile)).await
}

pub async fn set_hidden(conn: &mut PgConnection, user_id: &str, hidden: bool) -> Result<Change> {
    let statement = if hidden {
        "INSERT INTO weekboard.users (user_id, hidden) VALUES ($1, true) ON CONFLICT (user_id) DO UPDATE SET hidden = true"
    } else {
        "UPDATE weekboard.users SET hidden = false WHERE user_id = $1"
    };
    change_user(conn, user_id, sqlx::query(statement).bind(user_id)).await
}

pub async fn is_hidden(conn: &mut PgConnection, user_id: &str) -> Result<bool> {
    let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM weekboard.users WHERE user_id = $1 AND hidden)");
    Ok(query.bind(user_id).fetch_one(conn).await?)
}

/// Stops all other writing for a moment, so that no batch or job in flight can bring a row back.
pub async fn erase(conn: &mut PgConnection, user_id: &str, now: DateTime<Utc>) -> Result<Change> {
    let mut tx = begin(conn).await?;
    locks::everything(&mut tx).await?;
    let erase = sqlx::query_scalar(include_str!("../../sql/service/erase_user.sql"));
    let period_ids: Vec<i32> = erase.bind(user_id).bind(now).fetch_all(&mut *tx).await?;
    let change = Change::Scores { user_ids: vec![user_id.to_owned(); period_ids.len()], period_ids };
    changes::log(&mut tx, &change).await?;
    // A batch that was waiting for the lock has a snapshot without the tombstone, and must retry.
    changes::bump_rules_version(&mut tx).await?;
    tx.commit().await?;
    Ok(change)
}

async fn change_user(
    conn: &mut PgConnection,
    user_id: &str,
    write: Query<'_, Postgres, PgArguments>,
) -> Result<Change> {
    let change = Change::Users(vec![user_id.to_owned()]);
    let mut tx = begin(conn).await?;
    write.execute(&mut *tx).await?;
    changes::log(&mut tx, &change).await?;
    tx.commit().await?;
    Ok(change)
}
