//! The whole product against a naive reference, through random boards, periods, races and faults.
//!
//! Operations that run at the same time may take effect in any order. So each board has a list of the states that
//! it may be in: every order is tried, and those that do not explain the answers and the views are struck out.

mod chance;
mod cluster;
mod explain;
mod feeds;
mod operation;
mod previews;
mod reference;
mod settings;
mod step;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Mutex,
};

use fastrand::Rng;
use serde_json::Value;

use self::{
    chance::Chance,
    cluster::Cluster,
    feeds::Notified,
    operation::Operation,
    reference::{Reference, calendar::Calendar},
    settings::{any, one_in},
};
use crate::support::{NOW, time};

const USUAL_SEEDS: u64 = 8;
const PERIODS: usize = 6;
/// The usual seeds must reach all of these.
const RARE_THINGS: [&str; 22] = [
    "a final period is sealed",
    "a late close delays a drop",
    "a league is inherited",
    "a league outlives its dropped period",
    "a merge adds up deleted events",
    "a period is reopened",
    "a period is reviewed",
    "a period outlives its events",
    "a reopening moves a player",
    "a reminder is sent",
    "a seat is inherited",
    "a seat is too low",
    "a user changes segment",
    "a user comes back to a new seat",
    "a user gets no seat",
    "a user is overtaken",
    "a user is told of another outcome",
    "an early player is moved",
    "an erasure leaves a gap",
    "an item is left out",
    "an open period is sealed",
    "idleness costs a league",
];

type Boards = BTreeMap<String, Vec<Reference>>;

struct Simulation {
    cluster: Cluster,
    rng: Rng,
    /// The calendar that time moves by.
    pace: Value,
    now: i64,
    boards: Boards,
    notified: BTreeMap<String, Notified>,
    /// A reader's, for each board. No failover takes them back.
    cursors: BTreeMap<String, String>,
    log: Log,
}

/// The steps so far, which are printed if the simulation fails.
struct Log(Mutex<Vec<String>>);

impl Log {
    fn note(&self, line: impl ToString) {
        self.0.lock().unwrap().push(line.to_string());
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0.get_mut().unwrap().join("\n"));
        }
    }
}

impl Simulation {
    fn chance(&mut self) -> Chance<'_> {
        let boards = self.boards.values().map(|states| &states[0]).collect();
        Chance { rng: &mut self.rng, boards, pace: Calendar(&self.pace), now: self.now }
    }

    /// Moves the clock to some seconds after the start of the period that lies so many ahead, unless it is past that.
    fn go_to(&mut self, periods_ahead: i64, seconds: i64) {
        let pace = Calendar(&self.pace);
        self.now = self.now.max(pace.start(pace.at(self.now) + periods_ahead) + seconds);
    }

    async fn traffic(&mut self, operations: usize) {
        let operations = self.chance().traffic(operations);
        self.step(vec![operations]).await;
    }

    async fn race(&mut self) {
        let mut chance = self.chance();
        let moment = chance.moment();
        let clients = match chance.rng.u8(..4) {
            0 => vec![vec![chance.batch(moment)], vec![chance.batch(moment)]],
            1 => vec![chance.job(1).operations(), chance.traffic(1)],
            _ => {
                let (correction, user) = chance.correction();
                let lessons = (0..3).map(|_| Operation::Send(vec![chance.event(user.clone(), moment)]));
                vec![vec![correction], lessons.collect()]
            }
        };
        self.step(clients).await;
    }

    async fn keep_beside_other_work(&mut self) {
        let mut chance = self.chance();
        let other = if chance.rng.bool() { chance.job(1).operations() } else { chance.traffic(3) };
        let clients = vec![vec![chance.keep()], other];
        self.step(clients).await;
    }

    /// The clock has just moved, so background work is under way too.
    async fn traffic_beside_a_fault(&mut self, operations: usize) {
        let operations = self.chance().traffic(operations);
        let clients = self.perform(vec![operations]).await;
        match self.rng.usize(..10) {
            instance @ (0 | 1) => {
                self.log.note(format!("  instance {instance} restarts"));
                self.cluster.restart(instance).await;
            }
            2 => {
                self.log.note("  Redis restarts");
                self.cluster.redis.restart().await;
            }
            _ => {}
        }
        self.check(&clients).await;
    }

    async fn play_a_period(&mut self) {
        if self.rng.bool() {
            self.keep_beside_other_work().await;
        }
        for _ in 0..2 {
            match self.rng.u8(..9) {
                0..=2 => self.race().await,
                3..=5 => {
                    let job = self.chance().job(4);
                    self.preview_and_run(job).await;
                }
                6 if let Some((cheating, job)) = self.chance().cheat() => {
                    self.step(vec![cheating]).await;
                    self.preview_and_run(job).await;
                }
                _ => {
                    let change = self.chance().change_of_board();
                    self.step(vec![vec![change]]).await;
                }
            }
        }
        // The last minutes, in which carry is seeded and events may be dated into the next period.
        let seconds_left = any(&mut self.rng, &[120, 1_500]);
        self.go_to(1, -seconds_left);
        self.traffic(6).await;

        let periods_ahead = if one_in(&mut self.rng, 8) { self.rng.i64(3..6) } else { 1 };
        self.go_to(periods_ahead, 100);
        if periods_ahead > 1 {
            self.log.note("  every instance has been down");
            self.cluster.outage_until(self.now).await;
        }
        self.traffic(if periods_ahead == 1 { 7 } else { 1 }).await;
        self.go_to(0, 1_600);
        self.traffic_beside_a_fault(2).await;
    }
}

