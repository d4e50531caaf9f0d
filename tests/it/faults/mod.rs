//! Two real instances and their own PostgreSQL, under load from clients that retry, while things break.
//! After each fault, every user's points must equal what was acknowledged, and `verify` must be clean.

mod cluster;
mod full_disk;

use std::{cell::Cell, time::Instant};

use fastrand::Rng;
use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::json;
use sqlx::Connection;

use self::{
    cluster::{Cluster, MARK},
    full_disk::FullDisk,
};
use crate::support::*;

const CLIENTS: u64 = 8;
/// Copying and verifying take as long as the ledger is large, so a long run starts afresh now and then.
const ROUNDS_PER_CLUSTER: usize = 20;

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
    FullDisk,
    /// The primary crashes and a standby takes over, with or without its last transactions.
    Promote {
        loses: bool,
        quiet: bool,
    },
}

const FAULTS: [Fault; 13] = [
    Fault::KillServer,
    Fault::KillPostgres,
    Fault::CutBeforeCommit,
    Fault::CutAfterCommit,
    Fault::HangDatabase,
    Fault::Terminate,
    Fault::KillJob,
    Fault::RollingRestart,
    Fault::FullDisk,
    Fault::Promote { loses: false, quiet: false },
    Fault::Promote { loses: false, quiet: true },
    Fault::Promote { loses: true, quiet: false },
    Fault::Promote { loses: true, quiet: true },
];

impl Cluster {
    async fn inject(&self, fault: Fault, victim: usize) {
        match fault {
            Fault::KillServer => self.restart(victim, Signal::KILL).await,
            Fault::Terminate => self.restart(victim, Signal::TERM).await,
            Fault::RollingRestart => {
                self.restart(victim, Signal::TERM).await;
                self.restart(1 - victim, Signal::TERM).await;
            }
            Fault::KillPostgres => {
                let mut postgres = self.postgres.lock().await;
                let mut witness = postgres.connect().await.unwrap();
                postgres.kill().await;
                assert!(witness.ping().await.is_err());
                postgres.resume().await;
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
            Fault::FullDisk => {
                let postgres = self.postgres.lock().await;
                let disk = FullDisk::fill(&postgres).await;
                let refused = self.retries.get() + CLIENTS as usize;
                eventually("the clients are refused", async || self.retries.get() >= refused).await;
                assert!(self.shown(victim).await.is_some(), "rankings are still served");
                disk.free(&postgres).await;
            }
            Fault::Promote { .. } => unreachable!("a promotion has a round of its own"),
            Fault::KillJob => {
                let order = json!({"from": "2024-W41", "to": "2025-W12"});
                let id = self.api(0).call("POST", "/v1/boards/weekly/rebuilds", order).await.ok()["id"].clone();
                let job = async || self.api(0).get(&format!("/v1/jobs/{id}")).await.ok();
                eventually("the job is under way", async || job().await["periods_done"] != 0).await;
                // Both, because either may be taking its step.
                tokio::join!(self.restart(0, Signal::KILL), self.restart(1, Signal::KILL));
                eventually("the job is finished", async || job().await["state"] == "done").await;
                assert_eq!(job().await["periods_done"], 24);
            }
        }
    }

    async fn promote(&self, standby: &Node, loses: bool) {
        let mut primary = self.postgres.lock().await;
        if !loses {
            // Nothing more is acknowledged, and the standby gets all that was.
            self.proxy.set(Link::Down);
            standby.catch_up_with(&primary).await;
        }
        primary.hand_over(standby, &self.proxy).await;
        self.proxy.set(Link::Up);
    }

    /// Has the clients send batches for as long as `work` takes.
    async fn under_load(&self, rng: &mut Rng, work: impl Future<Output = ()>) {
        let over = Cell::new(false);
        let clients = join_all((0..CLIENTS).map(|_| rng.fork()).map(async |mut rng| {
            while !over.get() {
                self.send_a_batch(&mut rng).await;
            }
        }));
        tokio::join!(clients, async {
            work.await;
            over.set(true);
        });
    }

    async fn round(&self, fault: Fault, rng: &mut Rng) {
        let (victim, delay) = (rng.usize(..2), rng.usize(1..500));
        let breaking = async {
            self.until_more_events(delay).await;
            self.inject(fault, victim).await;
            self.until_more_events(200).await;
        };
        self.under_load(rng, breaking).await;
    }

    /// Returns how many events the promotion lost, and sending them again restored.
    async fn promotion_round(&self, loses: bool, quiet: bool, rng: &mut Rng, context: &str) -> u64 {
        let (standby, delay) = (self.postgres.lock().await.standby().await, rng.usize(1..500));
        self.recent.take();
        let writing = async || {
            self.until_more_events(delay).await;
            if loses {
                standby.fall_behind(&*self.postgres.lock().await).await;
                // More than the clients can have had under way, which the standby may have got.
                self.until_more_events(400).await;
            }
        };
        if quiet {
            self.under_load(rng, writing()).await;
            self.until_instances_agree(context).await;
            self.promote(&standby, loses).await;
        } else {
            let breaking = async {
                writing().await;
                // The caches are to hold what may be lost.
                tokio::join!(self.shown(0), self.shown(1));
                self.promote(&standby, loses).await;
                self.until_more_events(200).await;
            };
            self.under_load(rng, breaking).await;
        }
        *self.postgres.lock().await = standby;
        // First, because sending again would refresh the very groups that may be stale.
        self.until_instances_agree(context).await;
        let restored = self.send_again(rng).await;
        assert_eq!(restored > 0, loses, "{context}");
        restored
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[tokio::test]
async fn nothing_acknowledged_is_lost_or_counted_twice() {
    let (rounds, seed) = (setting("WEEKBOARD_FAULT_ROUNDS", FAULTS.len() as u64), setting("WEEKBOARD_FAULT_SEED", 1));
    let (started, mut rng) = (Instant::now(), Rng::with_seed(seed));
    let mut faults: Vec<Fault> = FAULTS.into_iter().cycle().take(rounds as usize).collect();
    rng.shuffle(&mut faults);
    let (mut events, mut retries, mut restored) = (0, 0, 0);
    for faults in Vec::from_iter(faults.into_iter().enumerate()).chunks(ROUNDS_PER_CLUSTER) {
        let cluster = Cluster::start().await;
        for (round, fault) in faults {
            let context = format!("seed {seed}, round {round}, {fault:?}");
            println!("{:.1} s: {context}", started.elapsed().as_secs_f64());
            match *fault {
                Fault::Promote { loses, quiet } => {
                    restored += cluster.promotion_round(loses, quiet, &mut rng, &context).await
                }
                fault => cluster.round(fault, &mut rng).await,
            }
            cluster.check(&context).await;
        }
        events += cluster.events.get();
        retries += cluster.retries.get();
    }
    let seconds = started.elapsed().as_secs();
    println!(
        "{}",
        json!({"rounds": rounds, "events": events, "retries": retries, "restored": restored, "seconds": seconds})
    );
}
