//! Running the binary, and the servers that tests need beside it.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};

use super::{Api, wrong_clock};

/// The binary, blind to the developer's own settings.
pub fn weekboard() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_weekboard"));
    let ours = |name: &String| name.starts_with("WEEKBOARD_") || name == "DATABASE_URL" || name == "REDIS_URL";
    for name in std::env::vars().map(|(name, _)| name).filter(ours) {
        command.env_remove(name);
    }
    command
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn fails_with(&self, cause: &str) {
        assert!(matches!(self.code, Some(1..=3)) && self.stderr.contains(cause), "expected {cause:?} in {self:#?}");
    }
}

pub fn run(command: &mut Command, stdin: &[u8]) -> Output {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}; scripts/test installs it"));
    // A command that fails early does not read its input.
    let _ = child.stdin.take().unwrap().write_all(stdin);
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Output { code: output.status.code(), stdout, stderr }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A server that is killed when this is dropped, or when the test binary dies.
pub struct Helper(Child);

impl Helper {
    pub fn start(program: &str, arguments: &[&str], folder: &Path) -> Self {
        let found = run(Command::new("sh").args(["-c", r#"PATH="$PATH:/usr/sbin" command -v "$0""#, program]), b"");
        assert_eq!(found.code, Some(0), "{program} is not installed; scripts/test installs it");
        let mut shell = Command::new("sh");
        shell
            .args(["-c", r#""$@" </dev/null & read -r _; kill -9 $!; wait"#, "sh", found.stdout.trim()])
            .args(arguments);
        Self(
            shell
                .current_dir(folder)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    pub async fn listening_on(self, port: u16) -> Self {
        super::eventually("a helper listens", async || {
            tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_ok()
        })
        .await;
        self
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        // Waiting closes its standard input first.
        let _ = self.0.wait();
    }
}

/// `weekboard serve` or `weekboard demo` as a process of its own.
pub struct Served {
    child: Child,
    pub api: Api,
    /// What it printed up to the line that `start` waited for.
    pub greeting: String,
    log: tempfile::NamedTempFile,
}

impl Served {
    pub fn start(command: &mut Command) -> Self {
        Self::start_until(command, "/ranking")
    }

    pub fn start_until(command: &mut Command, last_line: &str) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let command =
            command.env("WEEKBOARD_LISTEN", "127.0.0.1:0").stdout(Stdio::piped()).stderr(log.reopen().unwrap());
        let mut child = command.spawn().unwrap();
        let (mut stdout, mut greeting) = (BufReader::new(child.stdout.as_mut().unwrap()), String::new());
        while !greeting.contains(last_line) {
            let read = stdout.read_line(&mut greeting).unwrap();
            assert!(read > 0, "the server did not start: {}", std::fs::read_to_string(&log).unwrap());
        }
        let base = greeting.split_whitespace().find(|word| word.starts_with("http://")).unwrap();
        Self { api: Api::new(base), child, greeting, log }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// How it ended, if it has.
    pub fn exit(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        wrong_clock::clean_up_after(self.child.id());
    }
}
