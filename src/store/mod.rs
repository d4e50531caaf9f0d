//! Every statement and lock. Long statements are files in `sql/service`.

pub mod audit;
pub mod batch;
pub mod boards;
pub mod carry;
pub mod changes;
pub mod citus;
pub mod closing;
mod db;
#[cfg(feature = "kafka")]
pub mod dead_letters;
pub mod divisions;
pub mod filters;
mod ids;
pub mod indexes;
pub mod insights;
pub mod jobs;
pub mod leagues;
pub mod ledger;
pub mod locks;
pub mod merges;
pub mod migrations;
pub mod periods;
pub mod recompute;
pub mod retention;
mod rewrite;
pub mod schema;
pub mod scores;
pub mod sizing;
mod sql;
pub mod standings;
pub mod support;
pub mod tickets;
mod timeline;
mod transaction;
pub mod users;
pub mod voids;
pub mod webhooks;

pub use self::{
    db::{Connector, Db, Session},
    ids::{BoardId, JobId, PeriodId, RulesVersion},
    timeline::Timeline,
    transaction::Transaction,
};
