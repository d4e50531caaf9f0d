//! Two real instances and their own PostgreSQL, under load from clients that retry, while things break.
//! After each fault, every user's points must equal what was acknowledged, and `verify` must be clean.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    process::Command,
    time::{Duration, Instant},
};

use fastrand::Rng;
use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use crate::support::*;

const CLIENTS: u64 = 8;
/// In every event's id, so that the proxy can tell a write from a read.
const MARK: &str = "under-fault";
const WEEKS: [&str; 2] = ["2025-01-01T00:00:00Z", "2025-01-08T00:00:00Z"];

#[derive(Debug, Clone, Copy)]
enum Fault {
    KillServer,
    KillPostgres,
    CutBeforeCommit,
    CutAfterCommit,
    HangDatabase,
    Terminate,
    KillJob,
    RollingRestart,
}

const FAULTS: [Fault; 8] = {
    use Fault::*;
    [KillServer, KillPostgres, CutBeforeCommit, CutAfterCommit, HangDatabase, Terminate, KillJob, RollingRestart]
};

struct Cluster {
    instances: RefCell<Vec<Served>>,
    proxy: Proxy,
    postgres: Postgres,
    acknowledged: RefCell<BTreeMap<String, i64>>,
    events: Cell<usize>,
    retries: Cell<usize>,
}

impl Cluster {
    fn command(&self, name: &str) -> Command {
        let mut command = weekboard();
        command.arg(name).env("DATABASE_URL", self.proxy.url("postgres", "weekboard"));
        command.env("WEEKBOARD_ADMIN_KEY", ADMIN_KEY);
        command
    }

    async fn launch(&self) -> Served {
        let mut serve = self.command("serve");
        tokio::task::spawn_blocking(move || Served::start(&mut serve)).await.unwrap()
    }

    fn api(&self, instance: usize) -> Api {
        self.instances.borrow()[instance].api.clone()
    }

    async fn connect(&self) -> sqlx::Result<PgConnection> {
        PgConnection::connect(&self.postgres.url("postgres", "weekboard")).await
    }

    async fn restart(&self, instance: usize, signal: Signal) {
        self.instances.borrow()[instance].signal(signal);
        let mut exit = None;
        eventually("the instance exits", async || {
            exit = self.instances.borrow_mut()[instance].exit();
            exit.is_some()
        })
        .await;
        assert_eq!(exit.unwrap().success(), signal == Signal::TERM);
        let successor = self.launch().await;
        self.instances.borrow_mut()[instance] = successor;
    }

    /// Sends a batch to either instance until it is acknowledged, as a backend should.
    async fn send_a_batch(&self, rng: &mut Rng) {
        let batch = Vec::from_iter((0..rng.usize(1..40)).map(|_| {
            let event = xp_at(rng.u32(..500), rng.i64(-5..50), WEEKS[rng.usize(..2)]);
            with(event, json!({"event_id": format!("{MARK}-{}", rng.u64(..))}))
        }));
        let delivered = async || {
            let request = self.api(rng.usize(..2)).request("POST", "/v1/events").json(&batch);
            let status = request.timeout(Duration::from_secs(2)).send().await.map(|answer| answer.status().as_u16());
            assert!(matches!(status, Ok(200 | 503) | Err(_)), "{status:?}");
            self.retries.update(|retries| retries + usize::from(!matches!(status, Ok(200))));
            matches!(status, Ok(200))
        };
        eventually("the batch is acknowledged", delivered).await;
        self.events.update(|events| events + batch.len());
        let mut acknowledged = self.acknowledged.borrow_mut();
        for event in batch {
            *acknowledged.entry(event["user_id"].as_str().unwrap().to_owned()).or_default() +=
                event["amount"].as_i64().unwrap();
        }
    }

    async fn until_more_events(&self, more: usize) {
        let wanted = self.events.get() + more;
        eventually("events flow", async || self.events.get() >= wanted).await;
    }

