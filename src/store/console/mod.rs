//! What only the console asks.

pub mod insights;
pub mod nonces;
pub mod people;
pub mod support;
