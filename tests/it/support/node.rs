//! A PostgreSQL server of a test's own, which can be copied, followed by a standby, promoted and killed.

use std::{
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};
use tempfile::TempDir;

use super::{Postgres, Proxy, eventually, open_folder, run};

/// Nothing here cuts the power, so nothing needs to reach the disk.
const SETTINGS: &str = "-p 5432 -c listen_addresses= -c fsync=off -c wal_level=logical -c shared_buffers=32MB \
                        -c wal_keep_size=64MB -c wal_retrieve_retry_interval=50ms";

pub struct Node {
    /// A shell that stops the server when its input closes, as it does when the test binary dies.
    keeper: Option<Child>,
    folder: TempDir,
}

impl Node {
    pub async fn start() -> Self {
        let mut node = Self::empty();
        // Small log files make a copy quick.
        node.fill(
            "initdb",
            &["--wal-segsize=1", "--username=weekboard", "--auth=trust", "--encoding=UTF8", "--locale=C"],
        )
        .await;
        node.resume().await;
        node
    }

    /// A physical copy of this moment. It is not running, and would run as a primary on the same timeline.
    pub async fn backup(&self) -> Self {
        self.copy(&[]).await
    }

    /// An asynchronous streaming replica.
    pub async fn standby(&self) -> Self {
        let mut standby = self.copy(&["--write-recovery-conf"]).await;
        standby.resume().await;
        standby
    }

    fn empty() -> Self {
        let (folder, (user, group)) = (open_folder(), Postgres::shared().account());
        std::os::unix::fs::chown(&folder, Some(user), Some(group)).unwrap();
        Self { keeper: None, folder }
    }

    async fn copy(&self, flags: &[&str]) -> Self {
        let (copy, url) = (Self::empty(), self.url());
        copy.fill("pg_basebackup", &[&["--checkpoint=fast", "--no-manifest", "--dbname", &url], flags].concat()).await;
        copy
    }

    async fn fill(&self, program: &str, flags: &[&str]) {
        let mut command = self.as_owner(Postgres::shared().program(program));
        command.args(flags).args(["--no-sync", "--pgdata"]).arg(self.data());
        tokio::task::spawn_blocking(move || run(&mut command, b"").ok()).await.unwrap();
    }

    fn as_owner(&self, mut command: Command) -> Command {
        let (user, group) = Postgres::shared().account();
        if rustix::process::geteuid().is_root() {
            command.uid(user).gid(group);
        }
        command.current_dir(&self.folder).env("HOME", self.folder.path()).env("LC_ALL", "C");
        command
    }

    pub fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    pub fn socket(&self) -> String {
        format!("{}/.s.PGSQL.5432", self.folder.path().display())
    }

    pub fn url(&self) -> String {
        format!("postgres:///postgres?host={}&user=weekboard", self.folder.path().display())
    }

    /// Starts the server on the files that it has.
    pub async fn resume(&mut self) {
        let mut shell = self.as_owner(Command::new("sh"));
        shell.args(["-c", r#""$@" </dev/null >>log 2>&1 & read -r _; kill -QUIT $!; wait"#, "sh"]);
        shell.arg(Postgres::shared().program("postgres").get_program()).args(SETTINGS.split_whitespace());
        shell.arg("-D").arg(self.data()).arg("-k").arg(self.folder.path());
        self.keeper = Some(shell.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        eventually("PostgreSQL accepts connections", async || self.connect().await.is_ok()).await;
    }

    /// Stops at once, without a checkpoint or a word to any standby.
    pub fn stop(&mut self) {
        if let Some(mut keeper) = self.keeper.take() {
            // Waiting closes its standard input first.
            let _ = keeper.wait();
        }
    }

    /// `kill -9` for the server and all its processes at once.
    pub async fn kill(&mut self) {
        let pid_file = std::fs::read_to_string(self.data().join("postmaster.pid")).unwrap();
        let script = r#"kill -STOP "$0"; children=$(pgrep -P "$0"); kill -9 "$0" $children; echo $children"#;
        let children = run(Command::new("sh").args(["-c", script, pid_file.lines().next().unwrap()]), b"").stdout;
        self.stop();
        // The next server refuses to start while one of them still has the shared memory.
        let gone = async || {
            let states = run(Command::new("ps").args(["-o", "stat=", "-p", children.trim()]), b"").stdout;
            states.lines().all(|state| state.trim().starts_with('Z'))
        };
        eventually("its processes have ended", gone).await;
    }

    pub async fn connect(&self) -> sqlx::Result<PgConnection> {
        PgConnection::connect(&self.url()).await
    }

    /// Runs statements as the superuser, and returns the first cell that they give, if any.
    pub async fn sql(&self, query: &str) -> String {
        let rows = sqlx::raw_sql(AssertSqlSafe(query)).fetch_all(&mut self.connect().await.unwrap()).await.unwrap();
        rows.first().and_then(|row| row.get_unchecked::<Option<String>, _>(0)).unwrap_or_default()
    }

    /// Waits until this standby has all that `primary` has committed.
    pub async fn catch_up_with(&self, primary: &Self) {
        let flushed = primary.sql("SELECT pg_current_wal_flush_lsn()").await;
        let arrived = format!("SELECT greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn()) >= '{flushed}'");
        eventually("the standby has caught up", async || self.sql(&arrived).await == "t").await;
    }

    /// From now on this standby misses what `primary` commits.
    pub async fn fall_behind(&self, primary: &Self) {
        self.catch_up_with(primary).await;
        self.sql("ALTER SYSTEM SET primary_conninfo = ''").await;
        self.sql("SELECT pg_reload_conf()").await;
        let alone = async || primary.sql("SELECT count(*) FROM pg_stat_replication").await == "0";
        eventually("the standby has stopped streaming", alone).await;
    }

    /// Uses up transaction ids, as other work does, so that ids alone cannot show that some were lost.
    pub async fn use_transaction_ids(&self) {
        self.sql("DO $$ BEGIN FOR i IN 1..500 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$").await;
    }

    /// Crashes, and has `standby` promoted in its place behind `proxy`.
    pub async fn hand_over(&mut self, standby: &Self, proxy: &Proxy) {
        self.stop();
        assert_eq!(standby.sql("SELECT pg_promote()").await, "t");
        standby.use_transaction_ids().await;
        proxy.lead_to(standby.socket());
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.stop();
    }
}
