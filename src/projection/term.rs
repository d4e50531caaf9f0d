//! One instance's term as the projector: the only writer of Redis for as long as it lasts.
//!
//! Writes are numbered, and Redis keeps the last number. If it is flushed, restored or replaced by a
//! lagging replica, the numbers differ, the term ends, and no set of that term is read again.
//!
//! The lease names the write that its position goes with, and readers compare the two. So renewing it
//! needs no script to guard it, and an idle projector sends one plain command at a time.

use std::{
    sync::{Arc, LazyLock, atomic::Ordering},
    time::Duration,
};

use anyhow::ensure;
use redis::{Script, aio::MultiplexedConnection};
use tokio::sync::Mutex;

use super::{
    Redis,
    keys::{self, GROUP_SECONDS},
};
use crate::{
    rules::order::{Score, Ties},
    store::{GroupKey, Snapshot},
};

const LEASE: Duration = Duration::from_secs(3);
const LOST: &str = "the lease has gone, or Redis has lost data";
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
    line: Mutex<Line>,
}

/// The connection, and what has been sent on it.
struct Line {
    connection: MultiplexedConnection,
    writes: u64,
    position: String,
}

impl Term {
    /// Waits until this instance holds the lease.
    pub async fn win(redis: &Arc<Redis>) -> anyhow::Result<Self> {
        let (_, mut connection) = redis.nodes.connect(&redis.keys.lease, LEASE).await?;
        loop {
            let left: i64 = redis::cmd("PTTL").arg(&redis.keys.lease).query_async(&mut connection).await?;
            let Ok(left) = u64::try_from(left) else { break };
            tokio::time::sleep(LEASE.min(Duration::from_millis(left + 1))).await;
        }
        WRITE.load_async(&mut connection).await?;
        let line = Mutex::new(Line { connection, writes: 0, position: String::new() });
        let term = Self { redis: redis.clone(), id: format!("{:x}", fastrand::u128(..)), line };
        term.write(vec![Write::default()]).await?;
        // Readers may have asked the last projector.
        redis.asked.store(true, Ordering::Relaxed);
        Ok(term)
    }

    fn last_write(&self, line: &Line) -> String {
        if line.writes == 0 { String::new() } else { format!("{}:{}", self.id, line.writes) }
    }

    fn lease(&self, line: &Line) -> String {
        format!("{} {}", self.last_write(line), line.position)
    }

    pub async fn write(&self, writes: Vec<Write>) -> anyhow::Result<()> {
        let (line, keys) = (&mut *self.line.lock().await, &self.redis.keys);
        let mut pipeline = redis::pipe();
        for write in writes {
            let mut call = WRITE.key((&keys.lease, &keys.last_write));
            call.key(&write.needs).arg(self.last_write(line));
            line.writes += 1;
            call.arg(self.last_write(line)).arg(self.lease(line)).arg(LEASE.as_millis() as u64).arg(GROUP_SECONDS);
            for command in &write.commands {
                call.arg(command.len()).arg(command);
            }
            pipeline.invoke_script(&call);
        }
        if !pipeline.is_empty() {
            let accepted: Vec<bool> = pipeline.query_async(&mut line.connection).await?;
            ensure!(accepted.iter().all(|accepted| *accepted), LOST);
        }
        Ok(())
    }

    /// Renews the lease, and tells readers that the writes so far include everything up to `position`.
    pub async fn advance(&self, position: &Snapshot) -> anyhow::Result<()> {
        let line = &mut *self.line.lock().await;
        let expected = self.lease(line);
        line.position = position.to_string();
        let mut renew = redis::cmd("SET");
        renew.arg(&self.redis.keys.lease).arg(self.lease(line)).arg(("XX", "GET", "PX", LEASE.as_millis() as u64));
        let found: Option<String> = renew.query_async(&mut line.connection).await?;
        ensure!(found == Some(expected), LOST);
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
        let replies: Vec<(Option<String>, bool)> = pipeline.query_async(&mut self.line.lock().await.connection).await?;
        Ok(replies.into_iter().map(|(term, exists)| exists && term.as_ref() == Some(&self.id)).collect())
    }

