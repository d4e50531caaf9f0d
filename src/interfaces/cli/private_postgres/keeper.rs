//! The process that runs the private PostgreSQL while anyone uses it.

use std::{
    fs::TryLockError,
    path::Path,
    process::{Child, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::ensure;

use super::{Folder, programs::server_program};

/// Only names the socket: TCP is off.
pub const PORT: u16 = 5432;
const CHECK_EVERY: Duration = Duration::from_millis(100);
/// A server that exits sooner than this has failed to start.
const BRIEF: Duration = Duration::from_secs(1);
/// Enough to outlast the leftover processes of a server that was killed.
const FAILED_STARTS: u32 = 30;

pub fn keep(data_dir: &Path) -> anyhow::Result<()> {
    let folder = Folder::prepare(data_dir)?;
    let (keeper, users) = (folder.lock_file("keeper")?, folder.lock_file("users")?);
    match keeper.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(()),
        outcome => outcome?,
    }
    // A keeper that was killed may have left its server behind.
    stop(&folder)?;

    let (mut server, mut started, mut failed_starts) = (start(&folder)?, Instant::now(), 0);
    while users.try_lock().is_err() {
        if server.try_wait()?.is_some() {
            failed_starts = if started.elapsed() < BRIEF { failed_starts + 1 } else { 0 };
            ensure!(failed_starts < FAILED_STARTS, "PostgreSQL keeps exiting");
            sleep(CHECK_EVERY);
            (server, started) = (start(&folder)?, Instant::now());
        }
        sleep(CHECK_EVERY);
    }
    // SIGINT is PostgreSQL's fast shutdown. New users wait on their lock until it is over.
    if server.try_wait()?.is_none() {
        rustix::process::kill_process(rustix::process::Pid::from_child(&server), rustix::process::Signal::INT)?;
        server.wait()?;
    }
    // First, so that the keeper which a waiting user starts finds the post free.
    drop(keeper);
    Ok(())
}

fn start(folder: &Folder) -> anyhow::Result<Child> {
    let mut postgres = server_program(folder, "postgres")?;
    postgres.arg("-D").arg(folder.cluster()).arg("-k").arg(&folder.sockets);
    Ok(postgres.args(["-c", "listen_addresses=", "-p", &PORT.to_string()]).spawn()?)
}

fn stop(folder: &Folder) -> anyhow::Result<()> {
    if folder.cluster().join("postmaster.pid").exists() {
        // Asking the socket, not the pid file: after a reboot, that pid may be anyone's.
        let socket = folder.sockets.join(format!(".s.PGSQL.{PORT}"));
        if std::os::unix::net::UnixStream::connect(socket).is_ok() {
            let mut pg_ctl = server_program(folder, "pg_ctl")?;
            pg_ctl.args(["stop", "--mode=fast", "--pgdata"]).arg(folder.cluster()).stdout(Stdio::null()).status()?;
        }
    }
    Ok(())
}
