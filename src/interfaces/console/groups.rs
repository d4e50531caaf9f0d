//! A period's groups, and one group's ranking.

use askama::Template;
use axum::extract::{Path, Query, State};
use serde::Deserialize;

use super::{
    page::{Page, Pager, View, render},
    words::{self, Named},
};
use crate::{
    engine::{Board, BoardPeriod, GroupSummary, Ranking, RankingRequest, Subject},
    interfaces::http::App,
    rules::{
        Number,
        league::Outcome,
        ranking::{Entry, Paging},
    },
};

#[derive(Deserialize)]
pub struct Which {
    league: Option<i16>,
    /// Empty for the users without one.
    segment: Option<String>,
}

#[derive(Template)]
#[template(path = "groups.html")]
struct GroupsPage {
    board: Board,
    period: BoardPeriod,
    groups: Vec<GroupSummary>,
    pager: Pager,
}

impl GroupsPage {
    fn top_points(&self, group: &GroupSummary) -> String {
        group.top_points.map(|points| Number(points).to_string()).unwrap_or_default()
    }
}

pub async fn list(
    State(app): State<App>,
    Path(board): Path<String>,
    Query(view): Query<View>,
    Query(Which { league, segment }): Query<Which>,
) -> Page {
    let (board, period) = app.engine.period(&board, &view.period).await?;
    let segment = segment.map(|segment| segment.replace('\0', ""));
    let mut groups = app.engine.groups(&board, &period, (league, segment.as_deref()), view.rows()).await?;
    let kept = [("league", league.map(|level| level.to_string())), ("segment", segment)];
    let kept = Vec::from_iter(kept.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?))));
    let pager = view.of(period.label()).pager(&mut groups, &kept);
    Ok(render(&GroupsPage { board, period, groups, pager }))
}

#[derive(Template)]
#[template(path = "leaderboard.html")]
pub struct Leaderboard<'a> {
    pub ranking: Ranking<'a>,
    state: &'static str,
}

impl<'a> Leaderboard<'a> {
    pub fn new(ranking: Ranking<'a>, app: &App) -> Self {
        Self { state: words::state(ranking.period, app.engine.clock.now()), ranking }
    }

    fn is_me(&self, entry: &Entry<'_>) -> bool {
        self.ranking.me.is_some_and(|me| me.user_id == entry.user_id)
    }

    fn arrow(&self, entry: &Entry<'_>) -> Option<(&'static str, &'static str)> {
        match entry.outcome? {
            Outcome::Promoted => Some(("promoted", "▲")),
            Outcome::Demoted => Some(("demoted", "▼")),
            Outcome::Stays => None,
        }
    }

    /// The entry's points as a share of the most on the page.
    fn share(&self, entry: &Entry<'_>) -> f64 {
        let most = self.ranking.entries.iter().map(|entry| entry.points.0).fold(0.0, f64::max);
        if most > 0.0 { (entry.points.0 / most).max(0.0) } else { 0.0 }
    }
}

#[derive(Template)]
#[template(path = "group.html")]
struct GroupPage<'a> {
    leaderboard: Leaderboard<'a>,
    pager: Pager,
}

pub async fn group(State(app): State<App>, Path((board, id)): Path<(String, u32)>, Query(view): Query<View>) -> Page {
    let (rows, period) = (view.rows(), view.period.clone());
    let paging = Paging { offset: rows.start as usize, limit: (rows.end - rows.start - 1) as usize, around: false };
    let request = RankingRequest { board, period, subject: Subject::Group(id), paging };
    let result = app.engine.ranking(&request).await?;
    let ranking = result.ranking();
    let players = ranking.group.as_ref().map_or(0, |group| group.players as i64);
    let pager = view.of(&ranking.period.label).pager(&mut Vec::from_iter(rows.start..rows.end.min(players)), &[]);
    Ok(render(&GroupPage { leaderboard: Leaderboard::new(ranking, &app), pager }))
}
