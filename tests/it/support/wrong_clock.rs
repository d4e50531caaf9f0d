//! A clock that is off for some processes, through libfaketime.

use std::{process::Command, sync::LazyLock};

use tempfile::TempDir;

use super::run;

/// The variables by which `faketime` loads its library. It would stay as the parent of what it runs.
static PRELOAD: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let printed = run(Command::new("faketime").args(["-m", "-f", "+0", "env"]), b"").ok();
    let variables = printed.lines().filter_map(|line| line.split_once('='));
    let loading = variables.filter(|(name, _)| *name == "LD_PRELOAD" || name.starts_with("DYLD_"));
    loading.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
});

pub struct WrongClock(TempDir);

impl WrongClock {
    pub fn ahead_by(seconds: i64) -> Self {
        let clock = Self(tempfile::tempdir().unwrap());
        clock.set(seconds);
        clock
    }

    /// Processes that run on it jump at once.
    pub fn set(&self, seconds_ahead: i64) {
        std::fs::write(self.0.path().join("next"), format!("{seconds_ahead:+}")).unwrap();
        std::fs::rename(self.0.path().join("next"), self.0.path().join("offset")).unwrap();
    }

    pub fn on(&self, mut command: Command) -> Command {
        command.envs(PRELOAD.iter().cloned()).env("FAKETIME_TIMESTAMP_FILE", self.0.path().join("offset"));
        command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        command
    }
}
