//! Connections, transactions and locks.

mod limit;
pub mod locks;
mod pool;
mod sql;
mod timeline;
mod transaction;

pub use self::{
    pool::{Connector, Db, Session},
    timeline::Timeline,
    transaction::{Transaction, has_transaction_timeout},
};
pub(super) use self::{
    sql::{Sql, sql_file, sql_text},
    transaction::begin_untimed,
};
