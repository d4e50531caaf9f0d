//! Finding and running the installed PostgreSQL programs.

use std::{
    env, fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};

use super::{Folder, ROLE};

const OLDEST_MAJOR: u32 = 15;

/// Folders with PostgreSQL's programs: the PATH first, then the packages that stay off it, newest first.
fn folders() -> impl Iterator<Item = PathBuf> {
    let parents = ["/usr/lib/postgresql", "/opt/homebrew/opt", "/usr/local/opt", "/home/linuxbrew/.linuxbrew/opt"];
    let packages = parents.into_iter().filter_map(|parent| fs::read_dir(parent).ok()).flatten().flatten();
    let mut packaged: Vec<PathBuf> = packages.map(|package| package.path().join("bin")).collect();
    packaged.sort_by(|a, b| b.cmp(a));
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>().into_iter().chain(packaged)
}

fn major_version(folder: &Path) -> Option<u32> {
    let output = Command::new(folder.join("postgres")).arg("--version").output().ok()?;
    let words = String::from_utf8(output.stdout).ok()?;
    words.split_whitespace().nth(2)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// A server program of the version that made the cluster, set to run as the cluster's owner.
pub fn server_program(folder: &Folder, name: &str) -> anyhow::Result<Command> {
    let made_by: Option<u32> =
        fs::read_to_string(folder.cluster().join("PG_VERSION")).ok().and_then(|text| text.trim().parse().ok());
    let suits = |major: u32| made_by.map_or(major >= OLDEST_MAJOR, |needed| major == needed);
    let programs =
        folders().find(|programs| programs.join("initdb").is_file() && major_version(programs).is_some_and(suits));
    let programs = programs.with_context(|| match made_by {
        Some(major) => format!("{} was made by PostgreSQL {major}, which is not installed", folder.root.display()),
        None => format!(
            "PostgreSQL {OLDEST_MAJOR} or later is not installed; install it (scripts/run does), or set DATABASE_URL"
        ),
    })?;
    let mut command = Command::new(programs.join(name));
    command.current_dir("/").env("LC_ALL", "C");
    if let Some((user, group)) = folder.account {
        command.uid(user).gid(group);
    }
    Ok(command)
}

pub fn psql() -> anyhow::Result<Command> {
    let psql = folders().map(|folder| folder.join("psql")).find(|path| path.is_file());
    psql.map(Command::new).context("psql is not installed")
}

/// Creates the cluster once. It gets its name only when whole, so an interrupted start leaves none.
pub fn initialize(folder: &Folder) -> anyhow::Result<()> {
    let setup = folder.lock_file("setup")?;
    setup.lock()?;
    let mut initdb = server_program(folder, "initdb")?;
    if folder.cluster().exists() {
        return Ok(());
    }
    let draft = folder.home.join(format!("draft-{}", std::process::id()));
    let output = initdb
        .args(["--username", ROLE, "--auth=trust", "--encoding=UTF8", "--locale=C", "--pgdata"])
        .arg(&draft)
        .output()?;
    let advice = match folder.account {
        Some(_) => "\nAs root, PostgreSQL runs as another user, who must be able to reach the data folder.",
        None => "",
    };
    ensure!(output.status.success(), "{}{advice}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(fs::rename(draft, folder.cluster())?)
}
