//! Weekly leaderboards in small random groups, on PostgreSQL.
//!
//! Weekboard is a service, and most programs only need its HTTP API. This library offers
//! [`group_of`], to compute a user's group anywhere, and [`Server`], to run the service inside a
//! test on a [`Clock`] of your own.

// The layers, from the top. Imports point down, and the interfaces reach storage through the engine alone.
mod interfaces;

mod engine;

mod projection;
mod store;

mod clock;
mod error;
mod metrics;
mod rules;

pub use clock::Clock;
pub use interfaces::{Server, run};
pub use rules::group::group_of;
