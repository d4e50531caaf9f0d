//! One step: its operations, and then the comparison of the product with the reference.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use serde_json::Value;

use super::{
    Simulation,
    explain::{Client, difference, outcomes},
    operation::{Operation, ask},
    reference::{Opened, Question, Reference, calendar::timestamp},
    settings::{SEGMENTS, any},
};

impl Simulation {
    /// Runs the clients at the same time, each on an instance of its own.
    pub async fn step(&mut self, clients: Vec<Vec<Operation>>) {
        let clients = self.perform(clients).await;
        self.check(&clients).await;
    }

    pub async fn perform(&mut self, clients: Vec<Vec<Operation>>) -> Vec<Client> {
        self.cluster.set_time(self.now);
        self.log.note(format!("at {}:", timestamp(self.now)));
        let (first, apps, log) = (self.rng.usize(..2), &self.cluster.apps, &self.log);
        let run = async |(index, operations): (usize, Vec<Operation>)| {
            let (instance, mut client) = ((first + index) % 2, Client::new());
            for operation in operations {
                let (method, path, body) = operation.request();
                log.note(format!("  instance {instance}: {method} {path} {body}"));
                let answer =
                    operation.perform(&apps[instance], client.last().map_or(&Value::Null, |last| &last.1)).await;
                client.push((operation, answer));
            }
            client
        };
        join_all(clients.into_iter().enumerate().map(run)).await
    }

    pub async fn check(&mut self, clients: &[Client]) {
        self.cluster.settle().await;
        let mut is_changed = false;
        for (operation, answer) in clients.iter().flatten() {
            if let Operation::Save { board, .. } | Operation::Delete { board } = operation {
                assert_eq!(answer["is_success"], true, "{board}: {answer}");
                self.change_boards(operation);
                is_changed = true;
            }
        }
        for name in Vec::from_iter(self.boards.keys().cloned()) {
            self.check_board(&name, if is_changed { &[] } else { clients }).await;
        }
        // A period's own filter goes when it is dropped, so which events were late can differ between lawful orders.
        let missed = self.boards.values().fold(BTreeSet::from([BTreeSet::new()]), |so_far, states| {
            let joined = |state: &Reference| BTreeSet::from_iter(so_far.iter().map(|keys| keys | &state.missed));
            states.iter().flat_map(joined).collect()
        });
        let late: u64 = clients.iter().flatten().filter_map(|(_, answer)| answer["late"].as_u64()).sum();
        assert!(missed.iter().any(|keys| keys.len() as u64 == late), "{late} were late, and not one of {missed:?}");
        self.check_feeds(clients).await;
        self.cluster.verify().await;
        self.now += 1;
    }

    /// Before the periods that opened under the change are learnt.
    fn change_boards(&mut self, operation: &Operation) {
        match operation {
            Operation::Save { board, .. } if let Some(states) = self.boards.get_mut(board) => {
                states.iter_mut().for_each(|state| _ = state.apply(operation, &Value::Null, self.now));
            }
            Operation::Save { board, settings } => {
                let new = |ledger| Reference::new(board, settings.clone(), ledger, self.now);
                let states = match self.boards.values().next() {
                    Some(others) => others.iter().map(|other| new(other.ledger.clone())).collect(),
                    None => vec![new(Default::default())],
                };
                self.boards.insert(board.clone(), states);
            }
            Operation::Delete { board } => drop(self.boards.remove(board)),
            _ => {}
        }
    }

    async fn check_board(&mut self, name: &str, clients: &[Client]) {
        // Reading the current period opens it, so the views are read last.
        let mut served = self.ask_instances(name).await;
        self.cluster.apps[0].settle().await;
        served.splice(..0, self.ask_views(name).await);
        let (opened, now) = (self.opened(name).await, self.now);

        let mut before = self.boards.remove(name).unwrap();
        for state in &mut before {
            state.missed.clear();
            state.learn(&opened, now);
        }
        let mut states = outcomes(before, clients, now).unwrap_or_else(|objection| panic!("{name}: {objection}"));
        states.iter_mut().for_each(|state| state.learn(&opened, now));
        for (question, answer) in &served {
            let objection = |state: &Reference| difference(&state.answer(question, now), answer);
            let (fitting, others): (Vec<_>, Vec<_>) = states.into_iter().partition(|state| objection(state).is_none());
            assert!(!fitting.is_empty(), "{name}: {question:?}{}", objection(&others[0]).unwrap());
            states = fitting;
        }
        self.boards.insert(name.to_owned(), states);
    }

    async fn ask_instances(&mut self, name: &str) -> Vec<(Question, Value)> {
        let mut served = Vec::new();
        for index in 0..13 {
            let user = self.chance().user();
            let calendar = self.boards[name][0].calendar();
            let period = calendar.ago(if index < 4 { 0 } else { self.rng.i64(0..4) }, self.now);
            let (label, id) = (calendar.label(period), self.rng.u32(..4));
            let (question, path) = match index {
                8 => (Question::Group { period, id }, format!("groups/{id}?period={label}")),
                9 => (Question::Export { period }, format!("standings?period={label}")),
                10 => {
                    let segment = any(&mut self.rng, &SEGMENTS);
                    (Question::Segment { period, segment }, format!("segments/{segment}?period={label}"))
                }
                11.. => (Question::History { user: user.clone() }, format!("history?user_id={user}&limit=100")),
                _ => {
                    (Question::Ranking { period, user: user.clone() }, format!("ranking?period={label}&user_id={user}"))
                }
            };
            let app = &self.cluster.apps[self.rng.usize(..2)];
            served.push((question, ask(app, "GET", &format!("boards/{name}/{path}"), Value::Null).await));
        }
        served
    }

    async fn ask_views(&mut self, name: &str) -> Vec<(Question, Value)> {
        let mut served = Vec::new();
        for (view, order) in Question::VIEWS {
            let query = match view {
                "activity" => "SELECT *, voided_at IS NOT NULL AS is_void FROM weekboard.activity".to_owned(),
                "webhook_deliveries" => {
                    format!("SELECT * FROM weekboard.{view} WHERE board = '{name}' AND type <> 'period.ending'")
                }
                _ => format!("SELECT * FROM weekboard.{view} WHERE board = '{name}'"),
            };
            served.push((Question::View(view), self.cluster.rows(&query, order).await));
        }
        served
    }

    /// No view has the groups of a league that nobody is in, so this reads the tables.
    pub async fn opened(&mut self, name: &str) -> Vec<Opened> {
        let query = format!(
            "SELECT label, league, coalesce(first_group, 0) AS first_group, coalesce(g.total_groups, p.total_groups) AS groups \
             FROM weekboard.boards b JOIN weekboard.board_periods p ON p.board_id = b.id \
             LEFT JOIN weekboard.group_ranges g ON g.period_id = p.id WHERE name = '{name}' AND label >= kept_from"
        );
        let mut periods = BTreeMap::<String, Vec<_>>::new();
        for row in self.cluster.rows(&query, "league").await.as_array().unwrap() {
            let [first_group, groups] = ["first_group", "groups"].map(|column| row[column].as_u64().unwrap() as u32);
            periods.entry(row["label"].as_str().unwrap().to_owned()).or_default().push((first_group, groups));
        }
        periods.into_iter().map(|(label, ranges)| Opened { label, ranges }).collect()
    }
}
