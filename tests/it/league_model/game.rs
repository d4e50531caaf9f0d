//! A board and its reference, taken through the days side by side.

use std::{collections::BTreeMap, ops::RangeInclusive};

use fastrand::Rng;
use serde_json::json;

use super::{
    checks::range_in,
    reference::{LEAGUES, Reference},
    seating::{GROUP_SIZE, Seating},
};
use crate::support::{Instance, World};

pub const USERS: u8 = 24;
pub const NOON: u32 = 12 * 3_600;
const CLOSE_AFTER: u32 = 600;
const KEEP_PERIODS: usize = 4;

pub struct Game {
    pub app: Instance,
    pub world: World,
    pub rng: Rng,
    pub groups_per_wave: Option<u32>,
    pub reference: Reference,
    pub today: usize,
    pub second: u32,
    /// The day and second of each user's last erasure.
    pub erased_at: BTreeMap<String, (usize, u32)>,
    /// All that has happened, to explain a failure.
    log: Vec<String>,
}

pub fn label(day: usize) -> String {
    format!("2026-12-{:02}", day + 1)
}

pub fn timestamp(day: usize, second: u32) -> String {
    format!("{}T{:02}:{:02}:{:02}Z", label(day), second / 3_600, second / 60 % 60, second % 60)
}

impl Game {
    pub async fn start(seed: u64, groups_per_wave: Option<u32>) -> Self {
        let world = World::new().await;
        world.set_time(&timestamp(0, NOON));
        let app = world.instance(&[]).await;
        let leagues =
            LEAGUES.map(|league| json!({"name": league.name, "promote": league.promote, "demote": league.demote}));
        let settings = json!({
            "window": "day", "group_size": GROUP_SIZE, "groups_per_wave": groups_per_wave, "leagues": leagues,
            "close_after": CLOSE_AFTER, "keep_periods": KEEP_PERIODS,
        });
        app.put_board("daily", settings).await;
        Self {
            app,
            world,
            rng: Rng::with_seed(seed),
            groups_per_wave,
            reference: Reference::default(),
            today: 0,
            second: NOON,
            erased_at: BTreeMap::new(),
            log: vec![format!("seed {seed}")],
        }
    }

    pub fn kept_days(&self) -> RangeInclusive<usize> {
        (self.today + 1).saturating_sub(KEEP_PERIODS)..=self.today
    }

    pub fn note(&mut self, what: String) {
        self.log.push(format!("{} {what}", timestamp(self.today, self.second)));
    }

    /// How many notes hold these words.
    pub fn noted(&self, words: &str) -> usize {
        self.log.iter().filter(|note| note.contains(words)).count()
    }

    pub fn tick(&mut self) {
        self.second += 1;
        self.world.set_time(&timestamp(self.today, self.second));
    }

    /// Moves the clock on, and closes what is then due.
    pub async fn go_to(&mut self, today: usize, second: u32) {
        (self.today, self.second) = (today, second);
        self.tick();
        self.app.settle().await;
        let new_days = self.reference.days.len()..=today;
        self.reference.days.extend(new_days.map(|day| Seating::new(label(day), self.groups_per_wave)));
        let first_open = if second < CLOSE_AFTER { today - 1 } else { today };
        for day in self.reference.first_open..first_open {
            self.reference.close(day);
            self.move_early_players(day + 1).await;
        }
    }

    async fn move_early_players(&mut self, day: usize) {
        let (moves, mut found) = (self.reference.moves(day), BTreeMap::new());
        for (user, level) in &moves {
            self.note(format!("{user} is moved to {}", LEAGUES[*level].name));
            found.insert(user.clone(), range_in(&self.ranking(day, user).await));
        }
        self.reference.days[day].move_users(moves, &found);
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.log.join("\n"));
        }
    }
}
