//! What comes of a period.

pub mod closing;
pub mod standings;
pub mod webhooks;
