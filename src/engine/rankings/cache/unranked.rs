//! The profiles and opt-outs of callers whom their group's copy does not list.

use std::sync::Arc;

use moka::sync::Cache;
use sqlx::PgConnection;

use super::{freshness::Freshness, tick::Tick};
use crate::{
    engine::loader::{Loader, Request},
    error::Result,
    store::{
        Db,
        users::{self, Unranked},
    },
};

const ENTRY_BYTES: usize = 300;

pub struct UnrankedUsers {
    loader: Arc<Loader<UserId>>,
    freshness: Arc<Freshness>,
    /// Each with the moment at which its load began.
    cache: Cache<String, (Tick, Arc<Unranked>)>,
}

impl UnrankedUsers {
    pub fn new(db: Db, freshness: Arc<Freshness>, max_bytes: u64) -> Self {
        let weigh = |user_id: &String, (_, user): &(Tick, Arc<Unranked>)| {
            let profile = user.profile.as_ref().map_or(0, |json| json.get().len());
            (ENTRY_BYTES + user_id.len() + profile + user.opt_outs.as_deref().map_or(0, size_of_val)) as u32
        };
        Self {
            loader: Loader::new(db),
            freshness,
            cache: Cache::builder().max_capacity(max_bytes).weigher(weigh).build(),
        }
    }

    pub async fn get(&self, user_id: &str) -> Result<Arc<Unranked>> {
        let Freshness { forgot_at, boards_changed_at, .. } = &*self.freshness;
        let fresh_after =
            self.freshness.user_stamp(user_id).get().max(forgot_at.get()).max(self.freshness.trusted_after());
        // A board that starts afresh takes its opt-outs along, under another id.
        let is_fresh = |(as_of, user): &(Tick, Arc<Unranked>)| {
            *as_of > fresh_after && (user.opt_outs.is_none() || *as_of > boards_changed_at.get())
        };
        if let Some((_, user)) = self.cache.get(user_id).filter(is_fresh) {
            return Ok(user);
        }
        let as_of = Tick::now();
        let user = Arc::new(self.loader.load(UserId(user_id.to_owned())).await?);
        self.cache.insert(user_id.to_owned(), (as_of, user.clone()));
        Ok(user)
    }
}

struct UserId(String);

impl Request for UserId {
    type Answer = Unranked;

    const STATEMENTS_AT_ONCE: usize = 2;

    fn batch_size(&self) -> usize {
        200
    }

    async fn load(conn: &mut PgConnection, batch: &[Self]) -> Result<Vec<Unranked>> {
        users::unranked(conn, &Vec::from_iter(batch.iter().map(|user| user.0.as_str()))).await
    }
}
