use tempfile::TempDir;

use super::{Helper, eventually, free_port};

const PASSWORD: &str = "test-redis-password";

pub struct RedisServer {
    pub port: u16,
    folder: TempDir,
    settings: Vec<String>,
    process: Option<Helper>,
}

impl RedisServer {
    pub async fn start() -> Self {
        Self::start_with("").await
    }

    /// One that can be a replica or a primary behind a [`Proxy`](super::Proxy), which reaches it at `socket`.
    pub async fn start_for_failover() -> Self {
        Self::start_with(&format!("--unixsocket socket --masterauth {PASSWORD} --repl-diskless-sync-delay 0")).await
    }

    async fn start_with(settings: &str) -> Self {
        let settings = settings.split_whitespace().map(str::to_owned).collect();
        let mut server = Self { port: free_port(), folder: tempfile::tempdir().unwrap(), settings, process: None };
        server.restart().await;
        server
    }

    pub fn url(&self) -> String {
        Self::url_at(self.port)
    }

    pub fn url_at(port: u16) -> String {
        format!("redis://:{PASSWORD}@127.0.0.1:{port}")
    }

    pub fn socket(&self) -> String {
        format!("{}/socket", self.folder.path().display())
    }

    /// Takes the place of `primary`, which becomes its replica and keeps its clients.
    pub fn take_over_from(&self, primary: &Self) {
        self.call::<()>(&["REPLICAOF", "NO", "ONE"]);
        primary.call::<()>(&["REPLICAOF", "127.0.0.1", &self.port.to_string()]);
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Comes back with whatever the last `SAVE` wrote.
    pub async fn restart(&mut self) {
        self.kill();
        let arguments =
            ["--bind", "127.0.0.1", "--port", &self.port.to_string(), "--save", "", "--requirepass", PASSWORD];
        let arguments = Vec::from_iter(arguments.into_iter().chain(self.settings.iter().map(String::as_str)));
        self.process =
            Some(Helper::start("redis-server", &arguments, self.folder.path()).listening_on(self.port).await);
    }

    pub fn call<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        redis::cmd(words[0]).arg(&words[1..]).query(&mut redis::Client::open(self.url()).unwrap()).unwrap()
    }
}

/// A cluster of three primaries, each with a third of the slots, that outlives any one of them.
pub async fn redis_cluster() -> Vec<RedisServer> {
    let mut nodes: Vec<RedisServer> = Vec::new();
    for (first, last) in [("0", "5460"), ("5461", "10922"), ("10923", "16383")] {
        let bus = free_port().to_string();
        let settings = format!("--cluster-enabled yes --cluster-port {bus} --cluster-require-full-coverage no");
        let node = RedisServer::start_with(&settings).await;
        node.call::<()>(&["CLUSTER", "SET-CONFIG-EPOCH", &(nodes.len() + 1).to_string()]);
        node.call::<()>(&["CLUSTER", "ADDSLOTSRANGE", first, last]);
        for earlier in &nodes {
            earlier.call::<()>(&["CLUSTER", "MEET", "127.0.0.1", &node.port.to_string(), &bus]);
        }
        nodes.push(node);
    }
    let whole = |info: String| info.contains("cluster_state:ok") && info.contains("cluster_slots_ok:16384");
    eventually("the cluster has formed", async || nodes.iter().all(|node| whole(node.call(&["CLUSTER", "INFO"]))))
        .await;
    nodes
}
