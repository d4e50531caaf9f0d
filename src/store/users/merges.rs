//! Giving all that a guest has to another user.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::{FromRow, PgConnection, types::Json};
use utoipa::ToSchema;

use crate::{
    error::Result,
    store::{Board, BoardPeriod, Change, Sql, Transaction, grouping::segments, locks, sql_file},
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
    let guests = guests_of(conn, vec![user_id]).await?.into_values().flatten();
    Ok([user_id.to_owned()].into_iter().chain(guests).collect())
}

/// Those guests, for each of these users who has any.
pub async fn guests_of(conn: &mut PgConnection, user_ids: Vec<&str>) -> Result<HashMap<String, Vec<String>>> {
    if user_ids.is_empty() {
        return Ok(HashMap::new());
    }
    Ok(sql_file!("users/guests_of").bind("user_ids", user_ids).rows(conn).await?.into_iter().collect())
}

pub async fn guests_among(conn: &mut PgConnection, user_ids: &[&str]) -> Result<Vec<String>> {
    let query = Sql::new("SELECT guest_id FROM weekboard.guests WHERE guest_id = ANY (:user_ids)");
    query.bind("user_ids", user_ids).column(conn).await
}

/// The user, and every account that their events may have been copied to.
pub async fn with_accounts(conn: &mut PgConnection, user_id: &str) -> Result<Vec<String>> {
    sql_file!("users/with_accounts").bind("user_id", user_id).column(conn).await
}

/// The caller holds both users, and has seen that no step is at work on the guest's periods.
#[derive(Clone, Copy)]
pub struct Merge<'a> {
    pub user_id: &'a str,
    pub guest_id: &'a str,
    pub now: DateTime<Utc>,
}

impl Merge<'_> {
    fn bind(self, statement: Sql) -> Sql {
        statement.bind("user_id", self.user_id).bind("guest_id", self.guest_id)
    }

    /// Returns whether the guest had been merged before, into anyone.
    pub async fn record(self, tx: &mut PgConnection) -> Result<bool> {
        let insert = "WITH recorded AS (INSERT INTO weekboard.guests VALUES (:user_id, :guest_id) ON CONFLICT DO NOTHING) \
                      SELECT EXISTS (SELECT FROM weekboard.guests WHERE guest_id = :guest_id)";
        self.bind(Sql::new(insert)).value(tx).await
    }

    pub async fn copy_events(self, tx: &mut PgConnection) -> Result<Merged> {
        self.bind(sql_file!("users/copy_events")).bind("now", self.now).one(tx).await
    }

    /// Comes before the seats, since a hidden user is not promoted, and attributes give the segment.
    pub async fn inherit_details(self, tx: &mut Transaction<'_>) -> Result<()> {
        locks::share_hiding(tx).await?;
        self.bind(Sql::new("SELECT weekboard._recall_hidings(ARRAY[:user_id, :guest_id])")).execute(tx).await?;
        let changed = self.bind(sql_file!("users/inherit_profile")).rows(tx).await?;
        segments::queue(tx, &changed).await?;
        tx.log(Change::Users(vec![self.user_id.to_owned(), self.guest_id.to_owned()])).await
    }

    /// `None` on a board without leagues.
    pub async fn league_of_guest(self, tx: &mut PgConnection, board: &Board, was_merged: bool) -> Result<Option<i32>> {
        let Some(query) = self.on_leagues(sql_file!("users/league_of_guest"), board) else { return Ok(None) };
        query.bind("was_merged", was_merged).value(tx).await
    }

    pub async fn inherit_league(self, tx: &mut PgConnection, board: &Board, level: Option<i32>) -> Result<()> {
        let Some(update) = self.on_leagues(sql_file!("users/inherit_league"), board) else { return Ok(()) };
        update.bind("level", level).run(tx).await
    }

    fn on_leagues(self, statement: Sql, board: &Board) -> Option<Sql> {
        let top_level = board.settings.leagues.as_ref()?.len() as i32 - 1;
        let idleness = board.settings.idleness(&board.settings.calendar().at(self.now));
        let statement = self.bind(statement).board(board).bind("idleness", idleness.map(Json));
        Some(statement.bind("final_through", &board.final_through).bind("top_level", top_level))
    }

    /// Returns whether the user took the guest's seat. `has_last_seat` says so of the guest's period before.
    pub async fn move_score(self, tx: &mut Transaction<'_>, period: &BoardPeriod, has_last_seat: bool) -> Result<bool> {
        let mut has_seat = None;
        if period.division.is_some() {
            let seat = self.bind(sql_file!("users/inherit_seat")).period(period).bind("board_id", period.board_id);
            has_seat = seat.bind("has_last_seat", has_last_seat).column(tx).await?.pop();
        }
        let vacated = self.bind(sql_file!("users/move_score")).period(period).rows(tx).await?;
        tx.log(Change::Scores(vacated)).await.map(|()| has_seat == Some(true))
    }

    /// Returns whether the next period has that to take.
    pub async fn transfer_carry(self, tx: &mut PgConnection, last_fixed: &BoardPeriod) -> Result<bool> {
        Ok(self.bind(sql_file!("users/transfer_carry")).period(last_fixed).execute(tx).await? > 0)
    }
}
