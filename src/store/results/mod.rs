//! What comes of a period.

pub mod closing;
pub mod cut_offs;
pub mod marks;
pub mod previews;
pub mod reminders;
pub mod standings;
pub mod webhooks;
