//! Tests through the public interface, on real PostgreSQL and Redis.

mod api;
mod cli;
mod console;
mod faults;
#[cfg(feature = "kafka")]
mod kafka;
mod outages;
mod redis;
mod sql;
mod support;
