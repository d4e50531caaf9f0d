//! Who meets whom.

pub mod divisions;
pub mod leagues;
pub mod mending;
pub mod repair;
pub mod seats;
pub mod segments;
pub mod sizing;
