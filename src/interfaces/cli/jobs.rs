//! `weekboard rebuild`, `regroup` and `jobs`.

use std::{
    io::{Write, stdout},
    num::NonZeroU32,
};

use anyhow::{Context, bail};
use clap::{Args, Subcommand};

use super::{
    database::DatabaseSettings,
    output::{count, progress, table},
    preview,
    values::positive,
};
use crate::{
    engine::{Actor, Engine, Job, JobId, JobState},
    rules::{
        Number,
        job::{self, Task},
        policy::Policy,
        preview::Preview,
    },
};

#[derive(Args)]
pub struct Rebuild {
    /// The board
    #[arg(long, default_value = "weekly")]
    board: String,
    /// The first period [default: that of the first event of the board's kinds, or the first that is not sealed]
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
    /// The kinds to count, separated by commas [default: each period's own]
    #[arg(long, value_delimiter = ',')]
    kinds: Option<Vec<String>>,
    /// Count events of every kind
    #[arg(long, conflicts_with = "kinds")]
    all_kinds: bool,
    /// The metadata that events must have, as JSON; null for any [default: each period's own]
    #[arg(long = "where", value_name = "JSON")]
    conditions: Option<String>,
    /// Change final periods too, and close them again under a new results_version
    #[arg(long)]
    reopen: bool,
    /// Afterwards, move the running period's players whose league has come out otherwise
    #[arg(long, requires = "reopen")]
    move_players: bool,
    /// Show who would rise and fall, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How many users each list of a dry run has at most
    #[arg(long, value_name = "N", requires = "dry_run", default_value_t = Preview::USUAL_LIMIT)]
    limit: u16,
    /// Stop before a final period that no longer comes out as this dry run said
    #[arg(long, value_name = "ID", conflicts_with = "dry_run")]
    preview_id: Option<String>,
}

impl Rebuild {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let policy = self.policy.as_deref().map(Policy::from_json).transpose()?;
        let conditions = self.conditions.as_deref().map(serde_json::from_str).transpose();
        let conditions = conditions.context(r#"--where must be JSON like {"course": "es"}, or null"#)?;
        let kinds = (self.all_kinds || self.kinds.is_some()).then_some(self.kinds);
        let connection = database.open().await?;
        let engine = connection.engine();
        let from = match self.from {
            Some(from) => from,
            None => engine.first_label(&self.board).await?,
        };
        let carry_over = self.carry_over.map(Number);
        let Self { to, reopen, move_players, preview_id, .. } = self;
        let order = job::Rebuild { from, to, policy, kinds, conditions, carry_over, reopen, move_players, preview_id };
        if self.dry_run {
            return preview::print(&engine.preview_rebuild(&self.board, &order, self.limit).await?, move_players);
        }
        let job = run_to_end(&engine, &self.board, Task::Rebuild(order), "Rebuilding").await?;
        let note = job.note.map(|note| format!(" Note: {note}.")).unwrap_or_default();
        Ok(writeln!(stdout(), "Rebuilt {} of {}.{note}", count(job.periods_total, "period"), self.board)?)
    }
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
    /// Change final periods too, and close them again under a new results_version
    #[arg(long)]
    reopen: bool,
}

impl Regroup {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let connection = database.open().await?;
        let engine = connection.engine();
        let board = engine.board(&self.board).await?;
        let period = board.period(&self.period, engine.clock.now())?.label;
        let task =
            Task::Regroup(job::Regroup { period: period.clone(), total_groups: self.groups, reopen: self.reopen });
        run_to_end(&engine, &board.name, task, "Regrouping").await?;
        Ok(writeln!(stdout(), "Regrouped {} {period} into {}.", board.name, count(self.groups.get(), "group"))?)
    }
}

/// Orders a job and works on it, taking turns with any server.
async fn run_to_end(engine: &Engine, board: &str, task: Task, doing: &'static str) -> anyhow::Result<Job> {
    let (id, bar) = (engine.order_job(Actor::Cli, board, &task).await?, progress(doing, 1));
    let interrupted = || format!("job {id} is not finished; a server, or the next import or rebuild, will resume it");
    loop {
        let job = engine.job(id).await.with_context(interrupted)?;
        bar.set_length(job.periods_total as u64);
        bar.set_position(job.periods_done as u64);
        match job.state {
            JobState::Queued | JobState::Running => drop(engine.work_a_little().await.with_context(interrupted)?),
            JobState::Failed if job.cancelled => bail!("job {id} was cancelled"),
            JobState::Failed => bail!("job {id} failed {}", job.error.unwrap_or_default()),
            JobState::Done => return Ok(engine.settle().await.map(|()| job)?),
        }
    }
}

const LISTED_JOBS: u32 = 20;

#[derive(Args)]
pub struct Jobs {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// List the latest jobs (the default)
    List,
    /// Stop a job; the periods that are done stay done
    Cancel { id: JobId },
}

impl Jobs {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        if let Some(Action::Cancel { id }) = self.action {
            let connection = database.open().await?;
            let job = connection.engine().cancel_job(Actor::Cli, id).await?;
            let total = count(job.periods_total, "period");
            return Ok(writeln!(stdout(), "Cancelled job {id} after {} of {total}.", job.periods_done)?);
        }
        let connection = database.open_for_reading().await?;
        let rows = connection.engine().recent_jobs(LISTED_JOBS).await?.into_iter().map(|job| {
            [
                job.id.to_string(),
                job.board.unwrap_or_default(),
                job.task.to_string(),
                job.state.name(),
                format!("{}/{}", job.periods_done, job.periods_total),
                job.error.unwrap_or_default(),
            ]
        });
        Ok(table(&["id", "board", "task", "state", "periods", "error"], &["id", "periods"], &rows.collect::<Vec<_>>())?)
    }
}
