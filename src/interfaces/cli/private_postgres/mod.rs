//! A real PostgreSQL of our own, for when no `DATABASE_URL` is given.
//!
//! Every process that uses it holds a shared lock on one file. A small keeper process runs the
//! server until it can take that lock for itself. The kernel frees a lock however its holder
//! dies, so commands can come and go beside a running server, and even after `kill -9`
//! PostgreSQL is shut down cleanly.

mod folder;
mod keeper;
mod programs;

use std::{
    fs::File,
    os::unix::process::CommandExt,
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, bail};
use sqlx::{Connection, PgConnection};

pub use self::{folder::Folder, keeper::keep, programs::psql};

/// Recovery after a crash may have a gigabyte of log to replay.
const START_TIME_LIMIT: Duration = Duration::from_secs(300);
const ROLE: &str = "weekboard";

/// Keeps the server running for as long as it lives.
pub struct PrivatePostgres {
    pub folder: Folder,
    _in_use: File,
}

impl PrivatePostgres {
    /// Starts the server unless it runs already, creating it on first use.
    pub async fn start(data_dir: &Path) -> anyhow::Result<Self> {
        let folder = Folder::prepare(data_dir)?;
        let in_use = folder.lock_file("users")?;
        in_use.lock_shared()?;
        programs::initialize(&folder)?;

        let mut keeper = tokio::process::Command::from({
            let mut command = std::process::Command::new(std::env::current_exe()?);
            // A group of its own, so that Ctrl-C reaches only us.
            command.arg("keep-postgres").arg("--data-dir").arg(&folder.root).process_group(0);
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(folder.log()?);
            command
        })
        .spawn()
        .context("cannot start the keeper of the private PostgreSQL")?;

        let postgres = Self { folder, _in_use: in_use };
        let started = Instant::now();
        loop {
            match PgConnection::connect(&postgres.url()).await {
                Ok(conn) => return Ok(conn.close().await.map(|()| postgres)?),
                Err(error)
                    if started.elapsed() > START_TIME_LIMIT
                        || keeper.try_wait()?.is_some_and(|status| !status.success()) =>
                {
                    bail!(
                        "the private PostgreSQL did not start ({error}); see {}",
                        postgres.folder.log_path().display()
                    )
                }
                Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    }

    pub fn url(&self) -> String {
        let sockets = self.folder.sockets.to_string_lossy();
        // libpq does not read `+` as a space.
        let host = form_urlencoded::byte_serialize(sockets.as_bytes()).collect::<String>().replace('+', "%20");
        format!("postgres:///postgres?host={host}&port={}&user={ROLE}&sslmode=disable", keeper::PORT)
    }
}