    /// Takes some of the groups that readers have asked for and that are still missing.
    pub async fn take_wanted(&self, most: usize) -> anyhow::Result<Vec<GroupKey>> {
        let Redis { keys, asked, .. } = &*self.redis;
        if !asked.swap(false, Ordering::Relaxed) {
            return Ok(Vec::new());
        }
        // Readers also ask when the last write's number is gone, which only a write finds out.
        self.write(vec![Write::default()]).await?;
        let names: Vec<String> =
            redis::cmd("SPOP").arg(&keys.wanted).arg(most).query_async(&mut self.line.lock().await.connection).await?;
        asked.fetch_or(names.len() == most, Ordering::Relaxed);
        let groups: Vec<GroupKey> = names.iter().filter_map(|name| keys.group(name)).collect();
        let completed = self.completed(&groups).await?;
        Ok(groups.into_iter().zip(completed).filter_map(|(group, completed)| (!completed).then_some(group)).collect())
    }

    /// Replaces the group by an empty one, which readers pass over until it is completed.
    pub fn start(&self, group: GroupKey) -> Write {
        let (ranks, extras) = (self.redis.keys.ranks(group), self.redis.keys.extras(group));
        self.discard(group)
            .and("ZADD", &ranks, ["+inf".to_owned(), String::new()])
            .and("HSET", &extras, [String::new(), String::new()])
            .and("EXPIRE", &ranks, [GROUP_SECONDS.to_string()])
            .and("EXPIRE", &extras, [GROUP_SECONDS.to_string()])
    }

    pub fn discard(&self, group: GroupKey) -> Write {
        Write::default().and("UNLINK", &self.redis.keys.ranks(group), [self.redis.keys.extras(group)])
    }

    /// The id behind an erased user's alias, if the instance that erased them has left it.
    pub async fn erased_user(&self, alias: &str) -> anyhow::Result<Option<String>> {
        let key = self.redis.keys.erased(alias);
        Ok(redis::cmd("GET").arg(key).query_async(&mut self.line.lock().await.connection).await?)
    }

    /// Removes all that the group holds of `cleared`, then adds `scores`, each hidden or not.
    pub fn put(&self, group: GroupKey, cleared: &[&str], scores: &[(&Score, bool)]) -> Write {
        let (ranks, extras) = (self.redis.keys.ranks(group), self.redis.keys.extras(group));
        let (mut members, mut fields) = (Vec::new(), Vec::new());
        let is_timed = group.order.ties == Ties::Earliest;
        for (score @ Score { user_id, points, profile, reason, is_demoted, .. }, hidden) in scores {
            let (sort_points, prefix) =
                (group.order.sort_points(*points).to_string(), keys::prefix(group.order, score));
            match hidden {
                true => fields.extend([format!("h{user_id}"), sort_points]),
                false => members.extend([sort_points, format!("{prefix}{user_id}")]),
            }
            if is_timed {
                fields.extend([format!("t{user_id}"), prefix]);
            }
            fields.extend(profile.iter().flat_map(|profile| [format!("p{user_id}"), profile.get().to_owned()]));
            fields.extend(reason.iter().flat_map(|reason| [format!("r{user_id}"), reason.name()]));
            if *is_demoted {
                fields.extend([format!("d{user_id}"), String::new()]);
            }
        }
        Write { needs: vec![ranks.clone(), extras.clone()], commands: Vec::new() }
            .and(
                if is_timed { "ZREM-TIMED" } else { "ZREM" },
                &ranks,
                cleared.iter().map(|user_id| user_id.to_string()),
            )
            .and(
                "HDEL",
                &extras,
                cleared.iter().flat_map(|user_id| ["d", "h", "p", "r", "t"].map(|field| format!("{field}{user_id}"))),
            )
            .and("ZADD", &ranks, members)
            .and("HSET", &extras, fields)
    }

    pub fn complete(&self, group: GroupKey) -> Write {
        self.put(group, &[], &[]).and("HSET", &self.redis.keys.extras(group), [String::new(), self.id.clone()])
    }
}
