//! A user's results in past periods.

use std::sync::Arc;

use serde::Serialize;
use sqlx::PgConnection;
use utoipa::ToSchema;

use super::{Engine, Group, loader::Request, rankings::TIME_LIMIT};
use crate::{
    error::{Error, Result, within},
    rules::{
        Number,
        closing::PeriodStatus,
        league::{LeagueStatus, Outcome, Zones},
        ranking::Entry,
    },
    store::{
        Board,
        scores::history::{self, Page, PastResult},
    },
};

/// One statement ranks about so many players, unless a single page has more.
const PLAYERS_PER_STATEMENT: usize = 1_500;

#[derive(Serialize, ToSchema)]
pub struct History<'a> {
    pub periods: Vec<PastPeriod<'a>>,
    /// The `before` of the next page, or null on the last.
    #[schema(required)]
    pub next: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct PastPeriod<'a> {
    pub period: PeriodStatus,
    pub group: Group<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub league: Option<LeagueStatus>,
    pub me: Entry<'a>,
    #[serde(skip)]
    pub was_hidden_at_close: bool,
}

/// What a page of [`History`] is made from.
pub struct PastResults<'a> {
    board: Arc<Board>,
    user_id: &'a str,
    page: Page,
}

impl PastResults<'_> {
    pub fn history(&self) -> History<'_> {
        let Page { results, has_more } = &self.page;
        History {
            periods: results.iter().map(|result| self.past_period(result)).collect(),
            next: results.last().filter(|_| *has_more).map(|last| last.period.label.clone()),
        }
    }

    fn past_period<'a>(&'a self, result: &'a PastResult) -> PastPeriod<'a> {
        let (players, rank) = (result.players as usize, result.rank.map(|rank| rank as usize));
        let league = result.division.as_ref().zip(result.level).and_then(|(division, level)| {
            let quota = division.quota(level as usize, self.board.settings.direction)?;
            Some((division.status(level as usize)?, quota.zones(result.all_points.clone())))
        });
        let [id, first_group, total_groups] =
            [result.group_id, result.first_group, result.total_groups].map(|n| n as u32);
        let has_segments = result.division.as_ref().is_some_and(|division| division.segment_by.is_some());
        let outcome = |zones: &Zones| {
            rank.map_or(Outcome::without_rank(result.left_demoted), |rank| zones.outcome(rank, result.points))
        };
        PastPeriod {
            period: PeriodStatus::new(result.period.clone(), &self.board.schedule, result.is_final),
            group: Group {
                id,
                first_group,
                total_groups,
                players,
                segment: has_segments.then_some(result.segment.as_deref()),
            },
            me: Entry {
                rank: rank.filter(|_| !result.is_hidden),
                user_id: self.user_id,
                points: Number(result.points),
                outcome: league.as_ref().map(|(_, zones)| outcome(zones)),
                profile: result.profile.as_deref(),
                opted_out: result.is_out,
            },
            was_hidden_at_close: result.is_final && rank.is_none() && !result.is_out,
            league: league.map(|(status, zones)| status.with(zones, result.reason)),
        }
    }
}

impl Engine {
    /// The ended periods before `before` in which the user has a score, newest first.
    pub async fn history<'a>(
        &self,
        board: &str,
        user_id: &'a str,
        before: Option<&str>,
        limit: usize,
    ) -> Result<PastResults<'a>> {
        let board = self.cached_board(board).await?;
        let (calendar, now) = (board.settings.calendar(), self.clock.now());
        let asked = before.map(|before| calendar.resolve(before, now)).transpose();
        let asked = asked.map_err(|cause| Error::parameter("before", cause))?;
        // Labels sort as their periods do, and so does this just after the last that has ended.
        let ended = calendar.last_ended(now).map(|last| last.label + " ").unwrap_or_default();
        let before = asked.into_iter().fold(ended, |ended, asked| ended.min(asked.label));
        let request = PageRequest { board: board.clone(), user_id: user_id.to_owned(), before, limit };
        let page = within(TIME_LIMIT, self.histories.load(request)).await?;
        Ok(PastResults { board, user_id, page })
    }
}

pub struct PageRequest {
    board: Arc<Board>,
    user_id: String,
    before: String,
    limit: usize,
}

impl Request for PageRequest {
    type Answer = Page;

    /// The pool's third connection is left for users' events.
    const STATEMENTS_AT_ONCE: usize = 2;

    fn batch_size(&self) -> usize {
        let group_size = self.board.settings.target_size();
        group_size.map_or(1, |size| PLAYERS_PER_STATEMENT / size.get() as usize / self.limit)
    }

    fn may_join(&self, first: &Self) -> bool {
        Arc::ptr_eq(&self.board, &first.board) && self.before == first.before && self.limit == first.limit
    }

    async fn load(conn: &mut PgConnection, batch: &[Self]) -> Result<Vec<Page>> {
        let (Self { board, before, limit, .. }, user_ids) = (&batch[0], batch.iter().map(|one| one.user_id.as_str()));
        history::pages(conn, board, &Vec::from_iter(user_ids), before, *limit).await
    }
}
