//! Every statement and lock, by subject. Long statements are files in the folder of the same name in `sql/service`.

pub mod boards;
pub mod changes;
pub mod clock;
mod connection;
pub mod console;
mod difference;
pub mod events;
pub mod feed;
pub mod grouping;
mod ids;
pub mod pruning;
pub mod results;
pub mod schema;
pub mod scores;
mod snapshot;
pub mod users;

use self::connection::{Sql, sql_file, sql_text};
pub use self::{
    boards::{
        Board,
        jobs::{Job, JobState},
        periods::{self, BoardPeriod, GroupKey, Results},
    },
    changes::{Change, ScoreKey},
    connection::{Connector, Db, Session, Timeline, Transaction, locks},
    difference::Difference,
    ids::{BoardId, JobId, PeriodId, RulesVersion},
    snapshot::{Snapshot, Xid},
    users::audit::{Actor, Audit},
};
