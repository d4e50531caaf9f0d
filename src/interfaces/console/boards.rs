//! The list of boards, and one period of one board.

use askama::Template;
use axum::extract::{Path, Query, State};
use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::{
    chart::Chart,
    page::{Page, render, thousands},
    session::Operator,
};
use crate::{
    engine::{Board, BoardPeriod, Job, PeriodReport, RankingRequest, Subject},
    error::Error,
    interfaces::http::App,
    rules::{period::Window, ranking::Paging},
};

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    /// Each with its current period and that period's players.
    boards: Vec<(Board, BoardPeriod, u64)>,
}

pub async fn overview(_: Operator, State(app): State<App>) -> Page {
    Ok(render(&Overview { boards: app.engine.overview().await? }))
}

#[derive(Deserialize)]
pub struct Which {
    period: Option<String>,
}

#[derive(Template)]
#[template(path = "board.html")]
struct BoardPage {
    board: Board,
    period: BoardPeriod,
    players: i64,
    events: i64,
    sizes: Chart,
    activity: Chart,
    total_groups: u64,
    periods: Vec<(BoardPeriod, u64)>,
    jobs: Vec<Job>,
    /// Somebody to look at, for an operator who knows no id.
    example_user: Option<String>,
}

impl BoardPage {
    fn mean_size(&self) -> String {
        format!("{:.1}", self.players as f64 / self.total_groups.max(1) as f64)
    }

    fn local(&self, time: &Option<DateTime<Utc>>) -> String {
        time.map_or("—".to_owned(), |time| {
            self.board.settings.timezone.local(time).format("%a %-d %b %Y, %H:%M").to_string()
        })
    }
}

pub async fn board(_: Operator, State(app): State<App>, Path(name): Path<String>, Query(which): Query<Which>) -> Page {
    let PeriodReport { board, period, group_sizes, activity, total_groups, periods, jobs } =
        app.engine.period_report(&name, which.period.as_deref().unwrap_or("current")).await?;

    let paging = Paging { limit: 1, ..Paging::DEFAULT };
    let request = RankingRequest { board: name, period: period.label().to_owned(), subject: Subject::Group(0), paging };
    let first_group = match app.engine.ranking(&request).await {
        // With waves, there is no group until somebody has scored.
        Err(Error::NotFound(_)) => None,
        found => Some(found?),
    };
    Ok(render(&BoardPage {
        players: group_sizes.iter().map(|(players, groups)| players * groups).sum(),
        events: activity.iter().map(|(_, events)| events).sum(),
        sizes: Chart::of_group_sizes(&group_sizes),
        activity: activity_chart(&board, activity),
        periods,
        total_groups,
        example_user: first_group.and_then(|group| Some(group.ranking().entries.iter().next()?.user_id.to_owned())),
        jobs,
        board,
        period,
    }))
}

fn activity_chart(board: &Board, activity: Vec<(DateTime<Utc>, i64)>) -> Chart {
    let format = match board.settings.window {
        Window::Hour | Window::Day => "%H:%M",
        Window::Week => "%a %H:%M",
        Window::Month | Window::All => "%-d %b %H:%M",
    };
    let label = |start: DateTime<Utc>| board.settings.timezone.local(start).format(format).to_string();
    Chart::new(
        "Events over time",
        "events",
        activity.into_iter().map(|(start, events)| (label(start), events)).collect(),
    )
}
