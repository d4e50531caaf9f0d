//! Every statement and lock, by subject. Long statements are files in the folder of the same name in `sql/service`.

pub mod boards;
pub mod changes;
pub mod connection;
pub mod console;
pub mod events;
pub mod grouping;
mod ids;
pub mod results;
pub mod schema;
pub mod scores;
pub mod users;

pub use self::{
    connection::{Connector, Db, Session, Timeline, Transaction},
    ids::{BoardId, JobId, PeriodId, RulesVersion},
};
