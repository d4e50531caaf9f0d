//! The list of boards, and one period of one board.

use askama::Template;
use axum::extract::{Path, Query, State};
use chrono::{DateTime, DurationRound, TimeDelta, Utc};
use serde::Deserialize;
use sqlx::PgConnection;

use super::{
    chart::Chart,
    page::{Page, render, thousands},
    session::Operator,
};
use crate::{
    error::Result,
    http::App,
    read::{Question, Subject},
    rules::{period::Window, ranking::Paging},
    store::{
        boards::{self, Board},
        insights,
        jobs::{self, Job},
        periods::{self, Period},
    },
};

const PLAYER_SAMPLE: u32 = 1_024;
const LISTED_PERIODS: usize = 8;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    /// Each with its current period and that period's players.
    boards: Vec<(Board, Period, u64)>,
}

pub async fn overview(_: Operator, State(app): State<App>) -> Page {
    let load = async |conn: &mut PgConnection| {
        let mut cards = Vec::new();
        for board in boards::all(conn).await? {
            let period = periods::find_or_imagine(conn, &board, &board.settings.calendar().at(app.clock.now())).await?;
            let players = periods::estimate_players(conn, &period, PLAYER_SAMPLE).await?;
            cards.push((board, period, players));
        }
        Ok(cards)
    };
    Ok(render(&Overview { boards: app.capacity.bulk_db.run(load).await? }))
}

#[derive(Deserialize)]
pub struct Which {
    period: Option<String>,
}

#[derive(Template)]
#[template(path = "board.html")]
struct BoardPage {
    board: Board,
    period: Period,
    players: i64,
    events: i64,
    sizes: Chart,
    activity: Chart,
    /// The newest periods, up to a few after the one shown.
    periods: Vec<Period>,
    jobs: Vec<Job>,
    /// Somebody to look at, for an operator who knows no id.
    example_user: Option<String>,
}

impl BoardPage {
    fn mean_size(&self) -> String {
        format!("{:.1}", self.players as f64 / f64::from(self.period.total_groups.get()))
    }

    fn local(&self, time: &Option<DateTime<Utc>>) -> String {
        time.map_or("—".to_owned(), |time| {
            time.with_timezone(&self.board.settings.timezone).format("%a %-d %b %Y, %H:%M").to_string()
        })
    }
}

pub async fn board(_: Operator, State(app): State<App>, Path(name): Path<String>, Query(which): Query<Which>) -> Page {
    let now = app.clock.now();
    let load = async |conn: &mut PgConnection| {
        let board = boards::named(conn, &name).await?;
        let period =
            periods::find_or_imagine(conn, &board, &board.span(which.period.as_deref().unwrap_or("current"), now)?)
                .await?;
        let sizes = insights::group_sizes(conn, &board, &period).await?;
        let activity = activity(conn, &board, &period, now).await?;
        let mut periods = periods::of_board(conn, &board).await?;
        let shown = periods.partition_point(|other| other.span.label <= period.span.label);
        periods.truncate((shown + 3).max(LISTED_PERIODS));
        Ok(BoardPage {
            players: sizes.iter().map(|(players, groups)| players * groups).sum(),
            events: activity.iter().map(|(_, events)| events).sum(),
            sizes: Chart::of_group_sizes(&sizes),
            activity: Chart::new("Events over time", "events", activity),
            periods: periods.into_iter().rev().take(LISTED_PERIODS).collect(),
            jobs: jobs::recent(conn, &board).await?,
            example_user: None,
            board,
            period,
        })
    };
    let mut page = app.capacity.bulk_db.run(load).await?;
    let paging = Paging { limit: 1, ..Paging::DEFAULT };
    let first_group =
        Question { board: name, period: page.period.span.label.clone(), subject: Subject::Group(0), paging };
    page.example_user = app
        .rankings
        .answer(&first_group)
        .await?
        .ranking()
        .entries
        .iter()
        .next()
        .map(|leader| leader.user_id.to_owned());
    Ok(render(&page))
}

/// Events over the period, or over the last 30 days of an all-time board.
async fn activity(
    conn: &mut PgConnection,
    board: &Board,
    period: &Period,
    now: DateTime<Utc>,
) -> Result<Vec<(String, i64)>> {
    let tomorrow = now.duration_round_up(TimeDelta::days(1)).unwrap_or(now);
    let (start, end) =
        period.span.starts_at.zip(period.span.ends_at).unwrap_or((tomorrow - TimeDelta::days(30), tomorrow));
    let (steps, format) = match board.settings.window {
        Window::Hour => (60, "%H:%M"),
        Window::Day => (48, "%H:%M"),
        Window::Week => (56, "%a %H:%M"),
        Window::Month | Window::All => (60, "%-d %b %H:%M"),
    };
    let step = (end - start) / steps;
    let counts = insights::activity(conn, board, start, step, steps as usize).await?;
    let label = |index: i32| (start + step * index).with_timezone(&board.settings.timezone).format(format).to_string();
    Ok((0..).map(label).zip(counts).collect())
}
