//! The rules of the game. Nothing here does I/O or reads a clock.

pub mod attributes;
pub mod board;
pub mod calendar_settings;
pub mod closing;
pub mod daily_cap;
pub mod division;
pub mod event;
pub mod event_json;
mod fault;
pub mod filter;
pub mod group;
pub mod idleness;
pub mod job;
pub mod json;
pub mod league;
mod number;
pub mod opt_out;
pub mod order;
pub mod per_user;
pub mod period;
pub mod placement;
pub mod policy;
pub mod preview;
pub mod profile;
pub mod ranking;
pub mod scoring;
pub mod span;
pub mod table;
pub mod tally;
pub mod text;
pub mod time_format;
pub mod webhook;
pub mod zone;

pub use fault::Fault;
pub use number::Number;
