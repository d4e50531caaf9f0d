//! `weekboard rebuild` and `weekboard regroup`.

use std::{
    io::{Write, stdout},
    num::NonZeroU32,
};

use anyhow::{Context, bail};
use chrono::Utc;
use clap::Args;

use super::{
    database::DatabaseSettings,
    output::{count, progress, table},
    values::positive,
};
use crate::{
    clock::Clock,
    rules::{
        Number,
        job::{self, Task},
        policy::Policy,
    },
    store::{
        Db,
        boards::{self, Board},
        jobs::{self, JobState},
        ledger,
        recompute::preview::{Preview, preview},
    },
    upkeep::Upkeep,
};

#[derive(Args)]
pub struct Rebuild {
    /// The board
    #[arg(long, default_value = "weekly")]
    board: String,
    /// The first period [default: that of the first event that the board hears]
    #[arg(long, value_name = "LABEL")]
    from: Option<String>,
    /// The last period
    #[arg(long, value_name = "LABEL", default_value = "current")]
    to: String,
    /// The policy to score by, as JSON [default: each period's own]
    #[arg(long, value_name = "JSON")]
    policy: Option<String>,
    /// The carry-over to use [default: each period's own]
    #[arg(long, value_name = "SHARE")]
    carry_over: Option<f64>,
    /// Show who would rise and fall, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Rebuild {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let policy = self.policy.as_deref().map(Policy::from_json).transpose()?;
        let database = database.open().await?;
        let db = &database.db;
        let board = db.run(async |conn| boards::named(conn, &self.board).await).await?;
        let from = match self.from {
            Some(from) => from,
            None => {
                let earliest = db.run(async |conn| ledger::earliest(conn, &board.settings.kinds).await).await?;
                let earliest = earliest.unwrap_or_else(Utc::now).min(Utc::now());
                board.settings.calendar().at(earliest).label.max(board.kept_from.clone())
            }
        };
        let order = job::Rebuild { from, to: self.to, policy, carry_over: self.carry_over.map(Number) };
        if self.dry_run {
            return print_previews(&db.run(async |conn| preview(conn, &board, &order, Utc::now()).await).await?);
        }
        let periods = see_through(db, &board, Task::Rebuild(order), "Rebuilding").await?;
        Ok(writeln!(stdout(), "Rebuilt {} of {}.", count(periods, "period"), board.name)?)
    }
}

fn print_previews(previews: &[Preview]) -> anyhow::Result<()> {
    for Preview { period, players, rescored, rising, falling, movers } in previews {
        writeln!(
            stdout(),
            "{period}: {rescored} of {} would have other points; {rising} would rise, {falling} fall",
            count(*players, "player")
        )?;
        let rows = movers.iter().map(|mover| {
            [
                mover.user_id.clone(),
                mover.group_id.to_string(),
                format!("{:+}", mover.gain),
                mover.ranks(),
                mover.points(),
            ]
        });
        if !movers.is_empty() {
            table(["user_id", "group", "move", "rank", "points"], &["group", "move"], &rows.collect::<Vec<_>>())?;
            writeln!(stdout())?;
        }
    }
    Ok(writeln!(stdout(), "Points would change in {}. Nothing was stored.", count(previews.len(), "period"))?)
}

#[derive(Args)]
pub struct Regroup {
    /// The board
    #[arg(long, default_value = "weekly")]
    board: String,
    /// A label, current or previous
    #[arg(long, default_value = "current")]
    period: String,
    /// The new number of groups
    #[arg(long, visible_alias = "total-groups", value_name = "N", value_parser = positive)]
    groups: NonZeroU32,
}

impl Regroup {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let database = database.open().await?;
        let board = database.db.run(async |conn| boards::named(conn, &self.board).await).await?;
        let period = board.span(&self.period, Utc::now())?.label;
        let task = Task::Regroup(job::Regroup { period: period.clone(), total_groups: self.groups });
        see_through(&database.db, &board, task, "Regrouping").await?;
        Ok(writeln!(stdout(), "Regrouped {} {period} into {}.", board.name, count(self.groups.get(), "group"))?)
    }
}

/// Orders a job and works on it, taking turns with any server. Returns its number of periods.
async fn see_through(db: &Db, board: &Board, task: Task, doing: &'static str) -> anyhow::Result<i32> {
    let id = db.run(async |conn| jobs::enqueue(conn, board, &task, Utc::now()).await).await?;
    let (upkeep, bar) = (Upkeep { db: db.clone(), clock: Clock::system() }, progress(doing, 1));
    let interrupted = || format!("job {id} is not finished; a server, or the next import or rebuild, will resume it");
    loop {
        let job = db.run(async |conn| jobs::get(conn, id).await).await.with_context(interrupted)?;
        bar.set_length(job.periods_total as u64);
        bar.set_position(job.periods_done as u64);
        match job.state {
            JobState::Queued | JobState::Running => drop(upkeep.round().await.with_context(interrupted)?),
            JobState::Failed => bail!("job {id} failed {}", job.error.unwrap_or_default()),
            JobState::Done => return Ok(upkeep.settle().await.map(|()| job.periods_total)?),
        }
    }
}
