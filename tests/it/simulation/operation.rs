//! Everything that changes anything, as a request.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::reference::{
    calendar::timestamp,
    ledger::{Attributes, Event},
};
use crate::support::{Api, eventually, with};

#[derive(Debug, Clone)]
pub enum Operation {
    Send(Vec<Event>),
    Void {
        user: String,
        id: String,
        kind: Option<&'static str>,
    },
    Merge {
        user: String,
        guest: String,
    },
    Hide(String),
    Unhide(String),
    Name {
        user: String,
        name: String,
    },
    /// Replaces the user's attributes.
    Describe {
        user: String,
        attributes: Attributes,
    },
    OptOut {
        board: String,
        user: String,
    },
    OptIn {
        board: String,
        user: String,
    },
    Erase(String),
    Place {
        board: String,
        user: String,
        level: usize,
    },
    Save {
        board: String,
        settings: Value,
    },
    Delete {
        board: String,
    },
    /// Sets `keep_days`.
    Keep(Option<i64>),
    /// A reopening takes in what was stored before some moment, and shows its results at a later one. It moves players
    /// later still. So a job is three operations, between which others may come.
    Order(Job),
    Finish(Job),
    MovePlayers(Job),
}

/// A rebuild, or with `total_groups`, a regroup.
#[derive(Debug, Clone)]
pub struct Job {
    pub board: String,
    pub periods: RangeInclusive<i64>,
    /// The rules that it names.
    pub rules: Value,
    pub total_groups: Option<u32>,
    /// Its periods, and whether it reopens them.
    pub scope: Value,
    pub is_cancelled: bool,
}

impl Job {
    pub fn operations(self) -> Vec<Operation> {
        let moving = (self.scope["move_players"] == true).then(|| Operation::MovePlayers(self.clone()));
        [Operation::Order(self.clone()), Operation::Finish(self)].into_iter().chain(moving).collect()
    }

    pub fn reopens(&self) -> bool {
        self.scope["reopen"] == true
    }
}

pub const LEAGUES: [&str; 4] = ["bronze", "silver", "gold", "diamond"];

fn event_json(Event { user, id, kind, amount, at, course }: &Event) -> Value {
    json!({"user_id": user, "event_id": id, "kind": kind, "amount": amount, "occurred_at": timestamp(*at),
           "metadata": {"course": course}})
}

impl Operation {
    /// The method, the path under `/v1/` and the body.
    pub fn request(&self) -> (&'static str, String, Value) {
        match self {
            Self::Send(events) => ("POST", "events".to_owned(), events.iter().map(event_json).collect()),
            Self::Void { user, id, kind } => {
                let query = kind.map(|kind| format!("?kind={kind}")).unwrap_or_default();
                ("DELETE", format!("users/{user}/events/{id}{query}"), Value::Null)
            }
            Self::Merge { user, guest } => ("POST", format!("users/{user}/merges"), json!({"from": guest})),
            Self::Hide(user) => ("PUT", format!("users/{user}/hidden"), Value::Null),
            Self::Unhide(user) => ("DELETE", format!("users/{user}/hidden"), Value::Null),
            Self::Name { user, name } => ("PUT", format!("users/{user}/profile"), json!({"name": name})),
            Self::Describe { user, attributes } => ("PUT", format!("users/{user}/attributes"), json!(attributes)),
            Self::OptOut { board, user } => ("PUT", format!("boards/{board}/opt-outs/{user}"), Value::Null),
            Self::OptIn { board, user } => ("DELETE", format!("boards/{board}/opt-outs/{user}"), Value::Null),
            Self::Erase(user) => ("DELETE", format!("users/{user}"), Value::Null),
            Self::Place { board, user, level } => {
                ("POST", format!("boards/{board}/placements"), json!([{"user_id": user, "league": LEAGUES[*level]}]))
            }
            Self::Save { board, settings } => ("PUT", format!("boards/{board}"), settings.clone()),
            Self::Delete { board } => ("DELETE", format!("boards/{board}"), Value::Null),
            Self::Keep(days) => ("PUT", "ledger".to_owned(), json!({"keep_days": days})),
            Self::Order(Job { board, total_groups: Some(total_groups), scope, .. }) => {
                ("POST", format!("boards/{board}/regroups"), with(json!({"total_groups": total_groups}), scope.clone()))
            }
            Self::Order(job) => {
                ("POST", format!("boards/{}/rebuilds", job.board), with(job.rules.clone(), job.scope.clone()))
            }
            Self::MovePlayers(_) => ("", "(the job's last step)".to_owned(), Value::Null),
            Self::Finish(job) => (if job.is_cancelled { "DELETE" } else { "GET" }, "jobs/".to_owned(), Value::Null),
        }
    }

    /// `last` is the answer to the operation before.
    pub async fn perform(&self, app: &Api, last: &Value) -> Value {
        let (method, path, body) = self.request();
        if let Self::MovePlayers(_) = self {
            return last.clone();
        }
        let Self::Finish(_) = self else { return ask(app, method, &path, body).await };
        let Some(path) = last.get("id").map(|id| format!("{path}{id}")) else { return last.clone() };
        let mut job = ask(app, method, &path, body).await;
        eventually("the job ends", async || {
            job = ask(app, "GET", &path, Value::Null).await;
            !job["finished_at"].is_null()
        })
        .await;
        job
    }
}

/// The answer's fields, with its `status`. No answer may be a failure of the server.
pub async fn ask(app: &Api, method: &str, path: &str, body: Value) -> Value {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let reply = app.call(method, &format!("/v1/{path}"), body).await;
    assert!(reply.status < 500, "{method} {path} is answered with {}", reply.text);
    if reply.header("content-type").contains("ndjson") {
        return reply.text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    }
    let fields = serde_json::from_str(&reply.text).unwrap_or(json!({}));
    with(fields, json!({"status": reply.status, "is_success": reply.status < 300}))
}
