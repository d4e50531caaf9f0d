//! A clock that is off for some processes, through libfaketime.

use std::{env::consts::ARCH, path::PathBuf, process::Command};

use tempfile::TempDir;

/// The variable that loads the library, and its file. The `faketime` command would find them, but it fails
/// when it gets the process id of something that was killed under the library.
fn preload() -> (&'static str, PathBuf) {
    let (variable, file) = if cfg!(target_os = "macos") {
        ("DYLD_INSERT_LIBRARIES", "libfaketime.1.dylib")
    } else {
        ("LD_PRELOAD", "libfaketimeMT.so.1")
    };
    let folders =
        [&format!("/usr/lib/{ARCH}-linux-gnu"), "/usr/lib", "/usr/lib64", "/usr/local/lib", "/opt/homebrew/lib"];
    let found = folders.iter().map(|folder| PathBuf::from_iter([folder, "faketime", file])).find(|path| path.exists());
    (variable, found.expect("libfaketime is not installed; scripts/test installs it"))
}

/// The library removes its shared memory and semaphore only when the process exits by itself.
pub(super) fn clean_up_after(killed: u32) {
    // In this order, since the library gives up on a process that finds the memory without the semaphore.
    for name in ["faketime_shm", "sem.faketime_sem"] {
        let _ = std::fs::remove_file(format!("/dev/shm/{name}_{killed}"));
    }
}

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
        command.envs([preload()]).env("DYLD_FORCE_FLAT_NAMESPACE", "1");
        command.env("FAKETIME_TIMESTAMP_FILE", self.0.path().join("offset"));
        command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        command
    }
}
