//! All groups of a period.

use std::num::NonZeroU32;

use futures_util::{StreamExt, stream::BoxStream};

use super::Engine;
use crate::{
    error::{Error, Result},
    store::results::standings::{self, Columns, Selection, Standing},
};

/// Which of a period's rows are wanted, and on what condition.
pub struct StandingsFilter {
    pub max_rank: Option<NonZeroU32>,
    pub min_points: Option<f64>,
    pub must_be_final: bool,
}

pub struct Standings {
    pub columns: Columns,
    pub rows: BoxStream<'static, Result<Standing>>,
}

impl Engine {
    /// How many exports have a connection to themselves.
    pub const EXPORTS_AT_ONCE: usize = 3;

    /// Rows in order of group, rank and user id, from one snapshot.
    pub async fn standings(&self, board: String, period: &str, filter: StandingsFilter) -> Result<Standings> {
        let StandingsFilter { max_rank, min_points, must_be_final } = filter;
        if min_points.is_some_and(|points| !points.is_finite()) {
            return Err(Error::parameter("min_points", "must be a number"));
        }
        // Not from the cache: a webhook's receiver may ask any instance, at once.
        let board = self.board(&board).await?;
        let period = board.status(board.period(period, self.clock.now())?);
        if must_be_final && !period.is_final {
            return Err(Error::Conflict(match period.closes_at {
                Some(closes_at) => format!("{} is not final yet; it closes at {closes_at:?}", period.label),
                None => format!("{} is not final, and will not be: the board has no close_after", period.label),
            }));
        }
        let has_segments = board.settings.segment_by.is_some()
            || self
                .pools
                .reads
                .run(async |conn| standings::has_segments(conn, &board.name, &period.label).await)
                .await?;
        let columns = Columns { has_leagues: board.settings.leagues.is_some(), has_segments };
        let max_rank = max_rank.map(NonZeroU32::get);
        let selection = Selection { board: board.name, label: period.label, max_rank, min_points, columns };
        Ok(Standings { columns, rows: standings::stream(self.pools.bulk.clone(), selection).boxed() })
    }
}
