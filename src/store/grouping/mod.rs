//! Who meets whom.

pub mod divisions;
pub mod leagues;
pub mod sizing;
