//! The command line.

mod audit;
mod boards;
mod clock;
mod database;
mod demo;
mod import;
mod jobs;
mod ledger;
mod notifications;
mod output;
mod place;
mod preview;
mod private_postgres;
mod ranking;
mod serve;
mod tables;
mod tools;
mod users;
mod values;
mod verify;
mod void;
mod webhooks;

use std::{io::IsTerminal, process::ExitCode, sync::LazyLock};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing_subscriber::EnvFilter;

use self::database::DatabaseSettings;
use crate::{interfaces::settings::ServeSettings, rules::zone::RULES_RELEASE};

static VERSION: LazyLock<String> =
    LazyLock::new(|| format!("{} (time zone rules {RULES_RELEASE})", env!("CARGO_PKG_VERSION")));

/// Weekly leaderboards in small random groups, on PostgreSQL
#[derive(Parser)]
#[command(name = "weekboard", version = VERSION.as_str())]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Global options")]
    database: DatabaseSettings,
    /// What to log, like `info` or `weekboard=debug` [default: info when serving, else warn]
    #[arg(long, env = "WEEKBOARD_LOG", global = true)]
    log: Option<String>,
    /// How to write the log
    #[arg(long, env = "WEEKBOARD_LOG_FORMAT", global = true, default_value = "text")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Subcommand)]
enum Command {
    /// Migrate the database and serve
    Serve(ServeSettings),
    /// Serve made-up players with live activity, from a database of its own
    Demo(ServeSettings),
    /// Store events from CSV, TSV, .xlsx, JSON or NDJSON files
    Import(import::Import),
    /// Show one group's ranking
    Ranking(ranking::Ranking),
    /// Write the standings of all groups of a period
    Export(ranking::Export),
    /// Show a page of the feed of overtakings
    Notifications(notifications::Notifications),
    /// Compute a user's group, without a database
    Group(tools::Group),
    /// Print a player token, for trying things
    Token(tools::Token),
    /// Run psql on the database, passing arguments on
    #[command(disable_help_flag = true)]
    Psql(tools::Psql),
    /// Bring the database's schema up to date
    Migrate(tools::Migrate),
    /// List, apply or delete boards
    Boards(boards::Boards),
    /// Score periods again from the ledger
    Rebuild(jobs::Rebuild),
    /// Give a period another number of groups
    Regroup(jobs::Regroup),
    /// List or cancel rebuilds and regroups
    Jobs(jobs::Jobs),
    /// Check every score against the ledger
    Verify(verify::Verify),
    /// Show or set how long events are kept
    Ledger(ledger::Ledger),
    /// Set the league of users' next places, from a file
    Place(place::Place),
    /// Read, export, merge, hide, opt out or erase a user, or set profiles and attributes
    Users(users::Users),
    /// List the latest changes to boards, jobs and users
    Audit(audit::Audit),
    /// Stop one event from counting
    Void(void::Void),
    /// List webhook messages, or send one again
    Webhooks(webhooks::Webhooks),
    /// Show the time, or enable or advance a test clock
    Clock(clock::Clock),
    #[command(hide = true)]
    KeepPostgres,
}

/// Runs the `weekboard` command line on this process's arguments.
pub fn run() -> ExitCode {
    let matches = without_empty_variables(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match execute(cli) {
        Ok(code) => code,
        // The reader, such as `head`, has all that it wants.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {}", explain(&error));
            ExitCode::FAILURE
        }
    }
}

/// Container tools pass on a variable that is not set as an empty one.
fn without_empty_variables(command: clap::Command) -> clap::Command {
    let is_empty = |arg: &clap::Arg| arg.get_env().and_then(std::env::var_os).is_some_and(|value| value.is_empty());
    command.mut_args(|arg| if is_empty(&arg) { arg.env(None) } else { arg }).mut_subcommands(without_empty_variables)
}

fn execute(Cli { command, database, log, log_format }: Cli) -> anyhow::Result<ExitCode> {
    let serving = matches!(command, Command::Serve(_) | Command::Demo(_));
    start_logging(log.as_deref().unwrap_or(if serving { "info" } else { "warn" }), log_format)?;
    allow_many_files();
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(settings) => serve::run(&database, settings).await,
            Command::Demo(settings) => demo::run(&database, settings).await,
            Command::Import(import) => import.run(&database).await,
            Command::Ranking(ranking) => ranking.run(&database).await,
            Command::Export(export) => export.run(&database).await,
            Command::Notifications(notifications) => notifications.run(&database).await,
            Command::Group(group) => group.run(),
            Command::Token(token) => token.run(&database),
            Command::Psql(psql) => return psql.run(&database).await,
            Command::Migrate(migrate) => migrate.run(&database).await,
            Command::Boards(boards) => boards.run(&database).await,
            Command::Rebuild(rebuild) => rebuild.run(&database).await,
            Command::Regroup(regroup) => regroup.run(&database).await,
            Command::Jobs(jobs) => jobs.run(&database).await,
            Command::Verify(verify) => verify.run(&database).await,
            Command::Ledger(ledger) => ledger.run(&database).await,
            Command::Place(place) => place.run(&database).await,
            Command::Users(users) => users.run(&database).await,
            Command::Audit(audit) => audit.run(&database).await,
            Command::Void(void) => void.run(&database).await,
            Command::Webhooks(webhooks) => webhooks.run(&database).await,
            Command::Clock(clock) => clock.run(&database).await,
            Command::KeepPostgres => private_postgres::keep(&database.data_dir()?),
        }
        .map(|()| ExitCode::SUCCESS)
    });
    // Whatever had to finish has; a client that cannot reach its broker must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// The chain of causes, without those that the message before them already quotes.
fn explain(error: &anyhow::Error) -> String {
    let mut causes: Vec<String> = error.chain().map(ToString::to_string).collect();
    causes.dedup_by(|inner, outer| outer.contains(inner.as_str()));
    causes.join(": ")
}

fn start_logging(filter: &str, format: LogFormat) -> anyhow::Result<()> {
    let filter = EnvFilter::try_new(format!("sqlx::postgres::notice=warn,{filter}"))?;
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    match format {
        LogFormat::Text => logger.with_ansi(std::io::stderr().is_terminal()).try_init(),
        LogFormat::Json => logger.json().flatten_event(true).try_init(),
    }
    .map_err(anyhow::Error::from_boxed)
}

/// Streams and imports need more open files than the usual soft limit of 1,024 or 256.
fn allow_many_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(1 << 17);
    if current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })
    {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}
