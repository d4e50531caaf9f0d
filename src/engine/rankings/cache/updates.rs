//! Gives the new points of batches, this instance's or another's, to the copies of their groups.

use std::{collections::HashMap, sync::Arc};

use sqlx::PgConnection;

use super::{catalog::Catalog, period::CachedPeriod, small_groups::Slot};
use crate::{
    error::Result,
    rules::order::Score,
    store::{
        PeriodId,
        changes::{NewScore, ScoredBatch},
        scores,
    },
};

/// What some batches have done to one group.
struct GroupUpdate<'a> {
    cached: Arc<CachedPeriod>,
    /// `None` for the scores that have no seat.
    group_id: Option<u32>,
    copy: Option<Slot>,
    scores: Vec<(&'a ScoredBatch, &'a NewScore)>,
    /// Those of their users whom the copy lacks.
    newcomers: Vec<&'a str>,
}

pub struct Updates<'a> {
    catalog: &'a Catalog,
    groups: Vec<GroupUpdate<'a>>,
    /// By period, the rows of the newcomers who are ranked.
    found: HashMap<PeriodId, HashMap<Box<str>, Score>>,
}

impl<'a> Updates<'a> {
    pub async fn of(catalog: &'a Catalog, batches: impl IntoIterator<Item = &'a ScoredBatch>) -> Self {
        let scores = batches.into_iter().flat_map(|batch| batch.scores.iter().map(move |score| (batch, score)));
        let mut groups = catalog.periods.visit(|periods| {
            let mut groups = HashMap::new();
            for (batch, score @ NewScore { key, .. }) in scores {
                let Some(cached) = periods.get(&key.period_id) else { continue };
                let group_id = cached.period.group_of(&key.user_id, key.group_id);
                let new = || GroupUpdate {
                    cached: cached.clone(),
                    group_id,
                    copy: None,
                    scores: Vec::new(),
                    newcomers: Vec::new(),
                };
                groups.entry((key.period_id, group_id)).or_insert_with(new).scores.push((batch, score));
            }
            Vec::from_iter(groups.into_values())
        });
        for GroupUpdate { cached, group_id, copy, scores, newcomers } in &mut groups {
            let Some(group_id) = *group_id else { continue };
            *copy = catalog.groups.current(cached, group_id).await;
            newcomers.extend(copy.iter().flat_map(|copy| copy.newcomers(scores)));
        }
        Self { catalog, groups, found: HashMap::new() }
    }

    pub fn has_newcomers(&self) -> bool {
        self.groups.iter().any(|group| !group.newcomers.is_empty())
    }

    /// A batch cannot report their profiles and hidings itself: one that changed just before its commit would be
    /// missed, since nothing then leads from that user to their group.
    pub async fn look_up_newcomers(&mut self, conn: &mut PgConnection) -> Result<()> {
        let mut by_period: HashMap<_, Vec<&str>> = HashMap::new();
        for group in self.groups.iter().filter(|group| !group.newcomers.is_empty()) {
            by_period.entry(group.cached.period.id).or_default().extend(&group.newcomers);
        }
        for (period_id, user_ids) in by_period {
            let rows = scores::of_users(conn, period_id, None, &user_ids).await?.visible;
            self.found.insert(period_id, rows.into_iter().map(|row| (row.user_id.clone(), row)).collect());
        }
        Ok(())
    }

    /// Stamps each group as changed. A copy that cannot take its update expires by that.
    pub async fn apply(mut self) {
        for GroupUpdate { cached, group_id, copy, scores, newcomers } in &self.groups {
            if let Some(group_id) = *group_id {
                let rows =
                    newcomers.iter().filter_map(|user_id| self.found.get_mut(&cached.period.id)?.remove(*user_id));
                self.catalog.groups.update(cached, group_id, copy.as_ref(), scores, rows.collect()).await;
            }
            for (_, NewScore { key, .. }) in scores {
                if let Some(seat_group) = key.group_id {
                    self.catalog.hints.set(key.period_id, &key.user_id, seat_group as u32);
                }
                cached.wake(&key.user_id, *group_id);
            }
        }
    }
}
