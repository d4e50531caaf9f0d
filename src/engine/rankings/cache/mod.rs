//! This instance's copies of what is being read, and the log that keeps them fresh.

mod awaited_segments;
mod boards;
pub mod catalog;
pub mod follower;
pub mod freshness;
pub mod groups;
mod hints;
pub mod large_groups;
pub mod period;
mod periods;
pub mod small_groups;
pub mod tick;
pub mod unranked;
pub mod updates;
