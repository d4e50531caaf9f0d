use tempfile::TempDir;

use super::{Helper, free_port};

const PASSWORD: &str = "test-redis-password";

pub struct RedisServer {
    pub port: u16,
    folder: TempDir,
    process: Option<Helper>,
}

impl RedisServer {
    pub async fn start() -> Self {
        let mut server = Self { port: free_port(), folder: tempfile::tempdir().unwrap(), process: None };
        server.restart().await;
        server
    }

    pub fn url(&self) -> String {
        format!("redis://:{PASSWORD}@127.0.0.1:{}", self.port)
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Comes back with whatever the last `SAVE` wrote.
    pub async fn restart(&mut self) {
        self.kill();
        let arguments =
            ["--bind", "127.0.0.1", "--port", &self.port.to_string(), "--save", "", "--requirepass", PASSWORD];
        self.process =
            Some(Helper::start("redis-server", &arguments, self.folder.path()).listening_on(self.port).await);
    }

    pub fn call<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        redis::cmd(words[0]).arg(&words[1..]).query(&mut redis::Client::open(self.url()).unwrap()).unwrap()
    }
}
