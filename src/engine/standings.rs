//! All groups of a period.

use futures_util::{StreamExt, stream::BoxStream};

use super::Engine;
use crate::{
    error::{Error, Result},
    rules::text::{check_kind, excerpt},
    store::{
        Board,
        results::standings::{self, Columns, Selection, Standing, StandingsFilter},
    },
};

/// Which of a period's rows and columns are wanted, and on what condition.
#[derive(Default)]
pub struct StandingsRequest {
    pub filter: StandingsFilter,
    pub has_lines: bool,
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
    pub async fn standings(&self, board: String, period: &str, request: StandingsRequest) -> Result<Standings> {
        let StandingsRequest { filter, has_lines, must_be_final } = request;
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
        let columns = Columns { has_leagues: board.settings.leagues.is_some(), has_segments, has_lines };
        check_filter(&filter, &board, columns)?;
        let selection = Selection { board: board.name, label: period.label, filter, columns };
        Ok(Standings { columns, rows: standings::stream(self.pools.bulk.clone(), selection).boxed() })
    }
}

/// A filter that can match nothing is a mistake, and an empty list would hide it.
fn check_filter(filter: &StandingsFilter, board: &Board, columns: Columns) -> Result<()> {
    let lacks = |name, what| Err(Error::parameter(name, format!("{} has no {what}", board.name)));
    let leagues = Vec::from_iter(board.settings.leagues.iter().flatten().map(|league| league.name.as_str()));
    match filter {
        StandingsFilter { min_points: Some(points), .. } if !points.is_finite() => {
            Err(Error::parameter("min_points", "must be a number"))
        }
        StandingsFilter { outcome: Some(_), .. } if !columns.has_leagues => lacks("outcome", "leagues"),
        StandingsFilter { league: Some(_), .. } if !columns.has_leagues => lacks("league", "leagues"),
        StandingsFilter { league: Some(name), .. } if !leagues.contains(&name.as_str()) => {
            Err(Error::parameter("league", format!("{:?} is not one of {}", excerpt(name), leagues.join(", "))))
        }
        StandingsFilter { segment: Some(_), .. } if !columns.has_segments => {
            lacks("segment", "segments in this period")
        }
        StandingsFilter { segment: Some(name), .. } => {
            check_kind(name).map_err(|cause| Error::parameter("segment", cause))
        }
        _ => Ok(()),
    }
}
