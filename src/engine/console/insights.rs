//! What an operator looks at: boards at a glance, and one period.

use std::ops::Range;

use chrono::{DateTime, DurationRound, TimeDelta, Utc};
use sqlx::PgConnection;

use crate::{
    engine::Engine,
    error::Result,
    rules::{
        order::Direction,
        period::{Period, Window},
    },
    store::{
        Board, BoardPeriod, Job, Transaction,
        boards::{self, jobs},
        console::insights::{self, GroupSummary, Outlier, SegmentSize, SizeCount, Winner},
        grouping::sizing,
        periods,
        users::audit::{self, AuditEntry, AuditFilter},
    },
};

const GROUPS_SAMPLED: u32 = 1_024;
const LISTED_PERIODS: usize = 8;
const LISTED_JOBS: i64 = 10;
const LISTED_SEGMENTS: i64 = 10;
const LISTED_OUTLIERS: i64 = 50;
/// Up to so many players are counted, and more are estimated.
const COUNTED_PLAYERS: u64 = 20_000;

pub struct PeriodReport {
    pub board: Board,
    pub period: BoardPeriod,
    pub group_sizes: Vec<SizeCount>,
    /// The events in each of some equal steps of time.
    pub activity: Vec<(DateTime<Utc>, i64)>,
    pub total_groups: u64,
    /// The newest periods, up to a few after this one, each with its number of groups.
    pub periods: Vec<(BoardPeriod, u64)>,
    pub jobs: Vec<Job>,
    pub segments: Vec<SegmentSize>,
    /// From its end to its close, where more points are better.
    pub outliers: Option<Vec<Outlier>>,
    /// The label of the board's newest period that has a score.
    pub last_scored: Option<String>,
}

pub struct Overview {
    pub board: Board,
    pub period: BoardPeriod,
    pub players: u64,
    pub is_estimate: bool,
    pub last_scored: Option<String>,
}

impl Engine {
    /// Each board with its current period, and how many players that has.
    pub async fn overview(&self) -> Result<Vec<Overview>> {
        let load = async |conn: &mut PgConnection| {
            let mut overview = Vec::new();
            for board in boards::all(conn).await? {
                let current = board.settings.calendar().at(self.clock.now());
                let period = sizing::existing_or_sized(conn, &board, &current).await?;
                let (mut players, _) = sizing::players_and_groups(conn, &period, GROUPS_SAMPLED).await?;
                let is_estimate = players > COUNTED_PLAYERS;
                if !is_estimate {
                    let sizes = insights::group_sizes(conn, &board, &period).await?;
                    players = sizes.iter().map(|size| (size.players * size.groups) as u64).sum();
                }
                let last_scored = insights::last_scored(conn, &board).await?;
                overview.push(Overview { board, period, players, is_estimate, last_scored });
            }
            Ok(overview)
        };
        self.pools.bulk.run(load).await
    }

    pub async fn period_report(&self, board: &str, period: &str) -> Result<PeriodReport> {
        let load = async |conn: &mut PgConnection| {
            let (board, now) = (boards::named(conn, board).await?, self.clock.now());
            let period = sizing::existing_or_sized(conn, &board, &board.period(period, now)?).await?;
            let mut listed = periods::since(conn, &board, "").await?;
            let shown = listed.partition_point(|other| other.label() <= period.label());
            listed.truncate((shown + 3).max(LISTED_PERIODS));
            let mut periods = Vec::new();
            for other in listed.into_iter().rev().take(LISTED_PERIODS) {
                let (_, groups) = sizing::players_and_groups(conn, &other, 1).await?;
                periods.push((other, groups));
            }
            let (status, mut segments, mut outliers) = (board.status(period.bounds.clone()), Vec::new(), None);
            if period.segment_by().is_some() {
                segments = insights::largest_segments(conn, &board, &period, LISTED_SEGMENTS).await?;
            }
            let awaits_close = status.closes_at.is_some() && !status.is_final && status.ends_at <= Some(now);
            if awaits_close && period.order.direction == Direction::Desc {
                outliers = Some(insights::outliers(conn, &board, &period, LISTED_OUTLIERS).await?);
            }
            Ok(PeriodReport {
                segments,
                outliers,
                last_scored: insights::last_scored(conn, &board).await?,
                group_sizes: insights::group_sizes(conn, &board, &period).await?,
                activity: activity(conn, &board, &period.bounds, now).await?,
                total_groups: sizing::players_and_groups(conn, &period, 1).await?.1,
                periods,
                jobs: jobs::unfinished_first(conn, &board, LISTED_JOBS).await?,
                board,
                period,
            })
        };
        self.pools.bulk.run(load).await
    }

    /// Newest first.
    pub async fn audit_log(&self, filter: &AuditFilter<'_>, limit: u32) -> Result<Vec<AuditEntry>> {
        self.pools.bulk.run(async |conn| audit::recent(conn, filter, limit).await).await
    }

    /// A board, and a period of it as it is or as it would open.
    pub async fn period(&self, board: &str, period: &str) -> Result<(Board, BoardPeriod)> {
        let board = self.board(board).await?;
        let bounds = board.period(period, self.clock.now())?;
        let period = self.pools.reads.run(async |conn| sizing::existing_or_sized(conn, &board, &bounds).await).await?;
        Ok((board, period))
    }

    pub async fn groups(
        &self,
        board: &Board,
        period: &BoardPeriod,
        league_and_segment: (Option<i16>, Option<&str>),
        rows: Range<i64>,
    ) -> Result<Vec<GroupSummary>> {
        self.pools.bulk.run(async |conn| insights::groups(conn, board, period, league_and_segment, rows).await).await
    }

    /// From one snapshot with their board and period, so that a reopening cannot give them the wrong version.
    pub async fn winners(
        &self,
        board: &str,
        period: &str,
        min_points: Option<f64>,
        rows: Range<i64>,
    ) -> Result<(Board, BoardPeriod, Vec<Winner>)> {
        let load = async |conn: &mut PgConnection| {
            let mut tx = Transaction::read_only(conn).await?;
            let board = boards::named(&mut tx, board).await?;
            let period = sizing::existing_or_sized(&mut tx, &board, &board.period(period, self.clock.now())?).await?;
            let winners = insights::winners(&mut tx, &board, &period, min_points, rows).await?;
            tx.rollback().await.map(|()| (board, period, winners))
        };
        self.pools.bulk.run(load).await
    }

    /// Those of these kinds that no event has, from one period to another.
    pub async fn unseen_kinds(&self, kinds: Vec<String>, first: &Period, last: &Period) -> Result<Vec<String>> {
        if kinds.is_empty() {
            return Ok(kinds);
        }
        self.pools.bulk.run(async |conn| insights::unseen_kinds(conn, kinds, first, last).await).await
    }
}

/// Events over the period, or over the last 30 days of an all-time board.
async fn activity(
    conn: &mut PgConnection,
    board: &Board,
    period: &Period,
    now: DateTime<Utc>,
) -> Result<Vec<(DateTime<Utc>, i64)>> {
    let tomorrow = now.duration_round_up(TimeDelta::days(1)).unwrap_or(now);
    let (start, end) = period.starts_at.zip(period.ends_at).unwrap_or((tomorrow - TimeDelta::days(30), tomorrow));
    let steps = match board.settings.window {
        Window::Day => 48,
        Window::Week => 56,
        Window::Hour | Window::Month | Window::All => 60,
    };
    let step = (end - start) / steps;
    let counts = insights::activity(conn, board, start, step, steps as usize).await?;
    Ok((0..).map(|index| start + step * index).zip(counts).collect())
}
