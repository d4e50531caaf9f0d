//! Connections, transactions and locks.

mod limit;
pub mod locks;
mod pool;
mod sql;
mod timeline;
mod transaction;

pub(super) use self::sql::{Sql, sql_file, sql_text};
pub use self::{
    pool::{Connector, Db, Session},
    timeline::Timeline,
    transaction::Transaction,
};
