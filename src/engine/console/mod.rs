//! The operations that only the console has.

pub mod insights;
mod sessions;
pub mod support;