/// Returns the rare things that happened.
async fn simulate(seed: u64) -> BTreeSet<&'static str> {
    let log = Log(Mutex::new(vec![format!("WEEKBOARD_SIMULATION_SEEDS={seed}..{} took these steps:", seed + 1)]));
    let (mut rng, now) = (Rng::with_seed(seed), time(NOW).timestamp());
    let window = any(&mut rng, &["hour", "day", "day", "week", "week", "month"]);
    // A database that the tests were given cannot be replaced.
    let fails_over = seed % 3 == 2 && std::env::var_os("WEEKBOARD_TEST_DATABASE_URL").is_none();
    let (standby_from, loses_commits) = (rng.usize(1..PERIODS - 1), !one_in(&mut rng, 3));
    let cluster = Cluster::start(now, fails_over, any(&mut rng, &["0", "16"])).await;
    let pace = settings::calendar(&mut rng, window);
    let (boards, notified, cursors) = Default::default();
    let mut run = Simulation { cluster, rng, pace, now, boards, notified, cursors, log };

    run.cluster.apps[0].call("DELETE", "/v1/boards/weekly", "").await.ok();
    for name in &["first", "second"][..run.rng.usize(1..=2)] {
        let board = run.chance().new_board(name.to_string());
        run.step(vec![vec![board]]).await;
    }
    let descriptions = (0..8).map(|user| run.chance().description(user.to_string())).collect();
    run.step(vec![descriptions]).await;
    run.traffic(6).await;
    let wrong_clock_in = run.rng.usize(..PERIODS);
    for period in 0..PERIODS {
        if period == wrong_clock_in {
            let years = any(&mut run.rng, &[-1, 10]);
            run.log.note(format!("an instance and a command run with a clock that is {years} years ahead"));
            run.cluster.visit_with_a_wrong_clock(years, run.boards.keys().next().unwrap()).await;
            run.step(Vec::new()).await;
        }
        if !fails_over || period != standby_from {
            run.play_a_period().await;
            continue;
        }
        run.log.note(format!("a standby starts, and {}", if loses_commits { "falls behind" } else { "keeps up" }));
        run.cluster.add_standby(loses_commits).await;
        let replicated = (run.boards.clone(), run.notified.clone());
        run.play_a_period().await;
        run.log.note("the standby is promoted");
        // Lost closes are made again at once, and how late they come decides when their periods are dropped.
        run.cluster.set_time(run.now);
        run.cluster.fail_over(loses_commits).await;
        if loses_commits {
            (run.boards, run.notified) = replicated;
        }
        run.step(Vec::new()).await;
    }
    let in_feeds = run.notified.into_values().flat_map(|notified| notified.feed.happened);
    run.boards.values().flat_map(|states| states[0].happened.clone()).chain(in_feeds).collect()
}

/// `WEEKBOARD_SIMULATION_SEEDS` is a number of seeds, or a range such as `17..18`.
fn seeds() -> Range<u64> {
    let asked = std::env::var("WEEKBOARD_SIMULATION_SEEDS").unwrap_or(USUAL_SEEDS.to_string());
    let (first, end) = asked.split_once("..").unwrap_or(("0", &asked));
    let [first, end] = [first, end].map(|seed| seed.parse().expect("the seeds are a number, or a range like 17..18"));
    first..end
}

#[test]
fn the_product_does_what_the_reference_does() {
    let (waiting, failed, happened) = (Mutex::new(seeds()), Mutex::new(Vec::new()), Mutex::new(BTreeSet::new()));
    let work = || {
        for seed in std::iter::from_fn(|| waiting.lock().unwrap().next()) {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            let thread = std::thread::Builder::new().name(format!("seed {seed}")).stack_size(8 << 20);
            match thread.spawn(move || runtime.enable_all().build().unwrap().block_on(simulate(seed))).unwrap().join() {
                Ok(things) => happened.lock().unwrap().extend(things),
                Err(_) => failed.lock().unwrap().push(seed),
            }
        }
    };
    // One more than there are cores, since a seed often waits.
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(6) + 1;
    std::thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
    assert_eq!(failed.into_inner().unwrap(), Vec::<u64>::new(), "the seeds that failed");
    if seeds().start == 0 && seeds().end >= USUAL_SEEDS {
        assert_eq!(happened.into_inner().unwrap(), BTreeSet::from(RARE_THINGS));
    }
}
