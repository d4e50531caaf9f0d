//! The audit log, by user and by action.

use askama::Template;
use axum::extract::{Query, State};
use serde::Deserialize;

use super::{
    page::{Page, render},
    words,
};
use crate::{
    engine::{AuditEntry, AuditFilter},
    interfaces::http::App,
};

const LISTED: usize = 100;
const ACTIONS: [&str; 18] = [
    "event.voided",
    "user.hidden",
    "user.unhidden",
    "user.merged",
    "user.placed",
    "user.opted_out",
    "user.opted_in",
    "user.attributes_changed",
    "user.erased",
    "job.ordered",
    "job.cancelled",
    "webhook.resent",
    "board.created",
    "board.changed",
    "board.deleted",
    "ledger.changed",
    "clock.enabled",
    "clock.advanced",
];

#[derive(Template)]
#[template(path = "entries.html")]
pub struct Entries<'a>(pub &'a [AuditEntry]);

/// The entry's details, each as its name and its value.
fn details(entry: &AuditEntry) -> impl Iterator<Item = (String, String)> {
    let given = entry.detail.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    given.map(|(name, value)| (name.replace('_', " "), value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    user: String,
    action: String,
    before: Option<i64>,
}

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditPage<'a> {
    wanted: &'a Wanted,
    entries: &'a [AuditEntry],
    /// The `before` of the next page.
    next: Option<i64>,
}

pub async fn list(State(app): State<App>, Query(wanted): Query<Wanted>) -> Page {
    let [user, action] = [&wanted.user, &wanted.action].map(|text| text.trim().replace('\0', ""));
    let [user_id, action] = [&user, &action].map(|text| Some(text.as_str()).filter(|text| !text.is_empty()));
    let filter = AuditFilter { user_id, action, before: wanted.before };
    let mut entries = app.engine.audit_log(&filter, LISTED as u32 + 1).await?;
    let next = (entries.len() > LISTED).then(|| entries[LISTED - 1].id);
    entries.truncate(LISTED);
    Ok(render(&AuditPage { wanted: &wanted, entries: &entries, next }))
}
