//! The profiles of callers who have no score, and so are in no group's copy.

use std::sync::Arc;

use moka::sync::Cache;
use serde_json::value::RawValue;

use super::{freshness::Freshness, tick::Tick};
use crate::{
    error::Result,
    store::{Db, users},
};

const ENTRY_BYTES: usize = 250;

pub type Profile = Option<Arc<RawValue>>;

pub struct Profiles {
    db: Db,
    freshness: Arc<Freshness>,
    /// Each with the moment at which its load began.
    cache: Cache<String, (Tick, Profile)>,
}

impl Profiles {
    pub fn new(db: Db, freshness: Arc<Freshness>, max_bytes: u64) -> Self {
        let weigh = |user_id: &String, (_, profile): &(Tick, Profile)| {
            (ENTRY_BYTES + user_id.len() + profile.as_ref().map_or(0, |json| json.get().len())) as u32
        };
        Self { db, freshness, cache: Cache::builder().max_capacity(max_bytes).weigher(weigh).build() }
    }

    pub async fn get(&self, user_id: &str) -> Result<Profile> {
        let Freshness { forgot_at, .. } = &*self.freshness;
        let fresh_after =
            self.freshness.user_stamp(user_id).get().max(forgot_at.get()).max(self.freshness.trusted_after());
        if let Some((_, profile)) = self.cache.get(user_id).filter(|(as_of, _)| *as_of > fresh_after) {
            return Ok(profile);
        }
        let as_of = Tick::now();
        let profile = self.db.run(async |conn| users::profile(conn, user_id).await).await?.map(Arc::from);
        self.cache.insert(user_id.to_owned(), (as_of, profile.clone()));
        Ok(profile)
    }
}
