//! One instance's term as the projector: the only writer of Redis for as long as it lasts.
//!
//! Writes are numbered, and Redis counts them too. If it is flushed, restored or replaced by a
//! lagging replica, the counts differ, the term ends, and no set of that term is read again.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use anyhow::ensure;
use redis::{Script, aio::MultiplexedConnection};
use tokio::sync::Mutex;

use super::{Redis, keys::GROUP_SECONDS};
use crate::{
    rules::ranking::Score,
    store::{changes::Snapshot, periods::GroupKey},
};

const LEASE: Duration = Duration::from_secs(3);
/// Users per write: Lua can pass on about 8,000 arguments, and readers wait while it runs.
pub const USERS_PER_WRITE: usize = 1_000;

static WRITE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("lua/write.lua")));

/// Commands that run together, and only if the keys in `needs` exist.
#[derive(Default)]
pub struct Write {
    needs: Vec<String>,
    commands: Vec<Vec<String>>,
}

impl Write {
    fn and(mut self, name: &str, key: &str, arguments: impl IntoIterator<Item = String>) -> Self {
        let command: Vec<String> = [name.to_owned(), key.to_owned()].into_iter().chain(arguments).collect();
        if command.len() > 2 {
            self.commands.push(command);
        }
        self
    }
}

pub struct Term {
    redis: Arc<Redis>,
    id: String,
    /// The connection, and the number of writes sent on it.
    line: Mutex<(MultiplexedConnection, u64)>,
}

impl Term {
    /// Waits until no other instance holds the lease.
    pub async fn win(redis: &Arc<Redis>) -> anyhow::Result<Self> {
        let mut connection = redis.connect(LEASE).await?;
        while redis::cmd("EXISTS").arg(&redis.keys.state).query_async(&mut connection).await? {
            tokio::time::sleep(super::RETRY).await;
        }
        WRITE.load_async(&mut connection).await?;
        let term =
            Self { redis: redis.clone(), id: format!("{:x}", fastrand::u128(..)), line: Mutex::new((connection, 0)) };
        term.write(vec![Write::default()]).await?;
        Ok(term)
    }

    pub async fn write(&self, writes: Vec<Write>) -> anyhow::Result<()> {
        let (connection, sent) = &mut *self.line.lock().await;
        let mut pipeline = redis::pipe();
        for write in writes {
            *sent += 1;
            let mut call = WRITE.key(&self.redis.keys.state);
            call.key(&write.needs).arg(&self.id).arg(*sent).arg(LEASE.as_millis() as u64);
            for command in &write.commands {
                call.arg(command.len()).arg(command);
            }
            pipeline.invoke_script(&call);
        }
        if !pipeline.is_empty() {
            let accepted: Vec<bool> = pipeline.query_async(connection).await?;
            ensure!(accepted.iter().all(|accepted| *accepted), "the lease has gone, or Redis has lost data");
        }
        Ok(())
    }

    /// For each group, whether this term has completed it and it is still there.
    pub async fn completed(&self, groups: &[GroupKey]) -> anyhow::Result<Vec<bool>> {
        if groups.is_empty() {
            return Ok(Vec::new());
        }
        let mut pipeline = redis::pipe();
        for group in groups {
            pipeline.hget(self.redis.keys.extras(*group), "").exists(self.redis.keys.ranks(*group));
        }
        let replies: Vec<(Option<String>, bool)> = pipeline.query_async(&mut self.line.lock().await.0).await?;
        Ok(replies.into_iter().map(|(term, exists)| exists && term.as_ref() == Some(&self.id)).collect())
    }

    /// Takes some of the groups that readers have asked for and that are still missing.
    pub async fn take_wanted(&self, most: usize) -> anyhow::Result<Vec<GroupKey>> {
        let keys = &self.redis.keys;
        let names: Vec<String> =
            redis::cmd("SPOP").arg(&keys.wanted).arg(most).query_async(&mut self.line.lock().await.0).await?;
        let groups: Vec<GroupKey> = names.iter().filter_map(|name| keys.group(name)).collect();
        let completed = self.completed(&groups).await?;
        Ok(groups.into_iter().zip(completed).filter_map(|(group, completed)| (!completed).then_some(group)).collect())
    }

    /// Replaces the group by an empty one, which readers pass over until it is completed.
    pub fn start(&self, group: GroupKey) -> Write {
        let (ranks, extras) = (self.redis.keys.ranks(group), self.redis.keys.extras(group));
        Write::default()
            .and("UNLINK", &ranks, [extras.clone()])
            .and("ZADD", &ranks, ["+inf".to_owned(), String::new()])
            .and("HSET", &extras, [String::new(), String::new()])
            .and("EXPIRE", &ranks, [GROUP_SECONDS.to_string()])
            .and("EXPIRE", &extras, [GROUP_SECONDS.to_string()])
    }

    /// Removes all that the group holds of `cleared`, then adds `scores`, each hidden or not.
    pub fn put(&self, group: GroupKey, cleared: &[&str], scores: &[(&Score, bool)]) -> Write {
        let (ranks, extras) = (self.redis.keys.ranks(group), self.redis.keys.extras(group));
        let (mut members, mut fields) = (Vec::new(), Vec::new());
        for (Score { user_id, points, profile }, hidden) in scores {
            let negated = (0.0 - points).to_string();
            match hidden {
                true => fields.extend([format!("h{user_id}"), negated]),
                false => members.extend([negated, user_id.to_string()]),
            }
            fields.extend(profile.iter().flat_map(|profile| [format!("p{user_id}"), profile.get().to_owned()]));
        }
        Write { needs: vec![ranks.clone(), extras.clone()], commands: Vec::new() }
            .and("ZREM", &ranks, cleared.iter().map(|user_id| user_id.to_string()))
            .and("HDEL", &extras, cleared.iter().flat_map(|user_id| [format!("h{user_id}"), format!("p{user_id}")]))
            .and("ZADD", &ranks, members)
            .and("HSET", &extras, fields)
    }

    pub fn complete(&self, group: GroupKey) -> Write {
        self.put(group, &[], &[]).and("HSET", &self.redis.keys.extras(group), [String::new(), self.id.clone()])
    }

    pub fn advance(&self, position: &Snapshot) -> Write {
        Write::default().and("HSET", &self.redis.keys.state, ["position".to_owned(), position.to_string()])
    }
}
