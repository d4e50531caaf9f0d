//! What support asks about one user: who is meant, and why they have their points.

use std::ops::Range;

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::{
    engine::Engine,
    error::Result,
    rules::text::check_id,
    store::{
        Board, BoardPeriod,
        console::support::{self, Part, UserEvent},
        grouping::sizing,
        pruning,
        users::{self, User},
    },
};

const NAMESAKES: i64 = 20;

pub enum Lookup {
    Found(User),
    Erased(DateTime<Utc>),
    /// No such id. These are the ids and names of users who are called so.
    Namesakes(Vec<(String, String)>),
}

pub struct UserReport {
    pub period: BoardPeriod,
    pub parts: Vec<Part>,
    pub carried_points: f64,
    pub events: Vec<UserEvent>,
    /// If the period starts before it.
    pub pruned_before: Option<DateTime<Utc>>,
}

impl Engine {
    /// Tries the text as an id, then without the spaces around it, and then as a name.
    pub async fn look_up(&self, text: &str) -> Result<Lookup> {
        let find = async |conn: &mut PgConnection| {
            for user_id in [text, text.trim()].into_iter().filter(|id| check_id(id).is_ok()) {
                if let Some(user) = users::find(conn, user_id).await? {
                    return Ok(Lookup::Found(user));
                } else if let Some(erased_at) = support::erased_at(conn, user_id).await? {
                    return Ok(Lookup::Erased(erased_at));
                }
            }
            Ok(Lookup::Namesakes(support::by_name(conn, &text.trim().replace('\0', ""), NAMESAKES).await?))
        };
        self.pools.history.run(find).await
    }

    pub async fn user_report(&self, board: &Board, label: &str, user_id: &str, rows: Range<i64>) -> Result<UserReport> {
        let load = async |conn: &mut PgConnection| {
            let period = sizing::existing_or_sized(conn, board, &board.period(label, self.clock.now())?).await?;
            let (parts, carried_points) = support::parts(conn, &period, user_id).await?;
            let events = support::events(conn, board, &period, user_id, rows).await?;
            // The board may be a cached one.
            let board = Board { pruned_before: pruning::read(conn).await?.pruned_before, ..board.clone() };
            Ok(UserReport { pruned_before: board.pruned_in(&period.bounds), period, parts, carried_points, events })
        };
        self.pools.history.run(load).await
    }
}
