//! A user's results in past periods.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Engine, Group};
use crate::{
    error::{Error, Result},
    rules::{Number, closing::PeriodStatus, league::LeagueStatus, ranking::Entry},
    store::{
        boards::Board,
        scores::{self, PastResult},
    },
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
    #[serde(skip_serializing_if = "Option::is_none")]
    league: Option<LeagueStatus>,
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
        let periods = results.into_iter().take(limit).map(|result| past_period(&board, user_id, result));
        Ok(History { periods: periods.collect(), next })
    }
}

fn past_period<'a>(board: &Board, user_id: &'a str, result: PastResult) -> PastPeriod<'a> {
    let (players, rank) = (result.players as usize, result.rank.map(|rank| rank as usize));
    let league = result
        .division
        .zip(result.level)
        .and_then(|(division, level)| division.status(level as usize).zip(division.quota(level as usize)));
    let league = league.map(|(status, quota)| (status, quota.zones(players)));
    let outcome = league.as_ref().map(|(_, zones)| zones.outcome(rank, result.points));
    let [id, first_group, total_groups] = [result.group_id, result.first_group, result.total_groups].map(|n| n as u32);
    PastPeriod {
        period: PeriodStatus::new(result.period, &board.schedule, result.is_final),
        group: Group { id, first_group, total_groups, players },
        league: league.map(|(status, zones)| status.with(zones)),
        me: Entry {
            rank: rank.filter(|_| !result.is_hidden),
            user_id,
            points: Number(result.points),
            outcome,
            profile: None,
        },
    }
}
