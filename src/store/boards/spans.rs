//! How much a board has in a stretch of its periods.

use serde::Serialize;
use sqlx::{FromRow, PgConnection};
use utoipa::ToSchema;

use crate::{
    error::Result,
    store::{Board, sql_file},
};

/// The periods between two labels that have opened.
#[derive(Serialize, ToSchema, FromRow)]
pub struct Span {
    pub first: String,
    pub last: String,
    pub periods: i64,
    /// Counted up to 100,000.
    pub scores: i64,
}

impl Span {
    /// Events wait while the scores are counted.
    pub const MOST_SCORES: i64 = 100_000;
}

/// That of the kept periods after one label and up to another.
pub async fn between(conn: &mut PgConnection, board: &Board, after: &str, through: &str) -> Result<Option<Span>> {
    if through <= after {
        return Ok(None);
    }
    let query = sql_file!("boards/measure_periods").board(board).bind("after", after).bind("label", through);
    query.bind("limit", Span::MOST_SCORES).optional(conn).await
}
