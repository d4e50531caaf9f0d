//! What an operator looks at: boards at a glance, and one period.

use std::ops::Range;

use chrono::{DateTime, DurationRound, TimeDelta, Utc};
use sqlx::PgConnection;

use crate::{
    engine::Engine,
    error::Result,
    rules::period::{Period, Window},
    store::{
        Board, BoardPeriod, Job,
        boards::{self, jobs},
        console::insights::{self, GroupSummary, SizeCount, Winner},
        grouping::sizing,
        periods,
        users::audit::{self, AuditEntry},
    },
};

const GROUPS_SAMPLED: u32 = 1_024;
const LISTED_PERIODS: usize = 8;
const LISTED_JOBS: i64 = 5;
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
}

pub struct Overview {
    pub board: Board,
    pub period: BoardPeriod,
    pub players: u64,
    pub is_estimate: bool,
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
                overview.push(Overview { board, period, players, is_estimate });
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
            Ok(PeriodReport {
                group_sizes: insights::group_sizes(conn, &board, &period).await?,
                activity: activity(conn, &board, &period.bounds, now).await?,
                total_groups: sizing::players_and_groups(conn, &period, 1).await?.1,
                periods,
                jobs: jobs::recent(conn, Some(board.id), LISTED_JOBS).await?,
                board,
                period,
            })
        };
        self.pools.bulk.run(load).await
    }

    /// Newest first.
    pub async fn audit_log(&self, limit: u32) -> Result<Vec<AuditEntry>> {
        self.pools.history.run(async |conn| audit::recent(conn, limit).await).await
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
        level: Option<i16>,
        rows: Range<i64>,
    ) -> Result<Vec<GroupSummary>> {
        self.pools.bulk.run(async |conn| insights::groups(conn, board, period, level, rows).await).await
    }

    pub async fn winners(&self, board: &Board, period: &BoardPeriod, rows: Range<i64>) -> Result<Vec<Winner>> {
        self.pools.bulk.run(async |conn| insights::winners(conn, board, period, rows).await).await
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
