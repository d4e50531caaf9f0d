//! Giving all that a guest has to another user.

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::{FromRow, PgConnection};
use utoipa::ToSchema;

use crate::{
    error::Result,
    store::{
        Transaction,
        boards::{Board, BoardPeriod},
        changes::Change,
        connection::{Sql, sql_file},
    },
};

#[derive(Debug, Serialize, ToSchema, FromRow)]
pub struct Merged {
    /// The guest's events that now count for the user.
    pub moved: i64,
    /// Those that the user had too, which count once.
    pub duplicates: i64,
}

/// The user, and every guest who has been merged into them or into one of their guests.
pub async fn with_guests(conn: &mut PgConnection, user_id: &str) -> Result<Vec<String>> {
    let query = r#"WITH RECURSIVE family (id) AS (
                       SELECT :user_id COLLATE "C" UNION SELECT guest_id FROM weekboard.guests, family WHERE user_id = id)
                   SELECT id FROM family"#;
    Sql::new(query).bind("user_id", user_id).column(conn).await
}

/// The caller holds both users, and keeps background work away.
#[derive(Clone, Copy)]
pub struct Merge<'a> {
    pub user_id: &'a str,
    pub guest_id: &'a str,
}

impl Merge<'_> {
    fn bind(self, statement: Sql) -> Sql {
        statement.bind("user_id", self.user_id).bind("guest_id", self.guest_id)
    }

    /// Returns whether these two are merged for the first time.
    pub async fn record(self, tx: &mut PgConnection) -> Result<bool> {
        let insert =
            "INSERT INTO weekboard.guests (user_id, guest_id) VALUES (:user_id, :guest_id) ON CONFLICT DO NOTHING";
        Ok(self.bind(Sql::new(insert)).execute(tx).await? > 0)
    }

    pub async fn copy_events(self, tx: &mut PgConnection, now: DateTime<Utc>) -> Result<Merged> {
        self.bind(sql_file!("users/copy_events")).bind("now", now).one(tx).await
    }

    pub async fn inherit_profile_and_hiding(self, tx: &mut Transaction<'_>) -> Result<()> {
        self.bind(Sql::new("SELECT weekboard._recall_hidings(ARRAY[:user_id, :guest_id])")).execute(tx).await?;
        let inherit = "INSERT INTO weekboard.users AS old (user_id, profile, hidden) \
                       SELECT :user_id, profile, hidden FROM weekboard.users WHERE user_id = :guest_id \
                       ON CONFLICT (user_id) DO UPDATE \
                       SET profile = coalesce(old.profile, excluded.profile), hidden = old.hidden OR excluded.hidden";
        self.bind(Sql::new(inherit)).execute(tx).await?;
        tx.log(Change::Users(vec![self.user_id.to_owned(), self.guest_id.to_owned()])).await
    }

    pub async fn inherit_league(self, tx: &mut PgConnection, board: &Board, is_first: bool) -> Result<()> {
        let inherit =
            self.bind(sql_file!("users/inherit_league")).board(board).bind("final_through", &board.final_through);
        inherit.bind("is_first", is_first).execute(tx).await.map(drop)
    }

    /// `settles` leaves the place to be moved if the user's league comes out otherwise.
    pub async fn move_score(self, tx: &mut Transaction<'_>, period: &BoardPeriod, settles: bool) -> Result<()> {
        let vacated = self.bind(sql_file!("users/move_score")).period(period).bind("settles", settles).rows(tx).await?;
        tx.log(Change::Scores(vacated)).await
    }

    pub async fn transfer_carry(self, tx: &mut PgConnection, last_final: &BoardPeriod) -> Result<()> {
        self.bind(sql_file!("users/transfer_carry")).period(last_final).execute(tx).await.map(drop)
    }
}