    async fn inject(&self, fault: Fault, victim: usize) {
        match fault {
            Fault::KillServer => self.restart(victim, Signal::KILL).await,
            Fault::Terminate => self.restart(victim, Signal::TERM).await,
            Fault::RollingRestart => {
                self.restart(victim, Signal::TERM).await;
                self.restart(1 - victim, Signal::TERM).await;
            }
            Fault::KillPostgres => {
                let mut witness = self.connect().await.unwrap();
                self.postgres.kill();
                assert!(witness.ping().await.is_err());
                eventually("PostgreSQL has recovered", async || self.connect().await.is_ok()).await;
            }
            Fault::CutBeforeCommit | Fault::CutAfterCommit => {
                let before = matches!(fault, Fault::CutBeforeCommit);
                self.proxy.set(if before { Link::CutBefore(MARK) } else { Link::CutAfter(MARK) });
                self.proxy.is_up_again().await;
            }
            Fault::HangDatabase => {
                let given_up = self.retries.get() + CLIENTS as usize;
                self.proxy.set(Link::Hung);
                eventually("the clients time out", async || self.retries.get() >= given_up).await;
                self.proxy.set(Link::Up);
            }
            Fault::KillJob => {
                let order = json!({"from": "2024-W01", "to": "2025-W20"});
                let id = self.api(0).call("POST", "/v1/boards/weekly/rebuilds", order).await.ok()["id"].clone();
                let job = async || self.api(0).get(&format!("/v1/jobs/{id}")).await.ok();
                eventually("the job is under way", async || job().await["periods_done"] != 0).await;
                // Both, because either may be taking its step.
                tokio::join!(self.restart(0, Signal::KILL), self.restart(1, Signal::KILL));
                eventually("the job is finished", async || job().await["state"] == "done").await;
                assert_eq!(job().await["periods_done"], 72);
            }
        }
    }

    async fn check(&self, context: &str) {
        let totals = "SELECT user_id, sum(points)::bigint FROM weekboard.standings GROUP BY 1";
        let stored = sqlx::query_as(totals).fetch_all(&mut self.connect().await.unwrap()).await.unwrap();
        assert_eq!(BTreeMap::from_iter(stored), *self.acknowledged.borrow(), "{context}");
        for instance in 0..2 {
            let api = self.api(instance);
            let points = async |week| api.ranking(&format!("user_id=7&period={week}")).await["me"]["points"].as_i64();
            let expected = self.acknowledged.borrow().get("7").copied().unwrap_or_default();
            let agrees = async || points("2025-W01").await.unwrap() + points("2025-W02").await.unwrap() == expected;
            eventually("each instance's cache agrees", agrees).await;
        }
        let mut verify = self.command("verify");
        tokio::task::spawn_blocking(move || run(&mut verify, b"").ok()).await.unwrap();
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[tokio::test]
async fn nothing_acknowledged_is_lost_or_counted_twice() {
    let (rounds, seed) = (setting("WEEKBOARD_FAULT_ROUNDS", FAULTS.len() as u64), setting("WEEKBOARD_FAULT_SEED", 1));
    let (folder, started, mut rng) = (open_folder(), Instant::now(), Rng::with_seed(seed));
    let postgres = Postgres::start(folder.path());
    let cluster = Cluster {
        proxy: Proxy::start(postgres.socket()).await,
        postgres,
        instances: RefCell::default(),
        acknowledged: RefCell::default(),
        events: Cell::default(),
        retries: Cell::default(),
    };
    cluster.instances.replace(vec![cluster.launch().await, cluster.launch().await]);
    cluster.api(0).put_board("weekly", json!({"total_groups": 16})).await;

    let mut faults: Vec<Fault> = FAULTS.into_iter().cycle().take(rounds as usize).collect();
    rng.shuffle(&mut faults);
    for (round, fault) in faults.into_iter().enumerate() {
        let (over, (victim, delay)) = (Cell::new(false), (rng.usize(..2), rng.usize(1..500)));
        let clients = join_all((0..CLIENTS).map(|_| rng.fork()).map(async |mut rng| {
            while !over.get() {
                cluster.send_a_batch(&mut rng).await;
            }
        }));
        let breaking = async {
            cluster.until_more_events(delay).await;
            cluster.inject(fault, victim).await;
            cluster.until_more_events(200).await;
            over.set(true);
        };
        tokio::join!(clients, breaking);
        cluster.check(&format!("seed {seed}, round {round}, {fault:?}")).await;
    }
    let figures: Value = json!({
        "rounds": rounds, "events": cluster.events.get(), "retries": cluster.retries.get(),
        "seconds": started.elapsed().as_secs(),
    });
    println!("{figures}");
}
