//! The product's own private PostgreSQL, kept running by an idle `weekboard psql`.

use std::{
    io::{BufRead, BufReader, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

use super::{run, weekboard};

pub struct Postgres {
    holder: Child,
    data_dir: PathBuf,
    sockets: String,
}

impl Postgres {
    /// The one that most tests share, each with a database of its own.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Postgres> = LazyLock::new(|| {
            // Its own database is migrated too, so a folder serves one set of migrations.
            let checksums = Vec::from_iter(sqlx::migrate!().iter().flat_map(|migration| migration.checksum.to_vec()));
            let (user, schema) = (rustix::process::geteuid().as_raw(), xxhash_rust::xxh3::xxh3_64(&checksums) as u32);
            let data_dir = std::env::temp_dir().join(format!("weekboard-tests-{user}-{schema:x}"));
            if !data_dir.exists() {
                configure(&data_dir);
            }
            Postgres::start(&data_dir)
        });
        &SHARED
    }

    pub fn start(data_dir: &Path) -> Self {
        let mut psql = weekboard();
        psql.arg("--data-dir").arg(data_dir).args(["psql", "-XqAt"]);
        let mut holder = psql.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let _ = writeln!(holder.stdin.as_mut().unwrap(), r"\echo :HOST");
        let mut sockets = String::new();
        BufReader::new(holder.stdout.as_mut().unwrap()).read_line(&mut sockets).unwrap();
        assert!(!sockets.is_empty(), "PostgreSQL did not start; scripts/test installs it");
        Self { holder, data_dir: data_dir.to_owned(), sockets: sockets.trim().to_owned() }
    }

    pub fn socket(&self) -> String {
        format!("{}/.s.PGSQL.5432", self.sockets)
    }

    pub fn url(&self, database: &str, user: &str) -> String {
        format!("postgres:///{database}?host={}&user={user}", self.sockets)
    }

    /// Runs statements as the superuser.
    pub fn administer(&self, statements: &str) {
        let mut psql = weekboard();
        psql.arg("--data-dir").arg(&self.data_dir).args(["psql", "-Xq", "-v", "ON_ERROR_STOP=1"]);
        run(&mut psql, statements.as_bytes()).ok();
    }

    /// One of the server's own programs, such as `pg_dump`.
    pub fn program(&self, name: &str) -> Command {
        let options = std::fs::read_to_string(self.data_dir.join("postgres/cluster/postmaster.opts")).unwrap();
        Command::new(Path::new(options.split(" \"").next().unwrap()).with_file_name(name))
    }

    /// The user and group that the server runs as, which are not ours if we are root.
    pub fn account(&self) -> (u32, u32) {
        let cluster = std::fs::metadata(self.data_dir.join("postgres/cluster")).unwrap();
        (cluster.uid(), cluster.gid())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.holder.wait();
    }
}

/// Many instances run at once, and nothing here cuts the power. The settings hold from the next start.
fn configure(data_dir: &Path) {
    Postgres::start(data_dir).administer("ALTER SYSTEM SET max_connections = 1000; ALTER SYSTEM SET fsync = off;");
    while data_dir.join("postgres/cluster/postmaster.pid").exists() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

/// A temporary folder that PostgreSQL can reach, even when it runs as another user.
pub fn open_folder() -> tempfile::TempDir {
    use std::os::unix::fs::PermissionsExt;
    tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o755)).tempdir().unwrap()
}

/// For the private PostgreSQL of a binary that has ended.
pub async fn until_postgres_has_stopped(data_dir: &std::path::Path) {
    super::eventually("PostgreSQL stops", async || !data_dir.join("postgres/cluster/postmaster.pid").exists()).await;
}
