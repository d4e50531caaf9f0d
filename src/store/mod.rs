//! Everything that speaks to PostgreSQL. Long statements are files in `sql/service`.

pub mod boards;
pub mod carry;
pub mod changes;
mod db;
#[cfg(feature = "kafka")]
pub mod dead_letters;
pub mod insights;
pub mod jobs;
pub mod ledger;
pub mod locks;
pub mod periods;
pub mod recompute;
pub mod retention;
pub mod schema;
pub mod scores;
pub mod standings;
mod template;
pub mod users;

pub use db::{Db, begin};
