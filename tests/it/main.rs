//! Tests through the public interface, on real PostgreSQL and Redis.

mod api;
mod background;
mod cli;
mod clocks;
mod connecting;
mod connection_limit;
mod console;
mod contests;
mod deployment;
mod failover;
mod faults;
mod final_results;
mod growth;
mod isolation;
#[cfg(feature = "kafka")]
mod kafka;
mod layers;
mod league_screen;
mod leagues;
mod migrations;
mod notifications;
mod outages;
mod pooler;
mod pruning;
mod redis;
mod rendered;
mod schema;
mod segments;
mod simulation;
mod sql;
mod support;
mod upgrade;
mod users;
