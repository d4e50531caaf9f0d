//! Holds each board's feed and reminders against the reference.
//!
//! The product reads its change log all through a step. But it is let compare groups only once the step has settled,
//! since the reference does not know every ranking that readers may see on the way.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    Simulation,
    explain::{Client, difference},
    operation::{Operation, ask},
    reference::{
        Reference,
        calendar::timestamp,
        feed::{Feed, by_time_and_user},
    },
};
use crate::support::time;

/// What the database has of one board. A failover may take it back.
#[derive(Clone, Default)]
pub struct Notified {
    pub feed: Feed,
    /// The board's id, and the watched period's label and generation, as the product has them.
    watched: Value,
    ranges: Vec<(u32, u32)>,
    reminders: BTreeSet<(String, i64)>,
}

impl Simulation {
    pub async fn check_feeds(&mut self, clients: &[Client]) {
        self.cluster.compare_groups().await;
        self.notified.retain(|name, _| self.boards.contains_key(name));
        for name in Vec::from_iter(self.boards.keys().cloned()) {
            let mut notified = self.notified.remove(&name).unwrap_or_default();
            self.check_reminders(&name, &mut notified).await;
            self.check_restart(&name, &mut notified, clients).await;
            notified.feed = self.check_items(&name, &notified.feed).await;
            self.notified.insert(name, notified);
        }
    }

    async fn check_reminders(&mut self, name: &str, notified: &mut Notified) {
        notified.reminders.extend(self.boards[name][0].due_reminders(self.now));
        notified.feed.happened.extend(notified.reminders.first().map(|_| "a reminder is sent"));
        notified.reminders.retain(|(label, _)| !self.boards[name][0].has_forgotten(label));
        let sent = format!(
            "SELECT DISTINCT payload #>> '{{data,period,label}}' AS label, (payload #>> '{{data,seconds_before}}')::integer AS seconds \
             FROM weekboard.webhook_messages WHERE payload ->> 'type' = 'period.ending' AND payload #>> '{{data,board}}' = '{name}'"
        );
        let expected = notified.reminders.iter().map(|(label, seconds)| json!({"label": label, "seconds": seconds}));
        assert_eq!(self.cluster.rows(&sent, "label, seconds").await, Value::from_iter(expected), "{name}: reminders");
    }

    /// Whether a job that was cancelled had begun is the product's to say.
    async fn check_restart(&mut self, name: &str, notified: &mut Notified, clients: &[Client]) {
        let query = format!(
            "SELECT id, label, generation FROM weekboard.boards LEFT JOIN weekboard.feeds ON board_id = id WHERE name = '{name}'"
        );
        let (watched, opened) = (self.cluster.rows(&query, "id").await[0].take(), self.opened(name).await);
        let board = &self.boards[name][0];
        let period = board.watched(self.now);
        assert_eq!(
            watched["label"],
            json!(period.map(|period| board.calendar().label(period))),
            "{name}: the feed's period"
        );
        let is_hashed = period.is_some_and(|period| {
            board.rules(period)["groups_per_wave"].is_null() && board.rules(period)["segment_by"].is_null()
        });
        let ranges =
            opened.into_iter().find(|opened| is_hashed && watched["label"] == opened.label).map(|opened| opened.ranges);

        let is_regrouped = std::mem::replace(&mut notified.ranges, ranges.unwrap_or_default()) != notified.ranges;
        let (mut may, mut must) = (is_regrouped, is_regrouped);
        for (operation, answer) in clients.iter().flatten() {
            if let Operation::Finish(job) = operation
                && job.board == name
                && period.is_some_and(|period| job.periods.contains(&period))
            {
                (may, must) = (true, must || answer["state"] == "done");
            }
        }
        if watched["id"] != notified.watched["id"] {
            notified.feed = Feed::default();
        } else if watched["label"] == notified.watched["label"] {
            let has_restarted = watched != notified.watched;
            assert!(if has_restarted { may } else { !must }, "{name}: from {} to {watched}", notified.watched);
        }
        if std::mem::replace(&mut notified.watched, watched) != notified.watched {
            notified.feed.start_over();
        }
    }

    /// Returns the feed as it is now, and strikes out the states that do not explain it.
    async fn check_items(&mut self, name: &str, feed: &Feed) -> Feed {
        let (served, now) = (self.read_feed(name).await, self.now);
        let compared = format!(
            "SELECT group_id FROM weekboard.compared_groups JOIN weekboard.boards ON id = board_id \
             WHERE name = '{name}' AND compared_at = to_timestamp({now})"
        );
        let compared = self.cluster.rows(&compared, "group_id").await;
        let compared =
            BTreeSet::from_iter(compared.as_array().unwrap().iter().filter_map(|row| row["group_id"].as_u64()));
        let explain = |board: &Reference| {
            let mut feed = feed.clone();
            feed.forget(board, now);
            board.watched(now).map_or(Ok(()), |period| feed.compare(board, period, &compared, now))?;
            difference(&feed.read(board).into(), &served).map_or(Ok(feed), Err)
        };
        let (states, mut verdicts) = (self.boards.get_mut(name).unwrap(), Vec::new());
        states.retain(|board| verdicts.push_mut(explain(board)).is_ok());
        verdicts
            .into_iter()
            .reduce(Result::or)
            .unwrap()
            .unwrap_or_else(|objection| panic!("{name}: the feed: {objection}"))
    }

    /// The whole feed, once the view and a reader who keeps the cursor agree with it.
    async fn read_feed(&mut self, name: &str) -> Value {
        let (app, path) = (&self.cluster.apps[self.rng.usize(..2)], format!("boards/{name}/notifications"));
        let all = ask(app, "GET", &path, Value::Null).await["notifications"].as_array().unwrap().clone();
        let mut news = Vec::new();
        loop {
            let after = self.cursors.get(name).map(|cursor| format!("&after={cursor}")).unwrap_or_default();
            let page = ask(app, "GET", &format!("{path}?limit=3{after}"), Value::Null).await;
            self.cursors.insert(name.to_owned(), page["next"].as_str().unwrap().to_owned());
            match &page["notifications"].as_array().unwrap()[..] {
                [] => break,
                items => news.extend_from_slice(items),
            }
        }
        let fresh = all.iter().filter(|item| item["at"] == timestamp(self.now));
        assert_eq!(news, Vec::from_iter(fresh.cloned()), "{name}: what the reader gets");

        let view = format!("SELECT * FROM weekboard.notifications WHERE board = '{name}'");
        let mut view = self.cluster.rows(&view, "id").await;
        for row in view.as_array_mut().unwrap() {
            row["at"] = timestamp(time(row["at"].as_str().unwrap()).timestamp()).into();
        }
        if let Some(found) = difference(&all.clone().into(), &view) {
            panic!("{name}: the view notifications{found}");
        }
        by_time_and_user(all).into()
    }
}
