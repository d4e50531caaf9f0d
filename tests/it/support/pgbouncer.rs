//! A PgBouncer in front of one test's database.

use std::path::Path;

use tempfile::TempDir;

use super::{Helper, Postgres, Proxy, World, free_port, open_folder, run};

/// Each transaction goes to the session that has been idle for longest, so nothing works by luck.
pub const TRANSACTION_MODE: &str = "pool_mode = transaction\nmax_prepared_statements = 200\nserver_round_robin = 1";

pub struct PgBouncer {
    /// Without `sslmode`.
    pub url: String,
    _process: Helper,
    _proxy: Proxy,
    _folder: TempDir,
}

impl PgBouncer {
    pub async fn start(world: &World, settings: &str) -> Self {
        let (name, folder, port) = (&world.name, open_folder(), free_port());
        // PgBouncer refuses to run as root, and another user cannot reach PostgreSQL's socket.
        let proxy = Proxy::start(Postgres::shared().socket()).await;
        let upstream = reqwest::Url::parse(&proxy.url(name, name)).unwrap().port().unwrap();
        let user = if rustix::process::geteuid().is_root() { "user = nobody" } else { "" };
        let settings = format!(
            "[databases]\n{name} = host=127.0.0.1 port={upstream} user={name}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n\
             server_tls_sslmode = disable\n{user}\n{settings}\n"
        );
        std::fs::write(folder.path().join("pgbouncer.ini"), settings).unwrap();
        let process = Helper::start(program(), &["pgbouncer.ini"], folder.path()).listening_on(port).await;
        let url = format!("postgres://{name}@127.0.0.1:{port}/{name}");
        Self { url, _process: process, _proxy: proxy, _folder: folder }
    }
}

/// `scripts/test` builds one where the installed one is too old.
fn program() -> &'static str {
    const BUILT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/pgbouncer");
    let program = if Path::new(BUILT).exists() { BUILT } else { "pgbouncer" };
    let ask = ["-c", r#"PATH="$PATH:/usr/sbin" "$0" --version"#, program];
    let banner = run(std::process::Command::new("sh").args(ask), b"").stdout;
    let version = Vec::from_iter(banner.split([' ', '.']).skip(1).take(2).filter_map(|part| part.parse::<u32>().ok()));
    assert!(version >= vec![1, 21], "PgBouncer 1.21 or later is needed; scripts/test provides it");
    program
}
