//! The ledger.

pub mod batch;
#[cfg(feature = "kafka")]
pub mod dead_letters;
pub mod ledger;
pub mod voids;
