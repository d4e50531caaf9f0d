//! Reading from the projection.

use std::{collections::HashMap, sync::LazyLock};

use redis::{FromRedisValue, Script, ToRedisArgs};
use serde_json::value::RawValue;

use super::{
    Redis,
    keys::{GROUP_SECONDS, prefix_length, split_member},
};
use crate::{
    rules::{
        order::{Order, Score},
        ranking::{Excerpt, Paging},
        table::Rows,
    },
    store::{GroupKey, Snapshot},
};

static WHOLE_GROUP: LazyLock<Script> =
    LazyLock::new(|| Script::new(concat!(include_str!("lua/find.lua"), include_str!("lua/whole_group.lua"))));
static PAGE: LazyLock<Script> =
    LazyLock::new(|| Script::new(concat!(include_str!("lua/find.lua"), include_str!("lua/page.lua"))));

/// Something read from Redis, which includes at least every commit in `position`.
pub struct Found<T> {
    pub position: Snapshot,
    pub value: T,
}

impl Redis {
    /// How far the projector has got, or `None` if Redis is of no use.
    pub async fn position(&self) -> Option<Snapshot> {
        let mut connection = self.connection.read().clone().filter(|_| !self.is_refusing())?;
        let reading =
            redis::cmd("MGET").arg(&self.keys.lease).arg(&self.keys.last_write).query_async(&mut connection).await;
        let (lease, last_write): (Option<String>, Option<String>) =
            reading.inspect_err(|error| self.failed(error)).ok()?;
        lease?.strip_prefix(&last_write?)?.strip_prefix(' ')?.parse().ok()
    }

    /// A group's rows, or `None` in their place if it has more than `max_players`.
    pub async fn whole_group(&self, group: GroupKey, max_players: usize) -> Option<Found<Option<Rows>>> {
        type Reply = (String, bool, Vec<(String, f64)>, HashMap<String, String>);
        let (position, is_small, ranks, extras): Reply = self.read(&WHOLE_GROUP, group, max_players).await?;
        let with_extras = |(reached_at, user_id): (i64, &str), sort_points| {
            let extra = |letter: char| extras.get(&format!("{letter}{user_id}"));
            Score {
                reason: extra('r').and_then(|name| serde_json::from_value(name.as_str().into()).ok()),
                is_demoted: extra('d').is_some(),
                ..score(group.order, (reached_at, user_id), sort_points, extra('p').cloned())
            }
        };
        let visible = ranks.iter().filter(|(member, _)| !member.is_empty());
        let hidden = extras.iter().filter_map(|(field, sort_points)| {
            Some(with_extras((0, field.strip_prefix('h')?), sort_points.parse().ok()?))
        });
        let rows = Rows {
            visible: visible
                .map(|(member, sort_points)| with_extras(split_member(group.order, member), *sort_points))
                .collect(),
            hidden: hidden.collect(),
            ..Rows::default()
        };
        Some(Found { position: position.parse().ok()?, value: is_small.then_some(rows) })
    }

    pub async fn page(&self, group: GroupKey, caller: Option<&str>, paging: Paging) -> Option<Found<Excerpt>> {
        type Reply = (String, usize, usize, usize, String, Option<f64>, Option<usize>, Vec<Option<String>>);
        let order = group.order;
        let arguments = (caller.unwrap_or_default(), paging.limit, paging.offset, paging.around, prefix_length(order));
        let (position, players, first_position, first_rank, page, my_score, my_rank, profiles): Reply =
            self.read(&PAGE, group, arguments).await?;

        let mut profiles = profiles.into_iter();
        let my_profile = profiles.next().flatten();
        let me = caller
            .zip(my_score)
            .map(|(user_id, sort_points)| (score(order, (0, user_id), sort_points, my_profile), my_rank));
        let (mut words, mut scores) = (page.split('\n'), Vec::with_capacity(paging.limit.min(players)));
        while let (Some(member), Some(sort_points)) = (words.next(), words.next()) {
            let profile = profiles.next().flatten();
            scores.push(score(order, split_member(order, member), sort_points.parse().ok()?, profile));
        }
        Some(Found {
            position: position.parse().ok()?,
            value: Excerpt { order, players, first_position, first_rank, scores, me },
        })
    }

    async fn read<T: FromRedisValue>(
        &self,
        script: &Script,
        group: GroupKey,
        arguments: impl ToRedisArgs,
    ) -> Option<T> {
        let mut connection = self.connection.read().clone()?;
        let keys = &self.keys;
        let mut call = script.key((&keys.lease, &keys.last_write, keys.ranks(group), keys.extras(group), &keys.wanted));
        let reply = call.arg(GROUP_SECONDS).arg(arguments).invoke_async::<Option<T>>(&mut connection).await;
        reply.inspect_err(|error| self.failed(error)).ok().flatten()
    }
}

fn score(order: Order, (reached_at, user_id): (i64, &str), sort_points: f64, profile: Option<String>) -> Score {
    let profile = profile.and_then(|json| RawValue::from_string(json).ok());
    Score { user_id: user_id.into(), points: order.sort_points(sort_points), reached_at, profile, ..Score::default() }
}
