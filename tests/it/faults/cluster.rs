//! What the faults happen to: two instances, their PostgreSQL and Redis, and the clients' own account.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    process::Command,
    time::Duration,
};

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::support::*;

/// In every event's id, so that the proxy can tell a write from a read.
pub const MARK: &str = "under-fault";
const WEEKS: [(&str, &str); 2] = [("2025-W01", "2025-01-01T00:00:00Z"), ("2025-W02", "2025-01-08T00:00:00Z")];
const GROUPS: u32 = 16;

/// Points by week and user.
type Totals = BTreeMap<(String, String), i64>;

pub struct Cluster {
    instances: RefCell<Vec<Served>>,
    pub proxy: Proxy,
    pub postgres: Mutex<Node>,
    redis: RedisServer,
    acknowledged: RefCell<Totals>,
    /// The events that have been acknowledged in this round.
    pub recent: RefCell<Vec<Value>>,
    pub events: Cell<usize>,
    pub retries: Cell<usize>,
}

impl Cluster {
    pub async fn start() -> Self {
        let postgres = Node::start().await;
        let cluster = Self {
            proxy: Proxy::start(postgres.socket()).await,
            postgres: Mutex::new(postgres),
            redis: RedisServer::start().await,
            instances: RefCell::default(),
            acknowledged: RefCell::default(),
            recent: RefCell::default(),
            events: Cell::default(),
            retries: Cell::default(),
        };
        cluster.instances.replace(vec![cluster.launch(0).await, cluster.launch(1).await]);
        cluster.api(0).put_board("weekly", json!({"total_groups": GROUPS})).await;
        cluster
    }

    fn command(&self, name: &str) -> Command {
        let mut command = weekboard();
        command.arg(name).env("DATABASE_URL", self.proxy.url("postgres", "weekboard"));
        command.env("WEEKBOARD_ADMIN_KEY", ADMIN_KEY);
        command
    }

    /// Instance 0 answers from its memory. Instance 1 has Redis and no memory, which would hide Redis's answers.
    async fn launch(&self, instance: usize) -> Served {
        let mut serve = self.command("serve");
        if instance == 1 {
            serve.args(["--redis-url", &self.redis.url(), "--cache-mib", "0"]);
        }
        tokio::task::spawn_blocking(move || Served::start(&mut serve)).await.unwrap()
    }

    pub fn api(&self, instance: usize) -> Api {
        self.instances.borrow()[instance].api.clone()
    }

    pub async fn restart(&self, instance: usize, signal: Signal) {
        self.instances.borrow()[instance].signal(signal);
        let mut exit = None;
        eventually("the instance exits", async || {
            exit = self.instances.borrow_mut()[instance].exit();
            exit.is_some()
        })
        .await;
        assert_eq!(exit.unwrap().success(), signal == Signal::TERM);
        let successor = self.launch(instance).await;
        self.instances.borrow_mut()[instance] = successor;
    }

    /// Sends a batch to either instance until it is acknowledged, as a backend should. Returns how many were new.
    async fn deliver(&self, batch: &[Value], rng: &mut Rng) -> u64 {
        let mut receipt = None;
        eventually("the batch is acknowledged", async || {
            let request = self.api(rng.usize(..2)).request("POST", "/v1/events").json(batch);
            if let Ok(answer) = request.timeout(Duration::from_secs(2)).send().await
                && answer.status() != 503
            {
                assert_eq!(answer.status(), 200);
                receipt = answer.json::<Value>().await.ok();
            }
            self.retries.update(|retries| retries + usize::from(receipt.is_none()));
            receipt.is_some()
        })
        .await;
        receipt.unwrap()["accepted"].as_u64().unwrap()
    }

    pub async fn send_a_batch(&self, rng: &mut Rng) {
        let draws =
            Vec::from_iter((0..rng.usize(1..40)).map(|_| (rng.u32(..500), rng.i64(-5..50), WEEKS[rng.usize(..2)])));
        let batch = Vec::from_iter(draws.iter().map(|(user, amount, (_, time))| {
            with(xp_at(user, *amount, time), json!({"event_id": format!("{MARK}-{}", rng.u64(..))}))
        }));
        self.deliver(&batch, rng).await;
        self.events.update(|events| events + batch.len());
        self.recent.borrow_mut().extend(batch);
        let mut acknowledged = self.acknowledged.borrow_mut();
        for (user, amount, (week, _)) in draws {
            *acknowledged.entry((week.to_owned(), user.to_string())).or_default() += amount;
        }
    }

    /// Sends this round's events again, and returns how many of them the database did not have.
    pub async fn send_again(&self, rng: &mut Rng) -> u64 {
        let mut restored = 0;
        for batch in self.recent.take().chunks(500) {
            restored += self.deliver(batch, rng).await;
        }
        restored
    }

    pub async fn until_more_events(&self, more: usize) {
        let wanted = self.events.get() + more;
        eventually("events flow", async || self.events.get() >= wanted).await;
    }

    async fn stored(&self) -> Totals {
        let totals = "SELECT period, user_id, points::bigint FROM weekboard.standings";
        let mut conn = self.postgres.lock().await.connect().await.unwrap();
        let rows: Vec<(String, String, i64)> = sqlx::query_as(totals).fetch_all(&mut conn).await.unwrap();
        rows.into_iter().map(|(week, user, points)| ((week, user), points)).collect()
    }

    /// Reads every group, unless the instance says that it cannot answer.
    pub async fn shown(&self, instance: usize) -> Option<Totals> {
        let (api, mut totals) = (self.api(instance), Totals::new());
        for (week, _) in WEEKS {
            for group in 0..GROUPS {
                let reply = api.get(&format!("/v1/boards/weekly/groups/{group}?period={week}&limit=1000")).await;
                for entry in (reply.status != 503).then(|| reply.ok())?["entries"].as_array().unwrap() {
                    let user = entry["user_id"].as_str().unwrap().to_owned();
                    totals.insert((week.to_owned(), user), entry["points"].as_i64().unwrap());
                }
            }
        }
        Some(totals)
    }

    pub async fn until_instances_agree(&self, context: &str) {
        for instance in 0..2 {
            let agrees = async || self.shown(instance).await == Some(self.stored().await);
            eventually(&format!("instance {instance} shows what the database holds: {context}"), agrees).await;
        }
    }

    pub async fn check(&self, context: &str) {
        let stored = self.stored().await;
        assert_eq!(stored, *self.acknowledged.borrow(), "{context}");
        self.until_instances_agree(context).await;
        let mut verify = self.command("verify");
        tokio::task::spawn_blocking(move || run(&mut verify, b"").ok()).await.unwrap();
    }
}
