//! Reading a user, profiles and hiding.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::{json, value::RawValue};
use utoipa::ToSchema;

use super::Engine;
use crate::{
    error::{Error, Result},
    rules::{event::EARLIEST, profile, text::check_id},
    store::{
        Actor,
        events::ledger::{self, EventPosition, StoredEvent},
        users::{self, Subject, User},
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

    /// These users' events that have this time, or an id that starts with `id_prefix`.
    pub async fn events_at_or_named(
        &self,
        user_ids: &[&str],
        occurred_at: DateTime<Utc>,
        id_prefix: &str,
    ) -> Result<Vec<StoredEvent>> {
        self.pools.bulk.run(async |conn| ledger::at_or_named(conn, user_ids, occurred_at, id_prefix).await).await
    }

    pub async fn set_profile(&self, user_id: &str, json: &str) -> Result<()> {
        let profiles = BTreeMap::from([(user_id.to_owned(), profile::check(json)?)]);
        self.write(&self.pools.admin, async |tx| users::set_profiles(tx, profiles).await).await
    }

    /// Stores all of them or none. Returns how many users that is.
    pub async fn set_profiles(&self, items: &[&RawValue]) -> Result<usize> {
        let profiles = profile::by_user(items).map_err(Error::Invalid)?;
        let users = profiles.len();
        self.write(&self.pools.admin, async |tx| users::set_profiles(tx, profiles).await).await.map(|()| users)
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
