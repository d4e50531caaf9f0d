//! Finding the server that holds our keys.
//!
//! They share one slot, so even in a cluster there is only one, and a plain connection to it will do.
//! When the slot moves, commands fail, and whoever connects again is sent on to its new owner.
//! A replica is never kept, so an address that follows the primary is tried until it has caught up.

use std::time::Duration;

use parking_lot::Mutex;
use redis::{AsyncConnectionConfig, Client, ConnectionAddr, RedisResult, Value, aio::MultiplexedConnection};

pub const CONNECT_TIME_LIMIT: Duration = Duration::from_secs(2);

pub struct Nodes {
    configured: Client,
    /// The cluster's nodes as last seen, to ask when the configured one is down.
    others: Mutex<Vec<Client>>,
}

impl Nodes {
    pub fn new(url: &str) -> RedisResult<Self> {
        Ok(Self { configured: Client::open(url)?, others: Mutex::default() })
    }

    /// The server that holds `key`, and a connection on which each command has `time_limit`.
    pub async fn connect(&self, key: &str, time_limit: Duration) -> RedisResult<(Client, MultiplexedConnection)> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_TIME_LIMIT))
            .set_response_timeout(Some(time_limit));
        let mut outcome = ask(self.configured.clone(), key, &config).await;
        let mut others = self.others.lock().clone();
        while outcome.is_err()
            && let Some(other) = others.pop()
        {
            outcome = ask(other, key, &config).await.or(outcome);
        }
        let (owner, mut connection) = outcome?;
        // A server that is in no cluster refuses this.
        if let Ok(ranges) = redis::cmd("CLUSTER").arg("SLOTS").query_async(&mut connection).await {
            *self.others.lock() = members(&owner, ranges);
        }
        Ok((owner, connection))
    }
}

/// Asks `node` for `key`, and goes where it points.
async fn ask(node: Client, key: &str, config: &AsyncConnectionConfig) -> RedisResult<(Client, MultiplexedConnection)> {
    let error = match open(node.clone(), key, config).await {
        Ok(found) => return Ok(found),
        Err(error) => error,
    };
    let owner = error.redirect_node().and_then(|(address, _slot)| {
        let (host, port) = address.rsplit_once(':')?;
        sibling(&node, host, port.parse().ok()?)
    });
    open(owner.ok_or(error)?, key, config).await
}

async fn open(node: Client, key: &str, config: &AsyncConnectionConfig) -> RedisResult<(Client, MultiplexedConnection)> {
    let mut connection = node.get_multiplexed_async_connection_with_config(config).await?;
    check_primary(&mut connection, key).await?;
    Ok((node, connection))
}

/// Fails if `key` has moved to another node, or if this one is a replica. `GETEX` without options changes nothing,
/// but counts as a write. `ROLE` would need an administrator's rights.
pub async fn check_primary(connection: &mut MultiplexedConnection, key: &str) -> RedisResult<()> {
    redis::cmd("GETEX").arg(key).exec_async(connection).await
}

/// The nodes in an answer to `CLUSTER SLOTS`: each range is two slots, and then its nodes.
fn members(asked: &Client, ranges: Vec<Vec<Value>>) -> Vec<Client> {
    let addresses = ranges.iter().flat_map(|range| range.iter().skip(2)).filter_map(|node| {
        let [host, port, ..] = node.as_sequence()? else { return None };
        let host: Option<String> = redis::from_redis_value_ref(host).ok()?;
        Some((host.unwrap_or_default(), redis::from_redis_value_ref::<u16>(port).ok()?))
    });
    let addresses = std::collections::BTreeSet::from_iter(addresses);
    addresses.iter().filter_map(|(host, port)| sibling(asked, host, *port)).collect()
}

/// Another node, with the credentials and TLS of this one. An empty host means the same host.
fn sibling(node: &Client, new_host: &str, new_port: u16) -> Option<Client> {
    let info = node.get_connection_info().clone();
    let mut address = info.addr().clone();
    let (ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. }) = &mut address else {
        return None;
    };
    if !new_host.is_empty() {
        new_host.trim_matches(['[', ']']).clone_into(host);
    }
    *port = new_port;
    Client::open(info.set_addr(address)).ok()
}
