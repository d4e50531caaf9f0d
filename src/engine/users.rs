//! Reading a user, profiles, attributes and hiding.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::{json, value::RawValue};
use utoipa::ToSchema;

use super::Engine;
use crate::{
    error::{Error, Result},
    rules::{
        attributes,
        event::EARLIEST,
        profile::{self, Details},
        text::check_id,
    },
    store::{
        Actor,
        events::ledger::{self, EventPosition, StoredEvent},
        users::{self, Subject, User, merges},
    },
};

#[derive(Serialize, ToSchema)]
pub struct EventPage {
    pub events: Vec<StoredEvent>,
    /// The `before` of the next page, or null on the last.
    #[schema(required)]
    pub next: Option<String>,
}

impl Engine {
    pub async fn user(&self, user_id: &str) -> Result<User> {
        let user = self.pools.history.run(async |conn| users::find(conn, user_id).await).await?;
        user.ok_or_else(|| Error::NotFound(format!("nothing is known of the user {user_id:?}")))
    }

    /// All that the ledger has of a user, newest first.
    pub async fn user_events(&self, user_id: &str, before: Option<&str>, limit: usize) -> Result<EventPage> {
        let not_ours = || Error::parameter("before", "must be the `next` of an earlier page");
        let before = before.map(|cursor| read_cursor(cursor).ok_or_else(not_ours)).transpose()?;
        let mut events =
            self.pools.history.run(async |conn| ledger::of_user(conn, user_id, before, limit + 1).await).await?;
        let next = (events.len() > limit).then(|| cursor(&events[limit - 1]));
        events.truncate(limit);
        Ok(EventPage { events, next })
    }

    /// These users' events whose ids have one of these prefixes, before a hash and a number.
    pub async fn totals(&self, user_ids: &[&str], prefixes: &[String]) -> Result<Vec<StoredEvent>> {
        self.pools.bulk.run(async |conn| ledger::totals(conn, user_ids, prefixes).await).await
    }

    /// Those of these users who have been merged into another.
    pub async fn merged_guests(&self, user_ids: &[&str]) -> Result<Vec<String>> {
        self.pools.bulk.run(async |conn| merges::guests_among(conn, user_ids).await).await
    }

    /// Among these users' events with such ids, how many that came `since` have the kind and time of an earlier one.
    pub async fn count_additions(&self, user_ids: &[String], prefixes: &[&str], since: DateTime<Utc>) -> Result<u64> {
        self.pools.bulk.run(async |conn| ledger::count_additions(conn, user_ids, prefixes, since).await).await
    }

    pub async fn set_profile(&self, actor: Actor, user_id: &str, json: &str) -> Result<()> {
        let details = Details { profile: Some(profile::check(json)?), attributes: None };
        self.set_details(actor, BTreeMap::from([(user_id.to_owned(), details)])).await
    }

    pub async fn set_attributes(&self, actor: Actor, user_id: &str, json: &RawValue) -> Result<()> {
        let details = Details { profile: None, attributes: Some(attributes::check(json)?) };
        self.set_details(actor, BTreeMap::from([(user_id.to_owned(), details)])).await
    }

    /// Stores all of these profiles and attributes or none. Returns how many users that is.
    pub async fn set_profiles(&self, actor: Actor, items: &[&RawValue]) -> Result<usize> {
        let users = profile::by_user(items).map_err(Error::Invalid)?;
        let count = users.len();
        self.set_details(actor, users).await.map(|()| count)
    }

    async fn set_details(&self, actor: Actor, users: BTreeMap<String, Details>) -> Result<()> {
        self.write(&self.pools.admin, async |tx| {
            let changed = users::set_details(tx, users).await?;
            let entries = changed.iter().map(|user| (Subject::User(&user.user_id), json!({"names": user.names})));
            match Vec::from_iter(entries) {
                entries if entries.is_empty() => Ok(()),
                entries => self.audit(actor).record_all(tx, "user.attributes_changed", entries).await,
            }
        })
        .await
    }

    pub async fn set_hidden(&self, actor: Actor, user_id: &str, hidden: bool) -> Result<()> {
        self.write(&self.pools.admin, async |tx| {
            if users::set_hidden(tx, user_id, hidden).await? {
                let action = if hidden { "user.hidden" } else { "user.unhidden" };
                self.audit(actor).record(tx, action, Subject::User(user_id), json!({})).await?;
            }
            Ok(())
        })
        .await
    }
}

fn cursor(last: &StoredEvent) -> String {
    hex::encode(json!((last.occurred_at, &last.event_id, &last.kind)).to_string())
}

fn read_cursor(cursor: &str) -> Option<EventPosition> {
    let (occurred_at, event_id, kind): EventPosition = serde_json::from_slice(&hex::decode(cursor).ok()?).ok()?;
    let is_valid = occurred_at >= EARLIEST && check_id(&event_id).and(check_id(&kind)).is_ok();
    is_valid.then_some((occurred_at, event_id, kind))
}
