//! Picks operations that make sense for the boards as they are.

use fastrand::Rng;
use serde_json::json;

use super::{
    operation::{Job, Operation},
    reference::{
        Reference,
        calendar::{Calendar, DAY},
        carries, is_divided,
        ledger::Event,
    },
    settings::{self, ATTRIBUTES, COURSES, KINDS, SEGMENTS, any, one_in},
};
use crate::support::with;

const USERS: u8 = 14;
/// No period of any board starts or ends within such a stretch.
const SLOT: i64 = 900;

pub struct Chance<'a> {
    pub rng: &'a mut Rng,
    pub boards: Vec<&'a Reference>,
    /// The calendar that time moves by.
    pub pace: Calendar<'a>,
    pub now: i64,
}

impl<'a> Chance<'a> {
    /// Some play all the time, and some so seldom that their last period has been dropped.
    pub fn user(&mut self) -> String {
        self.rng.u8(..USERS).min(self.rng.u8(..USERS + 4)).to_string()
    }

    pub fn board(&mut self) -> &'a Reference {
        any(self.rng, &self.boards)
    }

    /// Now, the end of the period before, a few minutes ahead, long ago, or soon too old to be kept.
    pub fn moment(&mut self) -> i64 {
        let start = self.pace.start(self.pace.at(self.now));
        match self.rng.u8(..12) {
            0 => self.now + 240,
            1 => self.pace.start(self.pace.ago(self.rng.i64(1..4), self.now)) + 1_000,
            2 => start - 1,
            3..=6 if self.now - start < 600 => start - 1,
            7 => self.pace.start(self.pace.at(self.now - 14 * DAY) + self.rng.i64(0..3)).min(start - SLOT * 2) + 1_000,
            _ => self.now,
        }
    }

    /// Few amounts and times, so that both tie often, and few ids, so that some repeat.
    pub fn event(&mut self, user: String, moment: i64) -> Event {
        let id = if one_in(self.rng, 8) { self.rng.u32(..3) } else { self.rng.u32(3..1_000_000) };
        let at = (moment - self.rng.i64(0..3)).max(moment - moment % SLOT);
        let (kind, course) = (KINDS[self.rng.usize(..3).min(self.rng.usize(..3))], any(self.rng, &COURSES));
        Event { user, id: id.to_string(), kind, amount: self.rng.i64(-1..7), at, course }
    }

    pub fn batch(&mut self, mut moment: i64) -> Operation {
        // Within one request, the docs do not say which of two periods uses a placement, or sees the other's points.
        let is_spread = self.boards.iter().all(|board| board.settings["leagues"].is_null());
        let mut events: Vec<Event> = Vec::new();
        for _ in 0..self.rng.u8(..14) {
            moment = if is_spread { self.moment() } else { moment };
            let user = self.user();
            let event = self.event(user, moment);
            if events.iter().all(|other| other.key() != event.key()) {
                events.push(event);
            }
        }
        Operation::Send(events)
    }

    /// A void, merge, hiding, erasure, profile, change of attributes, opt-out or placement, and the user whom it takes something from.
    pub fn correction(&mut self) -> (Operation, String) {
        let (mut user, board) = (self.user(), self.board());
        let mut recent = Vec::from_iter(board.ledger.events.values());
        recent.sort_by_key(|stored| -stored.received_at);
        let operation = match self.rng.u8(..24) {
            0..=3 if let Some(stored) = self.rng.choice(&recent[..recent.len().min(40)]) => {
                user = stored.event.user.clone();
                let kind = self.rng.bool().then_some(stored.event.kind);
                Operation::Void { user: user.clone(), id: stored.event.id.clone(), kind }
            }
            4..=8 => {
                let account = (user.parse::<u8>().unwrap() + self.rng.u8(1..USERS)) % USERS;
                Operation::Merge { user: account.to_string(), guest: user.clone() }
            }
            // Mostly one who is hidden comes back, or there would soon be nobody left.
            9..=11 if let Some(hidden) = self.rng.choice(&board.ledger.hidden) => Operation::Unhide(hidden.clone()),
            11 | 12 => Operation::Hide(user.clone()),
            13 => Operation::Erase(user.clone()),
            9 | 10 | 14 if let Some(leagues) = board.settings["leagues"].as_array() => Operation::Place {
                board: board.name.clone(),
                user: user.clone(),
                level: self.rng.usize(..leagues.len()),
            },
            16..=19 => return (self.description(user.clone()), user),
            20..=22 if let Some(out) = self.rng.choice(board.opted_out()) => {
                user = out;
                Operation::OptIn { board: board.name.clone(), user: user.clone() }
            }
            20..=23 => Operation::OptOut { board: board.name.clone(), user: user.clone() },
            _ => Operation::Name { user: user.clone(), name: format!("name {}", self.rng.u8(..)) },
        };
        (operation, user)
    }

    pub fn description(&mut self, user: String) -> Operation {
        let given = ATTRIBUTES.map(|name| (!one_in(self.rng, 4)).then(|| (name, any(self.rng, &SEGMENTS))));
        Operation::Describe { user, attributes: given.into_iter().flatten().collect() }
    }

    pub fn keep(&mut self) -> Operation {
        Operation::Keep(any(self.rng, &[Some(14), Some(14), Some(14), Some(15), Some(40), None]))
    }

    /// Events, and now and then a correction.
    pub fn traffic(&mut self, operations: usize) -> Vec<Operation> {
        let operation = |_| {
            let moment = self.moment();
            if self.rng.bool() { self.batch(moment) } else { self.correction().0 }
        };
        (0..operations).map(operation).collect()
    }

    /// A rebuild or a regroup of at most so many periods.
    pub fn job(&mut self, most_periods: i64) -> Job {
        let board = self.board();
        let (calendar, last_final) = (board.calendar(), board.first_open - 1);
        let first = calendar.ago(self.rng.i64(0..4), self.now).max(board.first_kept);
        let first =
            if one_in(self.rng, 4) { first } else { first.max(board.first_unsealed.min(calendar.at(self.now))) };
        let is_regroup = one_in(self.rng, 4) && !is_divided(board.rules(first));
        let mut last = (first + self.rng.i64(0..if is_regroup { 1 } else { most_periods })).min(calendar.at(self.now));
        let is_late = board.is_late(first, self.now);
        let reopens = is_late && (is_regroup || !one_in(self.rng, 3));
        while reopens && last < last_final && carries(board.rules(last + 1)) {
            last += 1;
        }
        let first = if is_regroup || most_periods == 1 { last } else { first };
        let is_plain = (first..=last).all(|period| !is_divided(board.rules(period)));

        let mut rules = json!({});
        if !is_regroup && (reopens || !is_late) && self.rng.bool() {
            rules = settings::scoring(self.rng, &board.settings);
            if is_plain && settings::may_carry(&board.settings) && self.rng.bool() {
                rules = with(rules, json!({"carry_over": any(self.rng, &[0.0, 0.1, 0.5])}));
            }
        }
        let total_groups = (is_regroup && is_plain).then(|| self.rng.u32(1..5));
        let scope = match total_groups {
            Some(_) => json!({"period": calendar.label(first), "reopen": reopens}),
            None => json!({"from": calendar.label(first), "to": calendar.label(last), "reopen": reopens,
                           "move_players": reopens && !one_in(self.rng, 3)}),
        };
        let is_cancelled = first == last && one_in(self.rng, 6);
        Job { board: board.name.clone(), periods: first..=last, rules, total_groups, scope, is_cancelled }
    }

    /// Voids the events of a final period's best player, and reopens it to put the leagues right.
    pub fn cheat(&mut self) -> Option<(Vec<Operation>, Job)> {
        let board = *self.boards.iter().find(|board| !board.settings["leagues"].is_null())?;
        let (calendar, period) = (board.calendar(), board.first_open - 1);
        let cheat = board.promoted(period).pop().filter(|_| period >= board.first_kept)?;
        let events = board.ledger.events.values().map(|stored| &stored.event);
        let voids = events.filter(|event| event.user == cheat && calendar.at(event.at) == period).take(3);
        let voids = voids.map(|event| Operation::Void { user: cheat.clone(), id: event.id.clone(), kind: None });
        let lesson = Operation::Send(vec![self.event(cheat.clone(), self.now)]);
        let scope =
            json!({"from": calendar.label(period), "to": calendar.label(period), "reopen": true, "move_players": true});
        let (board, periods) = (board.name.clone(), period..=period);
        let job = Job { board, periods, rules: json!({}), total_groups: None, scope, is_cancelled: false };
        Some(([lesson].into_iter().chain(voids).collect(), job))
    }

    pub fn new_board(&mut self, name: String) -> Operation {
        let longer =
            Vec::from_iter(settings::WINDOWS.into_iter().skip_while(|window| self.pace.0["window"] != *window));
        // Its one period outlives its events.
        let window = if one_in(self.rng, 3) { "all" } else { any(self.rng, &longer) };
        let calendar = match window {
            window if !self.boards.is_empty() && self.rng.bool() => settings::calendar(self.rng, window),
            _ => self.pace.0.clone(),
        };
        Operation::Save { board: name, settings: settings::board(self.rng, calendar, &self.pace, self.now) }
    }

    pub fn change_of_board(&mut self) -> Operation {
        let Reference { name, settings, .. } = self.board();
        let change = match self.rng.u8(..8) {
            0 if self.boards.len() > 1 => return Operation::Delete { board: name.clone() },
            1 if self.boards.len() < 3 => return self.new_board(format!("board-{}", self.now)),
            0..=3 => settings::scoring(self.rng, settings),
            _ => settings::contest(self.rng, settings),
        };
        Operation::Save { board: name.clone(), settings: with(settings.clone(), change) }
    }
}
