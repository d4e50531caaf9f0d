//! The list of boards, and one period of one board.

use std::collections::BTreeMap;

use askama::Template;
use axum::{
    Extension,
    extract::{Path, Query, State},
};
use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use serde::Deserialize;

use super::{
    chart::Chart,
    page::{Page, render},
    role::Role,
    words::{self, Named},
};
use crate::{
    engine::{Board, BoardPeriod, Job, Outlier, Overview, PeriodReport, SegmentSize, SizeCount},
    error::Error,
    interfaces::http::App,
    rules::{
        Number,
        closing::PeriodStatus,
        period::{Period, Window},
        span,
        zone::Zone,
    },
};

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage {
    boards: Vec<Overview>,
    is_empty: bool,
    now: DateTime<Utc>,
    test_clock: Option<String>,
}

impl OverviewPage {
    /// An estimate gets no more digits than it deserves.
    fn players(&self, entry: &Overview) -> String {
        let step = 10_u64.pow(entry.players.max(100).ilog10() - 1);
        match entry.is_estimate {
            true => format!("about {}", words::thousands((entry.players + step / 2) / step * step)),
            false => words::thousands(entry.players),
        }
    }
}

/// The label of the newest period that takes no more events, if it is not yet final.
fn in_review(board: &Board, now: &DateTime<Utc>) -> Option<String> {
    let status = board.status(board.last_late(*now)?);
    (words::state(&status, *now) == "in review").then_some(status.label)
}

fn test_clock(app: &App) -> Option<String> {
    let (offset, now) = (span::words(app.engine.clock.offset()?), app.engine.clock.now());
    Some(format!(
        "This database has a test clock, which is {offset} ahead: it is {} UTC.",
        words::time(&Zone::UTC, &now)
    ))
}

pub async fn overview(State(app): State<App>) -> Page {
    let boards = app.engine.overview().await?;
    Ok(render(&OverviewPage {
        is_empty: boards.iter().all(|entry| entry.last_scored.is_none()),
        now: app.engine.clock.now(),
        boards,
        test_clock: test_clock(&app),
    }))
}

#[derive(Deserialize)]
pub struct Which {
    period: Option<String>,
    /// Any day in the period, in the board's zone.
    date: Option<NaiveDate>,
}

#[derive(Template)]
#[template(path = "board.html")]
struct BoardPage {
    board: Board,
    period: BoardPeriod,
    status: PeriodStatus,
    state: &'static str,
    before: Option<Period>,
    after: Option<Period>,
    players: i64,
    events: i64,
    /// `(players, groups with that many)`, smallest first, empty groups included.
    sizes: Vec<(i64, i64)>,
    /// Each league's level, players and groups, highest first.
    leagues: Vec<(i16, i64, i64)>,
    activity: Chart,
    total_groups: u64,
    periods: Vec<(BoardPeriod, u64)>,
    jobs: Vec<Job>,
    segments: Vec<SegmentSize>,
    outliers: Option<Vec<Outlier>>,
    last_scored: Option<String>,
    in_review: Option<String>,
    role: Role,
    test_clock: Option<String>,
}

impl BoardPage {
    fn mean_size(&self) -> String {
        format!("{:.1}", self.players as f64 / self.total_groups.max(1) as f64)
    }

    fn comparison(&self, outlier: &Outlier) -> String {
        let past = outlier.own_best.map(|best| format!("their best of the last four periods is {}", Number(best)));
        format!(
            "The usual winner has {}, and {}.",
            Number(outlier.usual_winner),
            past.as_deref().unwrap_or("they are new")
        )
    }

    /// The size of the group that is this far through them all, from 0 to 1.
    fn size_at(&self, share: f64) -> String {
        let (place, mut passed) = ((self.total_groups.saturating_sub(1) as f64 * share) as i64, 0);
        let found = self.sizes.iter().find(|(_, groups)| {
            passed += groups;
            passed > place
        });
        words::thousands(found.map_or(0, |(players, _)| *players))
    }
}

pub async fn board(
    State(app): State<App>,
    Extension(role): Extension<Role>,
    Path(name): Path<String>,
    Query(which): Query<Which>,
) -> Page {
    let label = match which.date {
        Some(date) => label_on(&app.engine.board(&name).await?, date)?,
        None => which.period.unwrap_or_else(|| "current".to_owned()),
    };
    let PeriodReport {
        board,
        period,
        group_sizes,
        activity,
        total_groups,
        periods,
        jobs,
        segments,
        outliers,
        last_scored,
    } = app.engine.period_report(&name, &label).await?;
    let (calendar, status) = (board.settings.calendar(), board.status(period.bounds.clone()));
    Ok(render(&BoardPage {
        test_clock: test_clock(&app),
        state: words::state(&status, app.engine.clock.now()),
        before: calendar.before(&period.bounds).filter(|before| board.keeps(&before.label)),
        after: calendar.after(&period.bounds),
        players: group_sizes.iter().map(|size| size.players * size.groups).sum(),
        events: activity.iter().map(|(_, events)| events).sum(),
        sizes: with_empty_groups(&group_sizes, total_groups),
        leagues: league_sizes(&period, &group_sizes),
        activity: activity_chart(&board, activity),
        status,
        periods,
        total_groups,
        jobs,
        segments,
        outliers,
        last_scored,
        in_review: in_review(&board, &app.engine.clock.now()),
        board,
        period,
        role,
    }))
}

fn label_on(board: &Board, date: NaiveDate) -> Result<String, Error> {
    let noon = date.and_time(NaiveTime::MIN + chrono::TimeDelta::hours(12));
    let is_sane = (1990..9999).contains(&chrono::Datelike::year(&date));
    let instant = is_sane.then(|| board.settings.timezone.instants(noon).earliest()).flatten();
    instant
        .map(|instant| board.settings.calendar().at(instant).label)
        .ok_or_else(|| Error::parameter("date", "is in no period"))
}

fn with_empty_groups(counts: &[SizeCount], total_groups: u64) -> Vec<(i64, i64)> {
    let mut sizes = BTreeMap::from([(0, total_groups as i64 - counts.iter().map(|size| size.groups).sum::<i64>())]);
    counts.iter().for_each(|size| *sizes.entry(size.players).or_default() += size.groups);
    sizes.into_iter().filter(|(_, groups)| *groups > 0).collect()
}

fn league_sizes(period: &BoardPeriod, counts: &[SizeCount]) -> Vec<(i16, i64, i64)> {
    let levels = period.division.as_ref().and_then(|division| division.leagues.as_ref()).map_or(0, Vec::len) as i16;
    let size = |level| {
        let own = || counts.iter().filter(move |size| size.level == Some(level));
        (level, own().map(|size| size.players * size.groups).sum(), own().map(|size| size.groups).sum())
    };
    (0..levels).rev().map(size).collect()
}

fn activity_chart(board: &Board, activity: Vec<(DateTime<Utc>, i64)>) -> Chart {
    let format = match board.settings.window {
        Window::Hour | Window::Day => "%H:%M",
        Window::Week => "%a %H:%M",
        Window::Month | Window::All => "%-d %b %H:%M",
    };
    let label = |start: DateTime<Utc>| board.settings.timezone.local(start).format(format).to_string();
    let counts = activity.into_iter().map(|(start, events)| (label(start), events));
    Chart::new("Events over time", "event", counts.collect())
}
