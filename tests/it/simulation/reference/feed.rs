//! A board's feed: every pair of users is looked at, before and now.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    Question, Reference,
    calendar::{DAY, timestamp},
};
use crate::support::with;

/// A group's rows of the export, best first.
type Rows = Vec<Value>;

#[derive(Clone, Default)]
pub struct Feed {
    /// Each group as it was last compared, and when.
    groups: BTreeMap<u64, (Rows, i64)>,
    /// With their times. An erased user's id is null.
    items: Vec<(i64, Value)>,
    pub happened: BTreeSet<&'static str>,
}

fn rank(row: &Value) -> u64 {
    row["rank"].as_u64().unwrap()
}

fn find<'a>(rows: &'a Rows, user: &Value) -> Option<&'a Value> {
    rows.iter().find(|row| row["user_id"] == *user)
}

impl Reference {
    /// The period that the feed is about, if there is one.
    pub fn watched(&self, now: i64) -> Option<i64> {
        let (calendar, current) = (self.calendar(), self.calendar().at(now));
        let is_running = (calendar.start(current)..calendar.end(current)).contains(&now);
        Some(current)
            .filter(|_| is_running && self.periods.contains_key(&current) && !self.settings["notify_every"].is_null())
    }

    /// The labels and seconds of the reminders whose time has come.
    pub fn due_reminders(&self, now: i64) -> Vec<(String, i64)> {
        let (calendar, current) = (self.calendar(), self.calendar().at(now));
        let is_running = (calendar.start(current)..calendar.end(current)).contains(&now) && calendar.runs_in(current);
        let wanted = self.settings["remind_before"].as_array().into_iter().flatten().filter_map(Value::as_i64);
        let due = wanted.filter(|seconds| is_running && calendar.end(current) - seconds <= now);
        due.map(|seconds| (calendar.label(current), seconds)).collect()
    }
}

impl Feed {
    pub fn start_over(&mut self) {
        self.groups.clear();
    }

    /// Forgets what is old, and who was erased just now.
    pub fn forget(&mut self, board: &Reference, now: i64) {
        self.items.retain(|(at, _)| *at >= now - 3 * DAY);
        let is_erased = |user: &Value| user.as_str().is_some_and(|user| board.ledger.erased_at.get(user) == Some(&now));
        self.groups.values_mut().for_each(|(rows, _)| rows.retain(|row| !is_erased(&row["user_id"])));
        for (_, item) in &mut self.items {
            item["passed_by"].as_array_mut().unwrap().retain(|rival| !is_erased(&rival["user_id"]));
            if is_erased(&item["user_id"]) {
                item["user_id"] = Value::Null;
            }
        }
    }

    /// `compared` are the groups that the product has compared just now. A change that shows in no ranking may be
    /// why, so it may add any that are due.
    pub fn compare(
        &mut self,
        board: &Reference,
        period: i64,
        compared: &BTreeSet<u64>,
        now: i64,
    ) -> Result<(), String> {
        let mut groups = BTreeMap::from_iter(self.groups.keys().map(|id| (*id, Rows::new())));
        for row in board.answer(&Question::Export { period }, now).as_array().unwrap() {
            groups.entry(row["group_id"].as_u64().unwrap()).or_default().push(row.clone());
        }
        for (id, rows) in groups {
            let (before, compared_at) = self.groups.get(&id).cloned().unwrap_or_default();
            let is_due = compared_at + board.settings["notify_every"].as_i64().unwrap() <= now;
            match compared.contains(&id) {
                true if !is_due => return Err(format!("group {id} was compared too soon")),
                false if is_due && rows != before => {
                    return Err(format!("group {id} has changed, and was not compared"));
                }
                false => continue,
                true => {}
            }
            let items = Vec::from_iter(rows.iter().filter_map(|own| self.item(board, own, &before, &rows)));
            self.items.extend(items.into_iter().map(|item| (now, with(item, json!({"at": timestamp(now)})))));
            self.groups.insert(id, (rows, now));
        }
        Ok(())
    }

    fn item(&mut self, board: &Reference, own: &Value, before: &Rows, now: &Rows) -> Option<Value> {
        let was = find(before, &own["user_id"])?;
        let was_ahead = |rival: &Value| match find(before, &rival["user_id"]) {
            Some(then) => rank(then) < rank(was),
            None => {
                board.ledger.with_guests(rival["user_id"].as_str().unwrap()).into_iter().map(Value::from).any(|guest| {
                    find(now, &guest).is_none() && find(before, &guest).is_some_and(|then| rank(then) < rank(was))
                })
            }
        };
        let passers = now.iter().rev().filter(|rival| rank(rival) < rank(own) && !was_ahead(rival)).take(3);
        let passed_by =
            Vec::from_iter(passers.map(|rival| json!({"user_id": rival["user_id"], "points": rival["points"]})));
        self.happened.extend((!passed_by.is_empty()).then_some("a user is overtaken"));
        self.happened.extend((was["outcome"] != own["outcome"]).then_some("a user is told of another outcome"));
        (!passed_by.is_empty() || was["outcome"] != own["outcome"]).then(|| {
            json!({"period": own["period"], "user_id": own["user_id"], "points": own["points"], "rank_before": was["rank"],
                   "rank": own["rank"], "outcome_before": was["outcome"], "outcome": own["outcome"], "passed_by": passed_by})
        })
    }

    /// The items as a reader gets them now, by time and user.
    pub fn read(&mut self, board: &Reference) -> Vec<Value> {
        let opted_out = board.opted_out();
        let is_shown = |user: &Value| {
            user.as_str()
                .is_some_and(|user| !board.ledger.hidden.contains(user) && !opted_out.iter().any(|out| out == user))
        };
        let with_profile = |rival: &Value| {
            let name = board.ledger.names.get(rival["user_id"].as_str().unwrap());
            with(rival.clone(), json!({"profile": name.map(|name| json!({"name": name}))}))
        };
        let shown = |(_, item): &(i64, Value)| {
            let rivals = item["passed_by"].as_array().unwrap().iter().filter(|rival| is_shown(&rival["user_id"]));
            let rivals = Vec::from_iter(rivals.map(with_profile));
            let has_news = !rivals.is_empty() || item["outcome_before"] != item["outcome"];
            (has_news && is_shown(&item["user_id"])).then(|| with(item.clone(), json!({"passed_by": rivals})))
        };
        let items = Vec::from_iter(self.items.iter().filter_map(shown));
        self.happened.extend((items.len() < self.items.len()).then_some("an item is left out"));
        by_time_and_user(items)
    }
}

/// The order of groups that are compared at one time is the product's to choose.
pub fn by_time_and_user(mut items: Vec<Value>) -> Vec<Value> {
    items.sort_by_key(|item| (item["at"].to_string(), item["user_id"].to_string()));
    items
}
