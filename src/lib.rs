//! Weekly leaderboards in small random groups, on PostgreSQL.
//!
//! Weekboard is a service, and most programs only need its HTTP API. This library offers
//! [`group_of`], to compute a user's group anywhere, and [`Server`], to run the service inside a
//! test on a [`Clock`] of your own.

// Each layer imports only from those listed before it.

// Foundations: no I/O.
mod clock;
mod error;
mod metrics;
mod rules;

// PostgreSQL and Redis.
mod private_postgres;
mod projection;
mod store;

// The engine.
mod auth;
mod ingest;
mod read;
mod upkeep;

// The doors.
mod console;
mod export;
mod http;
mod import;
#[cfg(feature = "kafka")]
mod kafka;

// Wiring.
mod cli;
mod server;
mod settings;

pub use cli::run;
pub use clock::Clock;
pub use rules::group::group_of;
pub use server::Server;
