//! What an operator looks at: boards at a glance, one period, one user.

use chrono::{DateTime, DurationRound, TimeDelta, Utc};
use sqlx::PgConnection;

use super::Engine;
use crate::{
    error::Result,
    rules::period::{Period, Window},
    store::{
        audit::{self, AuditEntry},
        boards::{self, Board},
        insights::{self, UserEvent},
        jobs::{self, Job},
        periods::{self, BoardPeriod},
        sizing, users,
    },
};

const GROUPS_SAMPLED: u32 = 1_024;
const LISTED_PERIODS: usize = 8;
const LISTED_JOBS: i64 = 5;
const LISTED_EVENTS: i64 = 25;

pub struct PeriodReport {
    pub board: Board,
    pub period: BoardPeriod,
    /// `(players, groups with that many)`, smallest first.
    pub group_sizes: Vec<(i64, i64)>,
    /// The events in each of some equal steps of time.
    pub activity: Vec<(DateTime<Utc>, i64)>,
    pub total_groups: u64,
    /// The newest periods, up to a few after this one, each with its number of groups.
    pub periods: Vec<(BoardPeriod, u64)>,
    pub jobs: Vec<Job>,
}

pub struct UserReport {
    pub hidden: bool,
    pub events: Vec<UserEvent>,
}

impl Engine {
    /// Each board with its current period, and about how many players that has.
    pub async fn overview(&self) -> Result<Vec<(Board, BoardPeriod, u64)>> {
        let load = async |conn: &mut PgConnection| {
            let mut overview = Vec::new();
            for board in boards::all(conn).await? {
                let current = board.settings.calendar().at(self.clock.now());
                let period = sizing::existing_or_sized(conn, &board, &current).await?;
                let (players, _) = sizing::players_and_groups(conn, &period, GROUPS_SAMPLED).await?;
                overview.push((board, period, players));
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

    pub async fn user_report(&self, board: &str, label: &str, user_id: &str) -> Result<UserReport> {
        let board = self.cached_board(board).await?;
        let load = async |conn: &mut PgConnection| {
            let period = sizing::existing_or_sized(conn, &board, &board.period(label, self.clock.now())?).await?;
            Ok(UserReport {
                hidden: users::find(conn, user_id).await?.is_some_and(|user| user.hidden),
                events: insights::events_of(conn, &board, &period, user_id, LISTED_EVENTS).await?,
            })
        };
        self.pools.reads.run(load).await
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
