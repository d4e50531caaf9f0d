//! A user's results in past periods.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Engine, Group};
use crate::{
    error::{Error, Result},
    rules::{Number, closing::PeriodStatus, ranking::Entry},
    store::scores,
};

#[derive(Serialize, ToSchema)]
pub struct History<'a> {
    periods: Vec<PastPeriod<'a>>,
    /// The `before` of the next page, or null on the last.
    #[schema(required)]
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct PastPeriod<'a> {
    period: PeriodStatus,
    group: Group,
    me: Entry<'a>,
}

impl Engine {
    /// The ended periods before `before` in which the user has a score, newest first.
    pub async fn history<'a>(&self, board: &str, user_id: &'a str, before: &str, limit: usize) -> Result<History<'a>> {
        let board = self.cached_board(board).await?;
        let (calendar, now) = (board.settings.calendar(), self.clock.now());
        let asked = calendar.resolve(before, now).map_err(|cause| Error::parameter("before", cause))?;
        let before = asked.label.min(calendar.at(now).label);

        let results = self
            .pools
            .history
            .run(async |conn| scores::history(conn, &board, user_id, &before, limit + 1).await)
            .await?;
        let next = (results.len() > limit).then(|| results[limit - 1].period.label.clone());
        let periods = results.into_iter().take(limit).map(|result| PastPeriod {
            period: PeriodStatus::new(result.period, &board.schedule, result.is_final),
            group: Group {
                id: result.group_id as u32,
                total_groups: result.total_groups as u32,
                players: result.players as usize,
            },
            me: Entry {
                rank: result.rank.map(|rank| rank as usize),
                user_id,
                points: Number(result.points),
                profile: None,
            },
        });
        Ok(History { periods: periods.collect(), next })
    }
}
